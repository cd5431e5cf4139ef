import pytest

from runeya.agent.supervision import process_table

MEGABYTE = 2**20
HUNGRY_CHILD = """
    import os, time
    if not os.fork():
        os.setsid()
        held = b"x" * 64 * 2**20
        while time.process_time() < 0.2:
            pass
        print("full", flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("portable", [False, True])
async def test_cpu_and_memory_are_those_of_the_whole_tree(rig, monkeypatch, portable):
    if portable:
        monkeypatch.setattr(process_table, "_LINUX", False)
    rig.start("hungry", rig.python(HUNGRY_CHILD))
    rig.start("idle", ["sleep", "600"])
    rig.start("done", "true")
    await rig.until_line("hungry", "full")
    await rig.until("done", status="completed")
    usage = await rig.stack.usage()
    assert {name: each.processes for name, each in usage.items()} == {"hungry": 2, "idle": 1}
    assert usage["hungry"].memory > 64 * MEGABYTE > 16 * MEGABYTE > usage["idle"].memory > 0
    assert usage["hungry"].cpu > usage["idle"].cpu
