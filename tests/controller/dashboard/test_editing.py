import json
import re

from playwright.sync_api import expect

SECRET = "correct-horse-battery"


def written(checkout, name):
    return json.loads((checkout.data / name).read_text())


def start_empty(checkout, dashboard, route):
    checkout.run("init")
    checkout.run("open", "--print")
    return dashboard.open(route)


def test_a_stack_can_be_described_from_nothing_with_errors_beside_their_field(checkout, dashboard):
    page = start_empty(checkout, dashboard, "")
    expect(page.get_by_text("No services yet")).to_be_visible()
    dashboard.open("services")
    dashboard.button("Add a project").click()
    page.get_by_label("Name").fill("shop")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Added the project 'shop'.")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)

    dashboard.button("Add a service").click()
    page.get_by_label("Name", exact=True).fill("web")
    dashboard.button("Add").click()
    command = page.get_by_label("Command", exact=True)
    expect(command).to_have_accessible_description("command is missing. Add it.")
    command.fill("sleep 600")
    page.get_by_label("Kind").select_option("task")
    page.get_by_label("Schedule").fill("* * * * *")
    page.get_by_label("Kind").select_option("service")
    page.get_by_label("Ports").fill("99999")
    dashboard.button("Add").click()
    expect(page.get_by_label("Ports")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#field-ports-note")).to_contain_text("65535")
    page.get_by_label("Ports").fill("auto, debug=auto")
    page.get_by_text("Health check").click()
    page.get_by_label("Check", exact=True).select_option("log")
    page.get_by_label("Pattern").fill("(")
    page.get_by_text("Health check").click()
    dashboard.button("Add").click()
    expect(page.get_by_label("Pattern")).to_be_focused()
    page.get_by_label("Pattern").fill("ready")
    dashboard.button("Add").click()

    expect(page.get_by_role("heading", name="web")).to_be_visible()
    (service,) = written(checkout, "services.json")
    assert "schedule" not in service
    assert service["ports"] == ["auto", {"name": "debug", "port": "auto"}]
    assert service["healthCheck"] == {"type": "log", "pattern": "ready"}

    dashboard.button("Remove web").click()
    dashboard.button("Remove").click()
    expect(page.get_by_text("No services yet")).to_be_visible()
    assert written(checkout, "services.json") == []


def test_secrets_go_in_and_never_come_back_and_values_show_their_source(checkout, dashboard):
    checkout.services({"name": "web", "command": "sleep 600", "env": {"MODE": "own"}})
    answers = []
    dashboard.page.on("requestfinished", lambda request: answers.append(request))
    page = start_empty(checkout, dashboard, "environments")
    dashboard.button("Add an environment").click()
    page.get_by_label("Name").fill("staging")
    dashboard.button("Add").click()
    dashboard.button("Add a variable").click()
    page.get_by_label("Key").fill("TOKEN")
    page.get_by_label("It is a secret").check()
    page.get_by_label("Secret value").fill(f"{SECRET}\n")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)

    dashboard.button("Replace TOKEN").click()
    expect(page.get_by_label("Secret value")).to_have_value("")
    dashboard.button("Cancel").click()
    dashboard.button("Add a variable").click()
    page.get_by_label("Key").fill("TOKEN")
    dashboard.button("Save").click()
    expect(page.locator("#field-key-note")).to_contain_text("already set")
    dashboard.button("Cancel").click()

    checkout.api("PUT", "/variables/FETCHED", {"value": "echo one", "command": True})
    dashboard.button("Edit FETCHED").click()
    expect(page.get_by_label("Command that prints it")).to_have_value("echo one")
    page.get_by_label("Command that prints it").fill("echo two")
    dashboard.button("Save").click()
    expect(page.get_by_role("row", name="FETCHED")).to_contain_text("printed by echo two")

    dashboard.open("services")
    variables = page.get_by_role("table", name="Variables", exact=True)
    expect(variables.get_by_role("row", name="TOKEN")).to_contain_text("staging")
    expect(variables.get_by_role("row", name="MODE")).to_contain_text("own")
    assert checkout.run("exec", "web", "--", "printenv", "TOKEN").stdout == f"{SECRET}\n"
    assert SECRET not in page.content() + (checkout.data / "environments.json").read_text()
    bodies = [each.response().text() for each in answers if "/api/" in each.url]
    assert any("TOKEN" in body for body in bodies)
    assert not any(SECRET in body for body in bodies)


def test_edits_merge_and_only_a_real_clash_is_a_conflict(checkout, dashboard):
    web = {"name": "web", "command": "sleep 1", "myOwnKey": True, "kind": "task", "inputs": ["a"]}
    web |= {"stopTimeoutMs": "10s", "replicas": "max"}
    checkout.services(web)
    page = start_empty(checkout, dashboard, "services")
    dialog = page.get_by_role("dialog")
    dashboard.button("Edit").click()
    page.get_by_label("Only when these files have changed").fill("a\n*.{b,c}")
    page.get_by_text("Variables and logs").click()
    page.get_by_label("Its own variables").fill(f"MY_TOKEN={SECRET}")
    page.get_by_label("Keep them readable").check()
    checkout.services(web | {"command": "sleep 2", "env": {"THEIRS": "1"}})
    dashboard.button("Save").click()
    expect(dialog).to_have_count(0)
    web |= {"command": "sleep 2", "env": {"THEIRS": "1", "MY_TOKEN": SECRET}}
    web |= {"inputs": ["a", "*.{b,c}"]}
    assert written(checkout, "services.json") == [web]

    dashboard.button("Edit").click()
    page.get_by_label("Description").fill("mine")
    checkout.state("services.json", "[{")
    dashboard.button("Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("services.json, line 1")
    checkout.services()
    dashboard.button("Save").click()
    expect(dialog).to_contain_text("web has been removed")
    checkout.services(web | {"description": "theirs", "command": "sleep 3"})
    dashboard.button("Save").click()
    expect(dialog).to_contain_text("Description is now theirs")
    dashboard.button("Save mine on top").click()
    expect(dialog).to_have_count(0)
    assert written(checkout, "services.json") == [
        web | {"command": "sleep 3", "description": "mine"}
    ]


def test_a_command_of_several_lines_keeps_them_and_what_is_inherited_says_so(checkout, dashboard):
    defaults = {"env": ["DEBUG=1"], "envFiles": "a.env"}
    checkout.state("projects.json", [{"name": "shop", "defaults": defaults}])
    checkout.services({"name": "web", "command": "i=0\necho $i", "shell": True})
    page = start_empty(checkout, dashboard, "services")
    dashboard.button("Edit").click()
    page.get_by_label("Command", exact=True).focus()
    page.keyboard.press("Control+End")
    page.keyboard.type("!")
    page.get_by_text("Restarting and stopping").click()
    page.get_by_label("Restart when these files change").fill("src/**/*.{js,ts}\n!src/gen/**")
    page.get_by_text("Variables and logs").click()
    for label, inherited in [("Its own variables", "DEBUG=1"), ("Env files", "a.env")]:
        (field := page.get_by_label(label)).fill("A=b")
        dashboard.button("Save").click()
        expect(field).to_have_accessible_description(re.compile("defaults in projects.json"))
        field.fill(inherited)
    dashboard.button("Save").click()
    expect(page.get_by_text("Changed the service 'web'.")).to_be_visible()
    (saved,) = written(checkout, "services.json")
    assert (saved["command"], saved["watch"]) == (
        "i=0\necho $i!",
        ["src/**/*.{js,ts}", "!src/gen/**"],
    )
    answer = checkout.api("PATCH", "/services/web", {"env.DEBUG": None, "cwd": None})
    assert [each.split()[0] for each in answer["warnings"]] == ["env.DEBUG"]


def test_a_parser_is_previewed_on_real_lines_and_applies_when_saved(checkout, dashboard, talker):
    app = talker("app")
    checkout.services(app)
    checkout.up()
    app.say("!! out of tea", "noise")
    page = dashboard.open("logs")
    expect(dashboard.line("noise")).to_be_visible()
    dashboard.open("parsers")
    page.get_by_role("link", name="Write a parser").click()

    code = page.get_by_label("Code")
    code.fill("(line) => {\n  return line line\n}")
    expect(page.locator("#code-note")).to_contain_text("Line 2")
    code.fill(
        "(l) => { l.hide = l.msg == 'noise'; l.msg = l.msg.slice(3); l.level = 'warn'; return l }"
    )
    preview = page.get_by_role("region", name="Lines before and after")
    expect(preview.locator("ins")).to_have_text(["out of tea"])
    expect(preview.locator(".level")).to_have_text(["hidden", "warn"])

    page.get_by_label("Name").fill("bangs")
    page.get_by_role("group", name="Used by").get_by_label("app").check()
    dashboard.button("Save").click()
    expect(page.get_by_role("heading", name="bangs")).to_be_visible()
    code.fill(typed := f"{code.input_value()} // kept")
    checkout.api("DELETE", "/parsers/bangs")
    expect(page.get_by_text("has been removed from settings.json")).to_be_visible()
    expect(code).to_have_value(typed)
    dashboard.button("Save").click()
    expect(dashboard.button("Save")).to_be_disabled()
    app.say("!! out of milk")
    dashboard.open("logs?level=warn")
    expect(page.locator(".log-line .message")).to_have_text(["out of milk"])


def test_preferences_channels_and_retention_are_saved(checkout, dashboard):
    page = start_empty(checkout, dashboard, "settings")
    with page.expect_response("**/notifications/preferences"):
        page.get_by_role("switch", name="Error lines").click()
    assert written(checkout, "settings.json")["notifications"]["service_error_log"] is False

    dashboard.button("Add a channel").click()
    page.get_by_label("Kind").select_option("webhook")
    page.get_by_label("Webhook URL").fill("not a url")
    dashboard.button("Add").click()
    expect(page.get_by_label("Webhook URL")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Webhook URL").fill(f"http://127.0.0.1:1/{SECRET}")
    dashboard.button("Add").click()
    expect(page.get_by_role("table", name="Channels")).to_contain_text("webhook")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert SECRET not in page.content() + (checkout.data / "local.private.json").read_text()

    dashboard.button("Edit retention").click()
    page.get_by_label("Days of logs").fill("a week")
    dashboard.button("Save").click()
    expect(page.get_by_label("Days of logs")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Days of logs").fill("7")
    page.get_by_label("Days of backups").fill("90")
    dashboard.button("Save").click()
    expect(page.get_by_text("its log, for 7 days")).to_be_visible()
    assert written(checkout, "settings.json")["retention"] == {"logDays": 7, "backupDays": 90}
