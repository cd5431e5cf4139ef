from runeya.core.protocol.spec import RestartPolicy, RestartStrategy, inherited


async def test_a_program_that_cannot_start_fails_at_once_and_says_how_to_fix_it(rig):
    scripts = {"crlf": "#!/bin/sh\r\ntrue\r\n", "bare": "true\n", "plain": "#!/bin/sh\n"}
    for name, text in scripts.items():
        (rig.root / name).write_bytes(text.encode())
        (rig.root / name).chmod(0o644 if name == "plain" else 0o755)
    (rig.root / "folder").mkdir()
    here = {"env": {"PATH": f"/nowhere:{rig.root}"}}
    cases = [
        ("nonesuch", {}, "command not found: nonesuch is not on its PATH; install it"),
        ("./nonesuch", {}, f"command not found: ./nonesuch is no file in {rig.root}"),
        ("./folder", {}, "command not found: ./folder is no file"),
        ("folder", here, "command not found: folder is not on its PATH"),
        ("./plain", {}, f"is not executable; run: chmod +x {rig.root}/plain"),
        ("plain", here, f"is not executable; run: chmod +x {rig.root}/plain"),
        ("./crlf", {}, "the line ends in CRLF"),
        ("./bare", {}, "a script needs a #! line"),
        ("true", {"cwd": f"{rig.root}/gone"}, "gone does not exist; create it, or correct cwd"),
        ("true", {"env": {"A": inherited("UNSET_KEY")}}, "Export UNSET_KEY"),
        ("true", {"env": {"A=B": "c"}}, "can't run true: illegal environment variable name"),
    ]
    for index, (program, fields, _) in enumerate(cases):
        rig.start(f"case{index}", [program], **fields)
    for index, (_, _, reason) in enumerate(cases):
        status = await rig.until(f"case{index}", status="failed")
        assert reason in status.reason
        assert (status.restarts, status.cause, status.pid) == (0, "cannot_start", None)


async def test_always_keeps_trying_until_the_program_is_there(rig):
    rig.start("web", ["./late", "600"], restart=RestartPolicy(RestartStrategy.ALWAYS, 5))
    await rig.until("web", status="backoff")
    (rig.root / "draft").write_text("#!/bin/sh\nexec sleep 600\n")
    (rig.root / "draft").chmod(0o755)
    (rig.root / "draft").rename(rig.root / "late")
    assert (await rig.until("web", ready=True)).reason == "up"
