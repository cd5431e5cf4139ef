import json

import pytest
from playwright.sync_api import expect

from support.waiting import until

# Each page, with something that shows once its data has come.
PAGES = {
    "": ".graph .node",
    "logs": ".bars .bar-error",
    "services": ".variables",
    "environments": ".variables",
    "parsers": ".compared",
    "agents": ".agent",
    "settings": ".switch",
}
LOOKS = {
    "light": {"color_scheme": "light"},
    "dark": {"color_scheme": "dark"},
    "phone": {"viewport": {"width": 375, "height": 740}},
}


@pytest.mark.parametrize("look", LOOKS)
def test_no_page_has_a_serious_finding_or_overflows(checkout, new_dashboard, talker, look):
    app = talker(
        "app", groups=["all-of-it"], parserIds=["tidy"], ports=["auto"], healthCheck="none"
    )
    broken = {"name": "broken", "command": "false", "kind": "task"}
    checkout.services(app, broken, {"name": "late", "command": "true", "dependsOn": ["broken"]})
    checkout.state("environments.json", [{"name": "dev", "variables": {"A": "1"}}])
    checkout.state("settings.json", {"logParsers": [{"name": "tidy", "code": "(r) => r.trim()"}]})
    checkout.up(code=1)
    colours = "".join(f"\x1b[{code}m{code} " for code in (*range(30, 38), "38;5;226", 41, 2))
    fields = json.dumps({"level": "error", "msg": "see http://localhost/x", "n": {"a": 1}})
    app.say(colours, " WARNING careful ", "DEBUG detail", fields)
    dashboard = new_dashboard(**LOOKS[look])
    page = dashboard.page

    findings = []
    for route, loaded in PAGES.items():
        dashboard.open(route)
        expect(page.locator(loaded).first).to_be_visible()
        if route == "logs":
            dashboard.line("see http").get_by_role("button", name="Details").click()
        findings += dashboard.serious_findings()
        assert page.evaluate(
            "[...document.querySelectorAll('html, .page')].every(e => e.scrollWidth <= innerWidth)"
        ), route
    dashboard.open("services")
    for opener in (dashboard.button("Edit"), dashboard.button("Commands"), page.locator(".bell")):
        opener.click()
        expect(page.get_by_role("dialog")).to_be_visible()
        findings += dashboard.serious_findings()
        page.keyboard.press("Escape")
    assert not findings, "\n".join(findings)


def test_only_a_link_from_the_command_line_unlocks_the_page(checkout, dashboard):
    checkout.services({"name": "hidden-service", "command": "sleep 600"})
    opened = checkout.root / "opened"
    browser = checkout.root / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)
    checkout.run("open", env={"BROWSER": str(browser)})
    link = until(lambda: opened.exists() and opened.read_text().strip())
    page, token = dashboard.page, checkout.runtime.controller.holder().token
    assert token not in link

    sent = []  # a token that this stack does not know is another stack's
    page.on("request", lambda request: sent.append(request.headers.get("authorization")))
    page.on("websocket", lambda socket: sent.append(socket))
    for wrong in ("", "#token=wrong", "#ticket=wrong"):
        page.goto(f"{dashboard.url}/{wrong}")
        expect(page.get_by_text("This page needs a fresh link")).to_be_visible()
        assert "hidden-service" not in page.content()
    assert sent and not any(sent)

    page.goto(link)
    expect(dashboard.row("hidden-service")).to_contain_text("Stopped")
    assert page.url == f"{dashboard.url}/#/"
    assert dashboard.context.cookies() == []
    assert page.evaluate("localStorage['runeya.token']") == token
    ticket = {"ticket": link.partition("=")[2]}
    assert checkout.request("POST", "/tickets/redeem", ticket, headers={})[0] == 401
