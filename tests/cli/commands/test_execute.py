from support.sample_services import idle


def test_exec_has_the_services_folder_and_variables_and_passes_on_the_exit_code(checkout):
    (checkout.root / "web").mkdir()
    checkout.services(idle("api", cwd="web", ports=[4000], env={"MODE": "dev"}))
    checkout.run("secret", "set", "api", "TOKEN", stdin="s3cret\n")
    script = 'read -r given; echo "$given $PORT $MODE $TOKEN ${RUNEYA_TOKEN-unset} $(pwd)"; exit 7'
    done = checkout.run(
        "exec", "api", "--", "sh", "-c", script, code=7, stdin="hi\n", env={"RUNEYA_TOKEN": "ours"}
    )
    assert (done.stdout, done.stderr) == (f"hi 4000 dev s3cret unset {checkout.root}/web\n", "")
    assert not checkout.runtime.is_live()


def test_exec_says_what_is_wrong(checkout):
    checkout.services(idle("api", groups=["app"]), idle("web", groups=["app"]))
    assert "not found" in checkout.run("exec", "api", "--", "no-such-program", code=127).stderr
    assert "Name one of api, web" in checkout.run("exec", "app", "--", "true", code=2).stderr
