from playwright.sync_api import expect

from support.sample_services import idle, shell


def test_the_panel_traces_a_wait_to_its_root_and_follows_the_fixing(checkout, dashboard):
    script = "test -e fixed || no-such-tool || exit; echo open; exec sleep 900"
    db = shell("db", script, healthCheck={"pattern": "open"}, restartStrategy="none")
    checkout.services(db, idle("web", "db"))
    checkout.up(code=1)
    page = dashboard.open()

    dashboard.button("Why? Diagnose web").click()
    panel = page.get_by_role("dialog", name="Diagnosis of web")
    expect(panel.get_by_role("status")).to_have_text("web is waiting because db has failed.")
    expect(panel.locator("mark")).to_contain_text("no-such-tool")
    expect(panel).to_contain_text("127")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert dashboard.serious_findings() == []
    page.set_viewport_size({"width": 375, "height": 700})
    assert panel.locator(".why").evaluate("body => body.scrollWidth <= body.clientWidth")

    (checkout.root / "fixed").touch()
    panel.get_by_role("button", name="Start db").click()
    expect(panel.get_by_role("status")).to_contain_text("web is running")
    page.keyboard.press("Escape")
    expect(dashboard.button("Why? Diagnose web")).to_have_count(0)

    page.keyboard.press("Control+k")
    page.keyboard.type("why db")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Diagnosis of db")).to_contain_text("db is healthy")
