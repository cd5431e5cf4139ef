from types import SimpleNamespace

import pytest

from runeya.controller.convert.importers.formats import procfile


def test_ports_go_up_by_a_hundred_and_release_runs_first(repo):
    services = repo.take("Procfile", "web: ./web -p $PORT\njob: echo $PORT $PS\nrelease: ./migrate")
    assert services["web"]["ports"] == [5000]
    assert "healthCheck" not in services["web"]
    assert "ports" not in services["job"]
    assert repo.printed("job") == "5100 job.1\n"
    assert services["release"]["kind"] == "task"
    assert services["web"]["dependsOn"] == services["job"]["dependsOn"] == ["release"]


def test_the_env_file_is_referred_to_and_sets_the_first_port(repo):
    repo.write("app/.env", "PORT=3000\nAPI_TOKEN=abcdefgh1234\n")
    web = repo.take("app/Procfile", "web: rails s")["web"]
    assert (web["cwd"], web["envFiles"], web["ports"]) == ("app", ["app/.env"], [3000])
    assert "abcdefgh1234" not in str(repo.stored())


@pytest.mark.parametrize(
    ("line", "port", "is_http"),
    [
        ("web: rails s -p 3000", 3000, True),
        ("web: PORT=3001 bin/rails server", 3001, True),
        ("web: env PORT=3002 ./serve", 3002, True),
        ("web: python3 -m http.server -b 127.0.0.1 8123", 8123, True),
        ("web: python manage.py runserver", 8000, True),
        ("api: python manage.py runserver 0.0.0.0:$PORT", 5000, True),
        ("api: gunicorn app:app --bind=:8001", 8001, True),
        ("web: gunicorn app:app -b unix:/tmp/a.sock", None, False),
        ("web: npm run dev", None, False),
        ("web: npm run dev -- --port 4000", 4000, True),
        ("web: npm start", 5000, True),
        ("web: node silent.js", None, False),
        ("cache: redis-server --port 6380", 6380, False),
        ("report: psql -p 5432", None, False),
        ("hooks: stripe listen --forward-to localhost:$PORT", None, False),
        ("db: docker run -p 5432:5432 postgres", None, False),
    ],
)
def test_a_process_gets_the_port_that_it_listens_on_or_no_address(repo, line, port, is_http):
    repo.write("package.json", {"scripts": {"dev": "vite", "start": "node server.js"}})
    repo.write("server.js", "listen(process.env.PORT || 3000)")
    repo.write("silent.js", "listen(3000)")
    repo.write(".foreman", "port: 5000")
    service = list(repo.preview("Procfile", line).values())[-1]
    assert (service.get("ports"), "url" in service) == (port and [port], is_http)


def test_the_script_that_starts_foreman_gives_its_port_options_and_exports(repo):
    script = """
        export PORT="${PORT:-3000}"
        export RUBY_DEBUG_OPEN="true"
        exec foreman start -f Procfile.dev --env /dev/null "$@"
    """
    repo.write("bin/dev", script)
    repo.write(".env", "A=1")
    web = repo.preview("Procfile.dev", "web: bin/rails server")["web"]
    assert (web["ports"], web["env"]) == ([3000], {"RUBY_DEBUG_OPEN": "true"})
    assert "envFiles" not in web
    assert repo.preview("Procfile", "web: bin/rails server")["web"]["ports"] != [3000]


def test_release_runs_after_the_stores_and_before_the_application(repo):
    lines = "db: bin/pg\nsearch: ./find\nmail: python manage.py mail\nweb: ./web\n"
    services = repo.take("Procfile", f"{lines}release: python manage.py migrate")
    needs = {name: each["dependsOn"] for name, each in services.items() if "dependsOn" in each}
    assert needs == {"release": ["db"], "mail": ["release"], "web": ["release"]}


def test_the_env_file_is_read_as_foreman_reads_it_and_beats_the_shell(repo):
    repo.write(".env", 'SALT=ab$cd9\nPRICE="x$y"\nexport LOST=1\nB=1 # note\n')
    repo.take("Procfile", "show: printenv SALT PRICE; echo '$SALT'")
    assert repo.printed("show", SALT="shell") == "ab$cd9\nx$y\nab$cd9\n"
    assert "does not read the lines for LOST" in repo.warnings
    assert "keeps the comment as a part of B" in repo.warnings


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
