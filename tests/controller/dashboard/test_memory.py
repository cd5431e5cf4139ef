from playwright.sync_api import expect

from support.model_hub import model_hub


def test_facts_and_prompts_are_edited_and_nothing_is_overwritten_unseen(checkout, dashboard):
    checkout.services()
    checkout.run("open", "--print")
    checkout.api("POST", "/memory/facts", {"content": "<b>Mail</b> goes to disk"})
    page = dashboard.open("memory")
    facts = page.locator(".remembered")

    dashboard.button("Add a fact").click()
    page.get_by_label("Fact", exact=True).fill("The api warms its cache")
    page.get_by_label("Confidence").fill("150")
    dashboard.button("Add").click()
    expect(page.get_by_label("Confidence")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Confidence").fill("40")
    dashboard.button("Add").click()
    expect(facts).to_contain_text(["40% sure", "<b>Mail</b>"])
    page.get_by_label("Search the facts").fill("caching")
    expect(facts).to_have_count(1)
    dashboard.button("Edit: The api warms its cache").click()
    page.get_by_label("Fact", exact=True).fill("The api has no cache")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    dashboard.button("Forget: The api has no cache").click()
    dashboard.button("Forget").click()
    expect(page.get_by_text("No fact matches")).to_be_visible()
    page.get_by_label("Search the facts").fill("")
    expect(facts).to_have_count(1)

    file, editor = checkout.data / "persona.private.md", page.get_by_label("Persona prompt")
    card = page.locator(".card").filter(has=editor)
    editor.fill("Mine.")
    file.write_text("Theirs.")
    editor.press("Control+s")
    expect(card.locator(".prompt-conflict")).to_contain_text("Theirs.")
    assert file.read_text() == "Theirs." and not dashboard.serious_findings()
    dashboard.button("Overwrite with mine").click()
    expect(card.locator(".tag")).to_have_text("Edited")
    assert file.read_text() == "Mine."
    dashboard.button("Use the default").click()
    card.get_by_role("button", name="Save").click()
    expect(card.locator(".tag")).to_have_text("Default")
    assert file.read_text() == checkout.api("GET", "/memory/prompts/persona")["default"]

    assert checkout.request("GET", "/memory/prompts/other")[0] == 404
    assert checkout.api("DELETE", "/memory/facts") == {"forgotten": 1}


def test_the_model_is_downloaded_with_a_progress_bar_and_then_finds_by_meaning(checkout, dashboard):
    with model_hub() as hub:
        checkout.env |= hub.env
        checkout.services()
        checkout.run("open", "--print")
        checkout.api("POST", "/memory/facts", {"content": "postgres would not start"})
        page = dashboard.open("memory")
        page.get_by_label("Search the facts").fill("database refused connections")
        expect(page.get_by_text("No fact matches")).to_be_visible()
        assert hub.requests == []
        hub.released.clear()
        dashboard.button("Download the model").click()
        expect(page.get_by_label("Downloading the model")).to_be_visible()
        hub.released.set()
        expect(page.locator(".remembered")).to_contain_text("postgres")
    assert checkout.api("GET", "/recall")["download"]["total"] > 20_000_000
    dashboard.button("Turn off").click()
    expect(page.get_by_text("No fact matches")).to_be_visible()
    page.get_by_role("button", name="Clear the cache").click()
    expect(page.get_by_role("button", name="Clear the cache")).to_be_hidden()
