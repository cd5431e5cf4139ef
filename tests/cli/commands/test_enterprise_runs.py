import json

from support.ai_stand_in import StandIn
from support.enterprises import delegate


def test_a_generated_enterprise_runs_and_its_workspace_can_be_read(checkout, tmp_path):
    ai = StandIn(tmp_path / "ai")
    people = [{"name": "Lead"}, {"name": "Coder", "reportsTo": "Lead"}, {"name": "Tester"}]
    ai.on("org chart", json.dumps({"people": [each | {"prompt": "Work."} for each in people]}))
    ai.on("What came of", "It can ship.")
    ai.on("Task for Coder", ("use", "status", {}, "running"), "The code is sound.")
    ai.on("Task for Tester", ("fail", "Out of credit"))
    ai.on("the diff", delegate("Coder", "Tester"))
    checkout.env |= ai.env
    checkout.services()
    checkout.up()

    made = checkout.run("enterprise", "generate", "--name", "review", "Reviewers")
    assert all(name in made.stdout for name in ("review", "Lead", "Coder", "Tester"))
    assert "Tester had no known manager, and reports to Lead." in made.stderr

    ran = checkout.run("enterprise", "run", "review", "Review", "-", stdin="the diff")
    answer, undone = ran.stdout.split("\n\nLeft undone:\n\n")
    assert (answer, "Out of credit" in undone) == ("It can ship.", True)
    steps = ("Lead → Coder: Task for Coder", "Coder: The code is sound.", "4 of 50 calls")
    assert all(step in ran.stderr for step in steps), ran.stderr

    (row,) = checkout.api("GET", "/conversations")
    assert row["enterpriseId"] == checkout.api("GET", "/enterprises/review")["id"]
    route, folder = (
        f"/conversations/{row['id']}/files",
        checkout.data / "enterprise-runs" / row["id"],
    )
    assert f"Workspace: {folder}\n" in ran.stderr
    names = [file["name"] for file in checkout.api("GET", route)["files"]]
    assert len(names) == 5
    log = checkout.api("GET", f"{route}/{names[2]}")["text"].partition("## Work log")[2]
    assert all(text in log for text in ("Task from Lead", "Task for Coder", "The code is sound."))
    assert checkout.request("GET", f"{route}/..%2F..%2Fsettings.json")[0] == 404
    checkout.api("DELETE", f"/conversations/{row['id']}")
    assert not folder.exists()
