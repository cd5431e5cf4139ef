import time

from playwright.sync_api import expect

from runeya.controller.state.events import EventLog
from support.sample_services import idle


def test_the_timeline_follows_edits_and_undoes_what_it_showed(checkout, dashboard):
    checkout.services(idle("web"))
    log = EventLog(checkout.data / "events.jsonl")
    for number in range(110):
        log.add("ai_future_thing", {"title": f"<b>{number}</b>"}, int(time.time() - 9**6) * 1000)
    checkout.up()
    page = dashboard.open("timeline")
    line = page.locator(".moment-line").filter
    expect(line(has_text="web started")).to_be_visible()
    expect(line(has_text="AI future thing: <b>0</b>")).to_have_count(0)
    dashboard.button("Show older").click()
    expect(line(has_text="AI future thing: <b>0</b>")).to_have_count(1)

    checkout.services(idle("web", description="first"))
    line(has_text="Edited services.json").press("Enter")
    expect(page.locator(".difference ins")).to_have_text("now first")
    expect(line(has_text="AI future thing")).to_have_count(110)
    page.get_by_label("Show", exact=True).select_option("changes")
    expect(line(has_text="web started")).to_have_count(0)
    assert dashboard.serious_findings() == []

    dashboard.button("Undo last change").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("del")).to_have_text("was first")
    checkout.services(idle("web", description="second"))
    dashboard.button("Undo").click()
    expect(dialog.get_by_role("alert")).to_contain_text("have changed since you looked")
    expect(dialog.locator("del")).to_have_text("was second")
    dashboard.button("Undo").click()
    expect(line(has_text="Undid")).to_be_visible()

    line(has_text="Began the history").click()
    page.locator(".moment", has_text="Began the history").get_by_text("Go back to here").click()
    dashboard.button("Go back").click()
    expect(line(has_text="Went back")).to_be_visible()
    assert "description" not in (checkout.data / "services.json").read_text()

    checkout.services(idle("web", dependsOn=["nobody"]))
    expect(line(has_text="Edited services.json")).to_have_count(4)
    checkout.services(idle("web"))
    dashboard.button("Undo last change").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nobody")
    expect(dialog).not_to_contain_text("--force")
    dashboard.button("Review it anyway").click()
    expect(dialog).to_contain_text("Still to fix")
    dashboard.button("Undo").click()
    expect(dialog).to_have_count(0)
    assert "nobody" in (checkout.data / "services.json").read_text()
    for path in ("/history?limit=0", "/timeline?show=nothing", "/timeline?cursor=x"):
        assert checkout.request("GET", path)[0] == 400
