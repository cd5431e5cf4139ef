import random
import re

import pytest

from runeya.controller.ai.enterprises.chart import Chart
from runeya.controller.ai.enterprises.requests import EnterpriseRequest
from runeya.controller.ai.enterprises.workspace import Workspace
from runeya.controller.state.models.enterprise import Enterprise, Person
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import NotFound
from runeya.core.paths import DataDir
from support.enterprises import chart_of

PIECES = ("", "..", "../", "/", "/etc/x", "\\", "\0", "\n", ".", "_", "-", "a", "A", "é", "e\u0301")
PIECES += ("测" * 120, "x" * 128, "user", "REQUEST", "\uff0f", "{{7*7}}")


@pytest.fixture
def folder(tmp_path):
    store = StateStore(DataDir(tmp_path / ".runeya"))
    store.seed()
    return store.folder


def made(folder, fields, brief="Do it", mask=str):
    chart, workspace = (
        Chart(Enterprise.model_validate(fields), mask),
        Workspace(folder, "run", mask),
    )
    workspace.create(chart, EnterpriseRequest(brief=brief))
    return chart, workspace


@pytest.mark.parametrize("seed", range(3))
def test_no_name_or_id_leaves_the_workspace_or_shares_a_file(folder, tmp_path, seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 3)))[:120]

    names = {text(): text() for _ in range(200)}
    names |= {"REQUEST": "User", "b": "a", "B": "A", "y" * 128: "z" * 120}
    people = [Person.model_construct(id=key, first_name=name) for key, name in names.items()]
    chart = Chart(Enterprise.model_construct(name="x", leader_id="b", people=people), str)
    workspace, before = Workspace(folder, "run", str), set(tmp_path.rglob("*.md"))
    workspace.create(chart, EnterpriseRequest(brief="Do it"))
    for number, member in enumerate(chart.members):
        workspace.log(member, "Report", f"mark-{number}")

    files = set(tmp_path.rglob("*.md")) - before
    assert files == set(workspace.path.iterdir())
    assert len({path.name.casefold() for path in files}) == len(people) + 2
    assert len({member.name.casefold() for member in chart.members}) == len(people)
    for number, member in enumerate(chart.members):
        assert re.fullmatch(r"[a-z0-9][\w-]{,240}\.md", member.file, re.ASCII)
        assert re.findall(r"mark-\d+", workspace.read(member.file).text[-99:]) == [f"mark-{number}"]


def test_the_files_are_private_and_hold_users_text_as_typed_less_its_secrets(folder):
    typed = "{{ 7*7 }} {% include 'x' %} <b> hunter2"
    fields = chart_of({"Lead": None, "p-1": "Lead"}) | {"description": typed}
    fields["people"][1] |= {"firstName": "Chef d'équipe", "lastName": "hunter2", "prompt": typed}
    _, workspace = made(folder, fields, typed, lambda text: text.replace("hunter2", "***"))

    names = [file.name for file in workspace.listing().files]
    assert names == ["README.md", "USER_REQUEST.md", "chef-d-equipe_p-1.md", "lead_Lead.md"]
    for name in names[:3]:
        assert "{{ 7*7 }} {% include 'x' %} <b> ***" in (workspace.path / name).read_text()
    headings = re.findall("^## (.*)", workspace.read("README.md").text, re.MULTILINE)
    assert headings == ["Overview", "Leader", "Members", "Rules"]
    paths = [workspace.path.parent, workspace.path, *workspace.path.iterdir()]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


def test_nothing_outside_is_read_or_written_through_a_path_or_a_link(folder, tmp_path):
    chart, workspace = made(folder, chart_of({"Lead": None}))
    (outside := tmp_path / "outside").write_text("mine")
    (workspace.path / chart.leader.file).unlink()
    (workspace.path / chart.leader.file).symlink_to(outside)
    for name in (chart.leader.file, str(outside), "../../../outside", "", "\0"):
        with pytest.raises(NotFound):
            workspace.read(name)
    with pytest.raises(OSError, match="link"):
        workspace.log(chart.leader, "Report", "text")
    assert outside.read_text() == "mine"
    with pytest.raises(NotFound):
        Workspace(folder, "..", str)
