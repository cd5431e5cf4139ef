import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_each_machine_gets_the_ports_and_urls_that_work_on_it(files):
    env = {"ALL": "{{services.db.host}} {{services.db.ports.admin}} {{services.site.url}}"}
    files.write(
        agents=[{"name": "box", "url": "https://box.invalid:9546"}],
        services=[
            service(
                "db", id="d", ports=[1, {"name": "admin", "port": 2}], url="x://[::1]:1/{{port}}"
            ),
            service("site", url="{{services.db.url}}/site"),
            service("near", env=env),
            service("far", env=env, agentId="box"),
        ],
    )
    db = files.plan()["db"].unit.id
    files.write(local={"forwardedPorts": {"box": {f"{db}:1": 11, f"{db}:2": 12}}})
    plan = files.plan()
    assert plan["near"].spec.env["ALL"] == "localhost 2 x://[::1]:1/1/site"
    assert plan["far"].spec.env["ALL"] == "localhost 12 x://[::1]:11/11/site"
    assert plan["db"].spec.ports == (1, 2)


@pytest.mark.parametrize(
    ("check", "url"),
    [
        (None, None),
        ({"command": "pg_isready"}, None),
        ({"path": "/up"}, "http://localhost:81"),
        ({"path": "/up", "port": "admin"}, None),
        ({"url": "http://localhost:82/up"}, None),
        ({"url": "https://localhost:{{port}}/up"}, "https://localhost:81"),
        ({"url": "https://[::1]:81"}, "https://localhost:81"),
    ],
)
def test_a_url_has_only_a_scheme_that_the_service_states(files, check, url):
    fields = {"healthCheck": check} if check else {}
    files.write(services=[service("it", ports=[81, {"name": "admin", "port": 82}], **fields)])
    assert files.plan()["it"].unit.url == url
