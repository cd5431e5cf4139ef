from playwright.sync_api import expect

from runeya.core.version import VERSION
from support.hosts import new_agent  # noqa: F401


def test_an_agent_is_paired_watched_and_missed_on_the_page(checkout, dashboard, new_agent):  # noqa: F811
    agent = new_agent().start()
    agent.paired.append(checkout)
    hello = "sh -c 'echo hello from afar; exec sleep 600'"
    checkout.services({"name": "far-web", "command": hello, "agentId": "far", "readyAfterMs": 0})
    checkout.run("open", "--print")
    page = dashboard.open("agents")

    dashboard.button("Pair an agent").click()
    page.get_by_label("Name").fill("far")
    page.get_by_label("Address").fill(agent.url)
    page.get_by_label("Passphrase").fill("not the passphrase at all")
    dashboard.button("Pair").click()
    expect(page.get_by_label("Passphrase")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Passphrase").fill(agent.passphrase)
    dashboard.button("Pair").click()
    card = page.locator(".agent").filter(has_text=agent.url)
    for fact in ("Reachable", " ms", " cores", VERSION, "far-web"):
        expect(card).to_contain_text(fact)

    checkout.up()
    dashboard.open("logs")
    expect(dashboard.line("hello from afar")).to_be_visible()
    agent.stop()
    expect(page.get_by_text("The agent far is out of reach")).to_be_visible()
    dashboard.open("agents")
    expect(card).to_contain_text("Out of reach")
    expect(card).to_contain_text("s ago")
