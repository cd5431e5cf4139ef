import asyncio
import os
import signal
import subprocess

import pytest

from runeya.agent.supervision import ledger, process_table
from runeya.agent.supervision.ledger import Ledger
from runeya.agent.supervision.process_table import ProcessTable, inspect
from runeya.core.process.runtime import RuntimeDir

EPOCH = os.getpid() << 4  # no other test's, and even, which a keeper's never is


@pytest.mark.parametrize("portable", [False, True])
async def test_what_a_dead_keeper_left_is_ended_and_no_stranger(tmp_path, monkeypatch, portable):
    if portable:
        monkeypatch.setattr(process_table, "_LINUX", False)
    monkeypatch.setattr(ledger, "_GRACE_SECONDS", 1)

    def start(script="", run=None):
        env = {"PATH": os.environ["PATH"]} | ({"RUNEYA_RUN": str(run)} if run else {})
        argv = ["sh", "-c", f"{script} echo; exec sleep 600"]
        process = subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, start_new_session=True)
        with process.stdout:
            process.stdout.readline()
        return process

    noted, stubborn, marked = start(), start("trap '' TERM;"), start(run=EPOCH << 32 | 1)
    namesake, foreign = start(), start(run=(EPOCH + 2) << 32 | 1)
    try:
        old = Ledger(RuntimeDir(tmp_path), ProcessTable())
        await old.open(EPOCH)
        old.add(1, inspect(noted.pid))
        old.add(2, inspect(stubborn.pid))
        old.add(3, inspect(namesake.pid)._replace(born=1))
        old.flush()
        await Ledger(RuntimeDir(tmp_path), ProcessTable()).open(EPOCH + 4)
        codes = [await asyncio.to_thread(each.wait, 60) for each in (noted, marked, stubborn)]
        assert codes == [-signal.SIGTERM, -signal.SIGTERM, -signal.SIGKILL]
        assert (namesake.poll(), foreign.poll()) == (None, None)
    finally:
        for process in (noted, stubborn, marked, namesake, foreign):
            process.kill()
            process.wait()


async def test_a_damaged_ledger_does_not_save_a_dead_keepers_trees(tmp_path):
    path, env = tmp_path / "ledger.json", os.environ | {"RUNEYA_RUN": str(EPOCH << 32 | 1)}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as left:
        os.write(left.stdin.fileno(), b"up\n")
        left.stdout.readline()
        await Ledger(RuntimeDir(path.parent), ProcessTable()).open(EPOCH)
        path.write_bytes(b"{")
        await (books := Ledger(RuntimeDir(path.parent), ProcessTable())).open(EPOCH + 4)
        assert await asyncio.to_thread(left.wait, 60) == -signal.SIGTERM
    await books.close()
    assert not list(tmp_path.iterdir())
