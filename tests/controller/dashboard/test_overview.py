import os
import re
import signal

from playwright.sync_api import expect

from support.programs import PYTHON, free_port


def sleeper(name, **fields):
    return {"name": name, "command": "sleep 600", "readyAfterMs": 0, **fields}


def test_a_row_tells_the_truth_about_its_service(checkout, dashboard, talker):
    port, api = free_port(), talker("api", dependsOn=["web"])
    (checkout.root / ".git").mkdir()
    (checkout.root / ".git" / "HEAD").write_text("ref: refs/heads/feature/cart\n")
    server = f"{PYTHON} -S -m http.server {port} --bind 127.0.0.1"
    url = "http://localhost:{{port}}"
    checkout.services({"name": "web", "command": server, "ports": [port], "url": url}, api)
    checkout.up()
    page = dashboard.open()

    web = dashboard.row("web")
    for fact in ("Running", "healthy", "accepts connections", "local", "feature/cart", "MiB"):
        expect(web).to_contain_text(fact)
    expect(web.get_by_role("link", name=f":{port}")).to_have_attribute(
        "href", f"http://localhost:{port}"
    )
    expect(web.locator(".cell-memory .sparkline .stroke")).to_have_count(1)
    expect(page.locator(".graph .edge-met")).to_have_count(1)
    expect(page).to_have_title("2 running · checkout · Runeya")
    healthy_icon = page.locator("link[rel=icon]").get_attribute("href")

    os.kill(checkout.row("api")["pid"], signal.SIGKILL)
    expect(dashboard.row("api")).to_contain_text("1 restart")

    api.say("INFO no error here", "ERROR the disk is on fire")
    page.get_by_role("link", name="1 error of api").click()
    expect(dashboard.line("the disk is on fire")).to_be_visible()
    expect(dashboard.line("no error here")).to_have_count(0)

    checkout.services({"name": "web", "command": "no-such-program"}, api)
    checkout.up(code=1)
    dashboard.open()
    expect(web).to_contain_text(re.compile("Failed.*command not found"))
    expect(page.locator(".graph .edge-broken")).to_have_count(1)
    expect(page).to_have_title(re.compile("^1 failing"))
    assert page.locator("link[rel=icon]").get_attribute("href") != healthy_icon

    dashboard.button("Service").click()
    expect(page.locator("tr[data-service] .service-name")).to_have_text(["api", "web"])
    page.get_by_label("Filter the services").fill("fail")
    expect(page.locator("tr[data-service] .service-name")).to_have_text(["web"])
    dashboard.open("settings")
    dashboard.button("1 failing").click()
    expect(page.get_by_role("dialog")).to_contain_text("no-such-program")


def test_one_service_a_group_or_all_can_be_stopped_and_started(checkout, dashboard):
    checkout.services(sleeper("a", groups=["pair"]), sleeper("b", groups=["pair"]), sleeper("c"))
    checkout.up()
    dashboard.open()
    first = checkout.row("c")["pid"]

    dashboard.button("Stop pair").click()
    expect(dashboard.row("a")).to_contain_text("Stopped")
    expect(dashboard.row("b")).to_contain_text("Stopped")
    assert checkout.row("c")["pid"] == first

    dashboard.button("Start a").click()
    expect(dashboard.row("a")).to_contain_text("Running")
    dashboard.button("Restart c").click()
    checkout.until_row("c", lambda row: row["pid"] != first, status="running")
    assert checkout.row("b")["status"] == "stopped"

    dashboard.button("Stop all").click()
    dashboard.button("Stop").click()
    expect(dashboard.page).to_have_title(re.compile("^Stopped"))
    dashboard.button("Start all").click()
    expect(dashboard.page).to_have_title(re.compile("^3 running"))


def test_changes_environments_and_shortcuts_apply_from_the_page(checkout, dashboard):
    greet = {"id": "hi", "label": "Greet", "command": "sh -c 'echo $PLACE $TOKEN; exit 3'"}
    services = [sleeper("app", shortcuts=[greet]), sleeper("old"), sleeper("resting")]
    checkout.services(*services)
    places = [{"name": name, "variables": {"PLACE": name}} for name in ("home", "away")]
    checkout.state("environments.json", places)
    checkout.run("secret", "set", "app", "TOKEN", stdin="hunter2-hunter2")
    checkout.up("app", "old")
    page = dashboard.open()

    page.get_by_label("Environment", exact=True).select_option("away")
    expect(page.get_by_text("away is active. Restarting 2 services.")).to_be_visible()
    dashboard.button("More for app").click()
    page.get_by_role("menuitem", name="app: Greet").click()
    expect(page.get_by_role("dialog")).to_contain_text("Exited with code 3")
    expect(page.get_by_role("dialog")).to_contain_text("away ********")
    page.keyboard.press("Escape")
    assert "away ********" in checkout.run("logs", "app").stdout

    before = checkout.until_row("app", status="running")["pid"]
    checkout.api("PATCH", "/services/app", {"command": "sleep 601"})
    checkout.api("DELETE", "/services/old")
    expect(page.get_by_text("outdated", exact=True)).to_have_count(2)
    dashboard.button("Apply changes").click()
    checkout.until_row("app", lambda row: row["pid"] != before, status="running", outdated=False)
    expect(page.get_by_text("outdated", exact=True)).to_have_count(0)
    assert {row["label"] for row in checkout.api("GET", "/services") if row["pid"]} == {"app"}

    checkout.state("services.json", "[{")
    expect(page.get_by_role("alert")).to_contain_text("services.json")
    expect(dashboard.row("app")).to_contain_text("Running")


def test_the_keyboard_reaches_pages_and_actions(checkout, dashboard):
    checkout.services(sleeper("worker"), sleeper("web"))
    checkout.up()
    page = dashboard.open()

    page.keyboard.press("Control+k")
    page.keyboard.type("stop work")
    page.keyboard.press("Enter")
    expect(dashboard.row("worker")).to_contain_text("Stopped")
    assert checkout.row("web")["status"] == "running"

    page.keyboard.press("Control+k")
    page.keyboard.type("start web")
    expect(page.get_by_role("option", selected=True)).to_have_text("Start web")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.keyboard.type("ge")
    expect(page.get_by_role("heading", name="Environments")).to_be_visible()
    expect(page.get_by_text("No environments yet")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("started")
    expect(page).to_have_url(re.compile(r"#/logs\?q=started$"))
    expect(page.locator(".log-line mark")).to_have_count(2)

    page.get_by_role("region", name="Log of several services").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("x")
    expect(page).to_have_url(re.compile(r"#/logs\?line="))
    expect(dashboard.line("stopped")).to_be_visible()
    expect(page.locator(".log-line.chosen")).to_contain_text("started")
    expect(page.get_by_role("region", name="Log of several services")).to_be_focused()


def test_a_crash_is_told_with_its_exception_unless_it_is_muted(checkout, dashboard, talker):
    once = {"restartStrategy": "none"}
    loud = talker("loud", **once)
    loud["command"] = f"{PYTHON} -S -c \"open('loud.pipe').readline(); 1 / 0\""
    checkout.services(loud, sleeper("quiet", **once))
    checkout.up()
    dashboard.context.grant_permissions(["notifications"])
    dashboard.context.add_init_script(
        """window.announced = [];
        document.hasFocus = () => false;
        window.Notification = new Proxy(Notification, {
          construct: (real, words) => (announced.push(words[0]), new real(...words)),
        });"""
    )
    page = dashboard.open("settings")
    page.get_by_role("switch", name="Browser notifications").click()
    expect(page.get_by_role("switch", name="Browser notifications")).to_be_checked()
    with page.expect_response("**/notifications/muted/*"):
        page.get_by_role("group", name="Muted services").get_by_label("quiet").click()

    os.kill(checkout.row("quiet")["pid"], signal.SIGKILL)
    checkout.until_row("quiet", status="failed")
    loud.say("go")
    checkout.until_row("loud", status="failed")
    page.get_by_role("button", name=re.compile("^Notifications, . unread")).click()
    entry = page.get_by_role("dialog").get_by_role("listitem").filter(has_text="loud failed")
    expect(entry).to_contain_text("ZeroDivisionError")
    assert all("loud" in title for title in page.evaluate("announced"))
    assert "loud failed" in page.evaluate("announced")

    entry.click()
    expect(page.locator(".log-line.chosen")).to_contain_text("ZeroDivisionError")
    page.reload()
    expect(dashboard.button("Notifications")).to_be_visible()


def test_the_switch_opens_another_checkouts_dashboard(checkout, new_checkout, dashboard):
    other = new_checkout("other")
    for each in (checkout, other):
        each.services(sleeper(f"in-{each.root.name}"))
        each.run("open", "--print")
    page = dashboard.open()
    dashboard.button("Switch checkout").click()
    page.get_by_role("menuitem", name=str(other.root)).click()
    expect(dashboard.row("in-other")).to_be_visible()
