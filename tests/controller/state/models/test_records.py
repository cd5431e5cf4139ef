import pytest
from pydantic import ValidationError

from runeya.controller.state.models.enterprise import Enterprise
from runeya.controller.state.models.scenario import Scenario
from runeya.controller.state.models.service import Service
from runeya.controller.state.models.settings import Parser


def service(**fields):
    return Service.model_validate({"name": "web", "command": "run", **fields})


def test_a_task_is_not_restarted_and_a_scheduled_one_not_autostarted():
    assert service().restart_strategy == "on-failure"
    assert service(kind="task").restart_strategy == "none"
    scheduled = service(schedule="*/5 9-17 * * mon-fri")
    assert (scheduled.kind, scheduled.autostart) == ("task", False)


def test_values_are_read_as_people_type_them():
    read = service(
        shell="true",
        replicas=" 2 ",
        ports="3000",
        dependsOn="db",
        stopSignal="int",
        url="",
        cwd=None,
    )
    assert (read.shell, read.replicas, read.stop_signal, read.cwd) == (True, 2, "SIGINT", ".")
    assert (read.ports[0].port, read.depends_on[0].service, read.url) == (3000, "db", None)
    assert service(env={"A": 1, "B": True, "C": ""}).env == {"A": "1", "B": "true", "C": ""}
    assert service(env=["A=b=c"]).env == {"A": "b=c"}


@pytest.mark.parametrize(
    ("field", "limit"), [("name", 128), ("description", 512), ("command", 2048), ("cwd", 2048)]
)
def test_lengths_are_limited_exactly(field, limit):
    service(**{field: "é" * limit})
    with pytest.raises(ValidationError):
        service(**{field: "é" * (limit + 1)})


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "a/b"},
        {"name": "a\nb"},
        {"id": "../up"},
        {"command": "echo 'open"},
        {"command": "a\0b"},
        {"ports": [0]},
        {"ports": [65535], "replicas": 2},
        {"replicas": True},
        {"stopSignal": "SIGNOPE"},
        {"schedule": "61 * * * *"},
        {"schedule": "@daily", "kind": "service"},
        {"healthCheck": {"type": "http"}},
        {"healthCheck": {"type": "exec"}},
        {"healthCheck": {"pattern": "("}},
        {"env": {"A B": "x"}},
    ],
)
def test_a_service_that_could_not_run_is_refused(fields):
    with pytest.raises(ValidationError):
        service(**fields)


def test_a_parser_is_limited_in_bytes():
    Parser.model_validate({"name": "p", "code": "x" * 16384})
    with pytest.raises(ValidationError, match="16 KB"):
        Parser.model_validate({"name": "p", "code": "é" * 8193})


def test_an_edge_must_join_nodes_that_exist():
    edges = [{"id": "e", "source": "a", "target": "gone"}]
    with pytest.raises(ValidationError, match="gone"):
        Scenario.model_validate({"name": "s", "nodes": [{"id": "a"}], "edges": edges})


@pytest.mark.parametrize(
    ("people", "complaint"),
    [
        ([{"id": "b"}], "'a', which does not exist"),
        ([{"id": "a", "parentId": "z"}], "'z', which does not exist"),
        ([{"id": "a", "parentId": "b"}, {"id": "b", "parentId": "a"}], "cycle"),
    ],
)
def test_a_hierarchy_must_be_whole(people, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Enterprise.model_validate({"name": "e", "leaderId": "a", "people": people})
