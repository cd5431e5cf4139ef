from playwright.sync_api import expect


def test_a_line_typed_under_a_log_reaches_the_service(checkout, dashboard):
    checkout.services({"name": "app", "command": "sed -u 's/^/got /'", "readyAfterMs": 0})
    checkout.up()
    field = dashboard.open("logs?service=app").get_by_role("textbox", name="Input for app")
    field.fill("hello")
    field.press("Enter")
    expect(dashboard.line("got hello")).to_have_count(1)
    expect(field).to_have_value("")
    field.press("ArrowUp")
    expect(field).to_have_value("hello")
    dashboard.button("Send").click()
    expect(dashboard.line("got hello")).to_have_count(2)
    assert not dashboard.serious_findings()

    checkout.api("POST", "/stop", {})
    expect(field).to_have_attribute("placeholder", "app is not running")
    expect(dashboard.button("Send")).to_be_disabled()
