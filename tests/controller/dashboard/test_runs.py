"""Scenarios and enterprises, run from their editors."""

import json
import re

import psutil
from playwright.sync_api import expect

from support.scenarios import scenario
from support.waiting import until

CHART = {
    "name": "board",
    "people": [
        {"name": "Lead", "prompt": "You decide."},
        {"name": "Tester", "reportsTo": "Lead", "prompt": "You test."},
    ],
}


def test_a_scenario_lights_its_path_and_its_question_outlives_a_reload(checkout, ai, dashboard):
    gate = checkout.root / "gate"
    ai.on("title of at most", "Fix it")
    ai.on("Apply the fix that", ("hang",))
    ai.on("Find the service", ("wait_for", gate), "The port is wrong.\nPASS1")
    checkout.services()
    checkout.run("open", "--print")
    page = dashboard.open("scenarios")
    status = page.locator(".talk-status")

    def node(name):
        return page.locator(f'.flow-node[data-item$="{name}"]')

    dashboard.button("Add the example").click()
    dashboard.button("Have the AI title it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Fix it")
    dashboard.button("Run").click()
    page.get_by_label("Input").fill("Begin with api")
    page.get_by_label("Step limit").fill("0")
    dashboard.button("Save and start").click()
    expect(page.get_by_role("alert")).to_contain_text("step limit must be")
    page.get_by_label("Step limit").fill("")
    dashboard.button("Start").click()
    expect(node("diagnose")).to_contain_text("Running")
    assert "Begin with api" in ai.await_call(2).stdin
    gate.touch()
    expect(status).to_have_text("Needs your answer")
    expect(page.locator(".flow-edge.taken")).to_have_count(1)

    page.get_by_label("Your answer").fill("Try the other port")
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("Try the other port")
    assert not dashboard.serious_findings()
    page.get_by_label("Choices").get_by_role("button", name="Look again").click()
    expect(node("diagnose")).to_contain_text("Passed ×2")
    expect(page.locator(".said-question")).to_have_count(2)
    expect(page.locator(".said-user").last).to_contain_text("Try the other port")

    dashboard.open("chat")
    page.locator(".chat-row").filter(has_text="Scenario").click()
    assert not checkout.api("GET", "/conversations")[0]["allowChanges"]
    page.get_by_role("switch", name="Allow changes").check()
    dashboard.button("Apply the fix").click()
    page.locator(".talk-head").get_by_role("link", name="Scenario").click()
    expect(node("fix")).to_contain_text("Running")
    dashboard.button("Cancel").click()
    expect(node("fix")).to_contain_text("Stopped")
    (run,) = checkout.api("GET", "/conversations")
    assert (run["title"], run["allowChanges"]) == ("Fix it: Begin with api", True)

    dashboard.button("Earlier runs").click()
    expect(page.locator(".chat-row")).to_contain_text(["Cancelled"])
    dashboard.button("Set a schedule").click()
    form = page.get_by_role("dialog")
    form.get_by_label("Schedule").fill("often")
    form.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_be_visible()
    form.get_by_label("Schedule").fill("0 0 31 2 *")
    form.get_by_role("button", name="Save").click()
    expect(page.locator(".schedule dd")).to_have_text(["0 0 31 2 *", "Never", "Not allowed"])
    dashboard.button("Turn it off").click()
    expect(dashboard.button("Set a schedule")).to_be_visible()


def test_a_chart_is_generated_and_run_and_the_heartbeat_is_set(checkout, ai, dashboard):
    gate = checkout.root / "gate"
    writer = {"name": "Writer", "reportsTo": "Lead", "prompt": "You write."}
    ai.on("more people for", json.dumps({"people": [writer]}))
    ai.on("org chart", json.dumps(CHART))
    ai.on("Test it", ("wait_for", gate), "All green.", system="you are Tester")
    ai.on("All green.", "Ship it.")
    ai.on("Can we ship?", '<delegate to="Tester">Test it</delegate>')
    checkout.services()
    checkout.run("open", "--print")
    page = dashboard.open("enterprises")
    people = page.locator(".person")

    for count in (2, 3):
        dashboard.button("Generate from a brief").click()
        page.get_by_label("Brief", exact=True).fill("A release board")
        dashboard.button("Generate").click()
        expect(people).to_have_count(count)
    assert len(checkout.api("GET", "/enterprises/board")["people"]) == 2

    dashboard.button("Run").click()
    page.get_by_label("Brief", exact=True).fill("Can we ship?")
    page.get_by_role("switch", name="Allow changes").check()
    dashboard.button("Save and start").click()
    expect(people).to_contain_text(["Waiting for reports", "Working", "Writer"])
    expect(page.get_by_text("This run may make changes")).to_be_visible()
    gate.touch()
    expect(people).to_contain_text(["Done", "Done", "Writer"])
    expect(page.locator(".said-assistant").last).to_have_text("Ship it.")
    expect(page.locator(".delegation p")).to_have_text(["To Tester", "Test it"])
    dashboard.button("Files").click()
    page.get_by_label("Files").get_by_role("button", name="tester_").click()
    expect(page.get_by_role("article")).to_contain_text("All green.")
    assert not dashboard.serious_findings()

    dashboard.open("memory")
    dashboard.button("Check now").click()
    expect(page.get_by_role("link", name="Something was wrong")).to_be_visible()
    page.get_by_role("switch").click()
    dashboard.button("Change the schedule").click()
    page.get_by_role("dialog").get_by_label("Schedule").fill("0 9 * * 1-5")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.locator("dd code")).to_have_text("0 9 * * 1-5")
    page.get_by_role("switch").click()
    expect(dashboard.button("Change the schedule")).to_be_hidden()
    assert checkout.api("GET", "/ai/schedules")["heartbeat"] is None


def test_calls_are_cancelled_and_nothing_is_done_twice_or_over_the_users_choice(
    checkout, ai, dashboard
):
    gate = checkout.root / "gate"
    ai.on("org chart", ("hang",), times=1)
    ai.on("org chart", json.dumps(CHART))
    ai.on("title of at most", ("wait_for", gate), "The AI's")
    ai.on("Test it", ("fail", "Out of quota"), system="you are Tester")
    ai.on("Out of quota", "Do not ship.")
    ai.on("Can we ship?", '<delegate to="Tester">Test it</delegate>')
    checkout.services()
    design = scenario("a>b:Left", "a>c:Right", "b>c:Left", "b>a:Right", asks="ab")
    checkout.state("settings.json", {"scenarios": [design | {"id": "s"}]})
    checkout.run("open", "--print")
    page = dashboard.open("enterprises")

    dashboard.button("Generate from a brief").click()
    page.get_by_label("Brief", exact=True).fill("A release board")
    dashboard.button("Generate").click()
    expect(page.get_by_role("timer")).to_have_text(re.compile("[1-9]"))
    pid = ai.await_call().pid
    dashboard.button("Cancel").click()
    until(lambda: not psutil.pid_exists(pid))
    assert checkout.api("GET", "/enterprises")["enterprises"] == []
    dashboard.button("Generate from a brief").click()
    expect(page.get_by_label("Brief", exact=True)).to_have_value("A release board")
    dashboard.button("Generate").click()
    dashboard.button("Run").click()
    page.get_by_label("Brief", exact=True).fill("Can we ship?")
    dashboard.button("Start").click()
    expect(page.locator(".said-assistant").last).to_contain_text("Left undone")
    expect(page.get_by_text("Do not ship.")).to_have_count(1)

    dashboard.open("scenarios?id=s")
    dashboard.button("Have the AI title it").click()
    page.get_by_label("Name", exact=True).fill("Mine")
    expect(page.get_by_role("timer")).to_be_visible()
    gate.touch()
    expect(page.get_by_role("timer")).to_be_hidden()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Mine")
    page.locator('.flow-node[data-item$=":c"]').click()
    expect(page.get_by_label("Effort")).to_have_value("")
    page.get_by_label("Effort").select_option("normal")
    dashboard.button("Run").click()
    page.get_by_label("Effort").select_option("high")
    dashboard.button("Save and start").click()
    left = page.get_by_label("Choices").get_by_role("button", name="Left")
    left.click()
    expect(page.locator(".said-question")).to_have_count(2)
    expect(left).to_be_enabled()
    left.evaluate(  # the second click of a slow double click
        "button => button.dispatchEvent(new MouseEvent('click', { detail: 2, bubbles: true }))"
    )
    dashboard.button("Cancel").click()
    dashboard.button("Run again").click()
    assert not any("Do c." in call.stdin and "--effort" in call.argv for call in ai.calls)
    page.get_by_label("Effort").select_option("high")
    dashboard.button("Start").click()
    page.get_by_label("Choices").get_by_role("button", name="Right").click()
    expect(page.locator(".talk-status")).to_have_text("Done")
    assert "--effort medium" in " ".join(ai.calls[-1].argv)

    dashboard.open("memory")
    page.get_by_label("Persona prompt").fill("Be brief.")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    assert asked == ["beforeunload"]
