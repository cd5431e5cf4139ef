import threading

from support.agent_rig import FOREVER, NEVER, eventually


def write(rig, name, text=""):
    (rig.root / name).parent.mkdir(parents=True, exist_ok=True)
    (rig.root / name).write_text(text)


def said(rig, name, start="restarting: "):
    return [line.removeprefix(start) for line in rig.lines(name, True) if line.startswith(start)]


def watchers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("watcher")]


async def restarted_by(rig, name, file):
    def named(status):
        return status.reason.endswith(f"restarted after {file} changed")

    return await rig.until(name, named, ready=True)


async def test_a_save_restarts_just_its_services_and_nothing_else_counts(rig):
    others = len(watchers())
    write(rig, ".gitignore", "build/\n*.log\n.env\n")
    for name in ("src/app.py", "src/lib.py", ".env"):
        write(rig, name)
    rig.start("all", watch=("**", "!*.md"))
    rig.start("lib", watch=("src/lib.py",))
    lib = await rig.until("lib", ready=True)
    await rig.until("all", ready=True)
    assert len(watchers()) <= others + 1

    for name in ("build/x", "a.log", "a.md", "src/.app.py.swp", ".runeya/logs/x", ".env"):
        write(rig, name, "noise")
    write(rig, "src/app.py.tmp", "new")
    (rig.root / "src/app.py.tmp").replace(rig.root / "src/app.py")
    await restarted_by(rig, "all", "src/app.py")
    write(rig, "new/deep/file")
    await restarted_by(rig, "all", "new/deep/file")
    (rig.root / "src/app.py").unlink()
    await restarted_by(rig, "all", "src/app.py")
    await eventually(lambda: len(said(rig, "all")) >= 3)
    assert set(said(rig, "all")) == {"src/app.py changed", "new/deep/file changed"}
    assert rig.status("lib").pid == lib.pid

    rig.restart("lib", watch=(".env",))
    await rig.until("lib", lambda status: status.pid != lib.pid, ready=True)
    write(rig, ".env", "named, so watched although git ignores it")
    await restarted_by(rig, "lib", ".env")

    await rig.stop("all")
    await rig.stop("lib")
    await eventually(lambda: len(watchers()) <= others)


async def test_a_failed_service_is_watched_also_across_a_gap_between_agents(rig):
    write(rig, "run.sh", "exit 1")
    rig.start("app", ("sh", "run.sh"), watch=("*.sh",), restart=NEVER)
    await rig.until("app", status="failed")
    async with rig.away():
        write(rig, "run.sh", FOREVER)
    await restarted_by(rig, "app", "run.sh")
    write(rig, "other.sh")
    await restarted_by(rig, "app", "other.sh")


async def test_a_services_own_output_starts_no_endless_loop(rig):
    write(rig, "out/old")
    rig.start("app", f"sleep 0.05; touch out/$$; {FOREVER}", watch=("**",))
    await eventually(lambda: said(rig, "app", "not restarting for out/"))
    write(rig, "app.py")
    await eventually(lambda: "app.py changed" in said(rig, "app"))


async def test_the_watch_follows_a_link_that_is_pointed_elsewhere(rig):
    for name in ("a/run.sh", "b/run.sh", "b/more"):
        write(rig, name)
    (rig.root / "live").symlink_to("a")
    rig.start("app", watch=("live/**",))
    await rig.until("app", ready=True)
    (rig.root / "next").symlink_to("b")
    (rig.root / "next").replace(rig.root / "live")
    await restarted_by(rig, "app", "live")
    write(rig, "b/more", "saved")
    await restarted_by(rig, "app", "b/more")
