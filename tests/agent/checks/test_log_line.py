from contextlib import suppress

import psutil
import pytest

from runeya.core.protocol.spec import Check, CheckType
from support.agent_rig import FOREVER, eventually, wait_for_file


@pytest.mark.parametrize("pattern", ["started", r"start(ed|ing)\b"])
async def test_only_a_line_that_this_run_printed_counts_even_unattended(rig, pattern):
    script = f"echo warming; {wait_for_file('go')}; printf started >&2; rm go; {FOREVER}"
    waiting = {"health": "starting", "reason": f"not healthy yet: no line has matched '{pattern}'"}
    rig.start("web", script, check=Check(CheckType.LOG, pattern=pattern))
    rig.touch("go")
    await rig.until("web", health="healthy", ready=True)
    await eventually(lambda: not (rig.root / "go").exists())

    rig.restart("web")  # the last run's line is in the log, and so is our own "started (pid"
    await rig.until_line("web", "warming", count=2)
    await rig.until("web", **waiting)
    async with rig.away():
        rig.touch("go")
        await eventually(lambda: not (rig.root / "go").exists())
    await rig.until("web", health="healthy", ready=True)


async def test_a_check_whose_reader_is_killed_goes_on_looking(rig):
    def readers():
        found = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                found += [child] * ("runeya.agent.logs" in child.cmdline())
        return found

    check = Check(CheckType.LOG, pattern="^up$", interval_ms=10)
    rig.start("web", f"{wait_for_file('go')}; echo up; {FOREVER}", check=check)
    for reader in await eventually(readers):
        reader.kill()
    rig.touch("go")
    await rig.until("web", health="healthy")
