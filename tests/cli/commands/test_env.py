import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(
        services=[service("a"), service("b")], environments=[{"name": "dev"}, {"name": "ci"}]
    )
    return files


@pytest.mark.parametrize("words", ["K=v", "K v", "K = v", "K", "dev K=v", "dev K v", "K=v -e dev"])
def test_set_takes_the_forms_that_people_guess(files, words):
    files.run("env", "set", *words.split(), stdin="v\n")
    assert files.plan()["a"].spec.env == {"K": "v"}
    files.run("env", "unset", "K")
    assert files.plan()["a"].spec.env == {}


def test_the_first_variable_creates_an_environment(files):
    files.write(environments=[])
    files.run("env", "set", "K=v")
    assert [(e["name"], e["active"]) for e in files.json("env", "list")] == [("default", True)]


@pytest.mark.parametrize("words", ["T=hunter2", "T hunter2"])
def test_a_secret_is_never_taken_from_argv(files, words):
    assert "hunter2" not in str(files.fails("env", "set", *words.split(), "--secret"))


def test_a_secret_does_not_become_plain_by_accident(files):
    files.run("env", "set", "T", "--secret", stdin="hunter2")
    assert "--secret" in files.fails("env", "set", "T=other", "--plain").fix
    files.run("env", "set", "T=other")
    assert "other" not in str(files.read("environments"))


@pytest.mark.parametrize("words", ["env set", "service set a --env"])
def test_a_password_beside_a_reference_is_not_stored_as_plain_text_unasked(files, words):
    url = "URL=postgres://app:hunter2-9@localhost:{{PORT:-5432}}/shop"
    error = files.fails(*words.split(), url)
    assert "--secret" in error.fix and "hunter2" not in str(error)
    assert "hunter2" not in str([files.read("environments"), files.read("services")])
    for password in ("{{PW:-postgres}}", "{{USER:-me}}_{{PW:-1}}", "postgres"):
        files.run(*words.split(), url.replace("hunter2-9", password))
    files.run(*words.split(), url, "--plain")
    assert files.plan()["a"].spec.env["URL"].startswith("postgres://app:hunter2-9@")


def test_braces_that_are_no_reference_do_not_keep_a_secret_plain(files):
    files.run("env", "set", "DB_PASSWORD=x7{{!hunter2")
    assert "hunter2" not in str(files.read("environments"))
    assert files.plan()["a"].spec.env == {"DB_PASSWORD": "x7{{!hunter2"}


def test_show_masks_secrets_and_names_sources(files, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "x")
    monkeypatch.setenv("MY_TOKEN", "long-enough")
    files.run("env", "set", "T", "--secret", stdin="hunter2")
    files.run("env", "set", "URL=db://{{T}}@{{FROM_SHELL}}", "--personal")
    shown = files.json("env", "show", "a")
    assert shown["T"] == {"value": "********", "source": "environment dev"}
    assert shown["URL"] == {"value": "db://********@x", "source": "personal"}
    assert shown["MY_TOKEN"] == {"value": "********", "source": "inherited"}
    assert "FROM_SHELL" not in files.run("env", "show", "a").stdout


def test_use_and_personal_variables_touch_no_committed_file(files):
    before = files.file("environments").read_text()
    files.run("env", "set", "K=narrow", "--personal", "--env", "ci", "--service", "a")
    files.run("env", "set", "K=wide", "--personal")
    assert files.plan()["a"].spec.env == {"K": "wide"}
    files.run("env", "use", "ci")
    assert [planned.spec.env["K"] for planned in files.plan().values()] == ["narrow", "wide"]
    files.run("env", "unset", "K", "--personal")
    assert files.plan()["a"].spec.env == {} and files.file("environments").read_text() == before


def test_a_copy_starts_with_the_same_variables(files):
    files.run("env", "set", "K=v")
    files.run("env", "create", "staging", "--from", "dev")
    assert "K    v" in files.run("env", "list", "staging").stdout


def test_an_immutable_or_referenced_environment_is_not_removed(files):
    files.run("env", "create", "base", "--immutable")
    files.write(services=[service("a", environments=[{"reference": "ci", "activateOn": "dev"}])])
    assert "immutable" in str(files.fails("env", "rm", "base"))
    assert "referenced by a" in str(files.fails("env", "rm", "ci"))
    assert "now 'ci' is" in files.run("env", "rm", "dev").stderr


def test_a_mistyped_environment_does_not_become_a_variable(files):
    assert "Did you mean 'dev'" in str(files.fails("env", "set", "deb", "K=v"))
