from types import SimpleNamespace

from runeya.controller.convert.importers.formats import procfile


def test_ports_go_up_by_a_hundred_and_release_runs_first(repo):
    services = repo.take("Procfile", "web: ./web -p $PORT\njob: echo $PORT $PS\nrelease: ./migrate")
    assert services["web"]["ports"] == [5000]
    assert "healthCheck" not in services["web"]
    assert services["job"]["healthCheck"] == {"type": "none"}
    assert repo.printed("job") == "5100 job.1\n"
    assert services["release"]["kind"] == "task"
    assert services["web"]["dependsOn"] == services["job"]["dependsOn"] == ["release"]


def test_the_env_file_is_referred_to_and_sets_the_first_port(repo):
    repo.write("app/.env", "PORT=3000\nAPI_TOKEN=abcdefgh1234\n")
    web = repo.take("app/Procfile", "web: ./web")["web"]
    assert (web["cwd"], web["envFiles"], web["ports"]) == ("app", ["app/.env"], [3000])
    assert "abcdefgh1234" not in str(repo.stored())


def test_a_port_of_its_own_is_not_contradicted(repo):
    assert "ports" not in repo.preview("Procfile", "web: rails s -p 3000")["web"]


def test_foremans_options_give_the_port_and_the_replicas(repo):
    repo.write(".foreman", "port: 4000\nformation: all=1,job=2,off=0\n")
    services = repo.take("Procfile", "web: ./web\njob: echo $PS $PORT\noff: ./off")
    assert repo.printed("job.2") == "job.2 4101\n"
    assert services["off"]["autostart"] is False


def test_a_line_with_no_name_is_refused_even_if_it_holds_a_url(repo):
    assert "Procfile, line 2" in repo.refusal("Procfile", "a: ./a\ncurl http://localhost")
    assert "Procfile, line 1" in repo.refusal("Procfile", "web npm run start:dev")


def test_on_a_mac_the_first_port_is_not_airplays(repo, monkeypatch):
    monkeypatch.setattr(procfile, "sys", SimpleNamespace(platform="darwin"))
    assert repo.take("Procfile", "web: ./web -p $PORT")["web"]["ports"] == [5006]
