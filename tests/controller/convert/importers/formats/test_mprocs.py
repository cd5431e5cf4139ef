def test_each_spelling_of_a_process_keeps_its_meaning(repo):
    text = """
        procs:
          short: echo $A
          words: {cmd: [echo, $A b], autostart: false, stop: SIGINT, deps: [short]}
          full:
            shell: {$select: os, windows: dir, $else: "echo ${A-gone} $B $PATH"}
            cwd: <CONFIG_DIR>/api
            env: {A: null, B: 1.10}
            add_path: bin
            autorestart: true
          off: null
    """
    short, words, full = repo.take("mprocs.yaml", text).values()
    printed = [repo.printed(name, A="a") for name in ("short", "words", "full")]
    assert printed == ["a\n", "$A b\n", "gone 1.10 /usr/bin:/bin:bin\n"]
    assert (short["tty"], short["restartStrategy"]) == (True, "none")
    assert (words["autostart"], words["stopSignal"]) == (False, "SIGINT")
    assert (full["cwd"], full["restartStrategy"]) == ("api", "on-failure")


def test_a_process_with_no_command_is_refused_with_its_line(repo):
    assert "mprocs.yaml, line 2" in repo.refusal("mprocs.yaml", "procs:\n  a: {cwd: x}")
