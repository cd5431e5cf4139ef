import random

from runeya.agent.shared.leases import Leases
from runeya.core.protocol.control import Command, CommandBatch
from runeya.core.protocol.sharing import SharedRequest
from runeya.core.protocol.spec import ProcessSpec
from runeya.core.protocol.status import ProcessStatus, Status

SPEC = ProcessSpec("db", "db", ("db",), "/")


def test_it_runs_exactly_while_someone_uses_it_and_is_never_restarted_under_another_user():
    rng, leases, processes, wanted = random.Random(1), Leases(), {}, {}
    for number in range(1, 2000):
        user, step = rng.choice("abc"), rng.choice(("run", "stop", "repeat", "die", "crash"))
        others = any(order.run for name, order in wanted.items() if name != user)
        if step == "crash":
            leases = Leases.loads(leases.dumps())
            commands = leases.resume(processes)
        elif step == "die":
            wanted.pop(user, None)
            commands = leases.drop(user, processes)
        else:
            if step != "repeat" or user not in wanted:
                wanted[user] = Command("db", number, step == "run", spec=SPEC)
            request = SharedRequest(user, f"/{user}", CommandBatch((wanted[user],)))
            commands = leases.take(request, processes)
        assert not (others and commands)
        for command in commands:
            status = Status.RUNNING if command.run else Status.STOPPED
            processes["db"] = ProcessStatus("db", "db", command.number, status)
        running = "db" in processes and processes["db"].status is Status.RUNNING
        assert running == any(order.run for order in wanted.values())
