"""runeya exec"""

import os
import signal
from dataclasses import replace

import click

from ...core.errors import BadRequest, RuneyaError
from ...core.paths import DataDir
from ...core.protocol.spec import ProcessSpec
from ..client.names import complete_names
from ..views.output import note, show_error


@click.command(
    "exec", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("service", shell_complete=complete_names)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def execute(service: str, command: tuple[str, ...]) -> int:
    """Run a command in a service's folder, with its variables and secrets.

    The command has your terminal, so what it prints is neither stored nor masked. Its exit code
    is passed on.

    \b
    Examples:
      runeya exec api -- python manage.py shell
      runeya exec db -- sh -c 'psql -p $PORT'
    """
    from ...controller.plan.plan import make_plan
    from ...controller.plan.selection import select
    from ...controller.state.store.state_store import StateStore
    from ...core.protocol.unit import LOCAL_AGENT

    if not (argv := command[1:] if command[0] == "--" else command):
        raise BadRequest("There is no command to run.", f"Write: runeya exec {service} -- COMMAND")
    store = StateStore(DataDir.find())
    stack = store.load()
    plan = make_plan(store, stack, side=LOCAL_AGENT)
    units = select((planned.unit for planned in plan.units.values()), [service])
    if len({unit.service_id for unit in units}) > 1:
        names = ", ".join(unit.label for unit in units)
        raise BadRequest(f"'{service}' stands for several services.", f"Name one of {names}.")
    planned = plan.units[units[0].id]
    if not (spec := planned.spec):
        raise planned.problem or RuneyaError(f"{service} can't run.")
    if (agent := planned.unit.agent) != LOCAL_AGENT:
        note(
            f"{service} runs on '{agent}', but this command runs here. A shortcut would run there."
        )
        folder = store.data.root / stack.service(planned.unit.service_id).cwd
        spec = replace(spec, cwd=str(folder if folder.is_dir() else store.data.root))
    environment = environment_of(spec, store.data)
    if not os.path.isdir(spec.cwd):
        raise RuneyaError(f"The folder of {service}, {spec.cwd}, does not exist.", "Create it.")
    os.chdir(spec.cwd)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        return report_exec_error(argv[0], error)


def environment_of(spec: ProcessSpec, data: DataDir) -> dict[str, str]:
    """Compose a spec's variables over ours, with the secrets that come from commands."""
    import asyncio

    from ...controller.plan.secret_commands import commands_in, fill_spec, run_commands
    from ...core.process.environment import compose, inheritable

    if commands := commands_in(spec.env.values()):
        secrets = asyncio.run(run_commands(commands, inheritable(os.environ), data.root))
        spec = fill_spec(spec, secrets)
    return compose(spec, inheritable(os.environ))


def report_exec_error(program: str, error: OSError) -> int:
    """Say why a program did not start, and return the code that a shell would."""
    missing = isinstance(error, FileNotFoundError)
    cause = "command not found" if missing else str(error.strerror).lower()
    show_error(RuneyaError(f"{program}: {cause}.", "For shell syntax, write: -- sh -c '...'"))
    return 127 if missing else 126
