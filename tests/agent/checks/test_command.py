from runeya.core.protocol.spec import Check, CheckType
from support.agent_rig import eventually
from support.programs import is_alive


def command(script, timeout_ms=60_000):
    return Check(CheckType.EXEC, argv=("sh", "-c", script), timeout_ms=timeout_ms)


async def test_a_check_that_hangs_leaves_nothing(rig):
    rig.start("web", check=command("(sleep 600 & echo $! >> pids); exec sleep 600", 100))
    await rig.until("web", reason="not healthy yet: no answer from the check within 100 ms")
    pids = rig.root / "pids"
    await eventually(lambda: pids.exists() and len(pids.read_text().split()) >= 2)
    assert not is_alive(int(pids.read_text().split()[0]))
    await rig.stop("web")
    await eventually(lambda: not rig.processes())


async def test_the_reason_is_the_checks_last_line_whole_and_masked(rig):
    secret = {"env": {"KEY": "hunter2-hunter2"}, "secrets": ("hunter2-hunter2",)}
    rig.start("short", check=command("echo first; printf 'bad $KEY: '$KEY' oh'; exit 2"), **secret)
    rig.start("cut", check=command(f"echo {'x' * 192}$KEY; exit 2"), **secret)
    short, cut = [await rig.until(n, lambda s: "code 2" in s.reason) for n in ("short", "cut")]
    assert short.reason.endswith("exited with code 2: bad $KEY: ******** oh")
    assert cut.reason.endswith("x********")


async def test_a_missing_check_program_is_named(rig):
    rig.start("web", check=Check(CheckType.EXEC, argv=("nonesuch",)))
    await rig.until("web", lambda status: "command not found: nonesuch" in status.reason)
