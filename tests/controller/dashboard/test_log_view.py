import json
import re

from playwright.sync_api import expect

from support.waiting import until

TRACE = [
    "Traceback (most recent call last):",
    '  File "app.py", line 3, in <module>',
    "    divide()",
    "ZeroDivisionError: division by zero",
]


def numbers_in(dashboard):
    found = (re.fullmatch(r"line (\d+)", text) for text in dashboard.messages())
    return [int(match[1]) for match in found if match]


def is_unbroken(numbers):
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def stored(checkout, text):
    until(lambda: checkout.api("GET", f"/logs?limit=1&text={text.replace(' ', '+')}")["lines"])


def test_colours_fields_traces_and_links_are_shown_as_such(checkout, dashboard, talker):
    app = talker("app")
    checkout.services(app)
    checkout.up()
    page = dashboard.open("logs")
    request = {"level": "warn", "msg": "slow", "status": 504, "user": {"id": 2**63 - 1}}
    app.say("\x1b[32mgreen\x1b[0m plain", json.dumps(request), *TRACE, "at http://localhost:1/a.")

    green = dashboard.line("green plain").locator(".message span")
    assert green.evaluate("e => getComputedStyle(e).color !== getComputedStyle(e.parentNode).color")
    expect(dashboard.line("started (pid")).to_have_class(re.compile("stream-system"))
    link = page.get_by_role("link", name="http://localhost:1/a")
    expect(link).to_have_attribute("href", "http://localhost:1/a")

    trace = dashboard.line("Traceback")
    expect(trace).to_contain_text("+3 lines ZeroDivisionError")
    expect(trace).not_to_contain_text("divide()")
    trace.get_by_role("button", name="Details").click()
    expect(trace).to_contain_text("divide()")

    dashboard.open("logs?q=slow+status%3D504")
    expect(page.locator(".log-line")).to_have_count(1)
    slow = dashboard.line("slow status=504")
    expect(slow.locator(".level")).to_have_text("warn")
    slow.get_by_role("button", name="Details").click()
    dashboard.button(f"Only lines with user.id={2**63 - 1}").click()
    expect(page).to_have_url(re.compile("where=user.id%3D922"))
    expect(page.locator(".log-line")).to_have_count(1)


def test_what_services_print_or_are_called_stays_text(checkout, dashboard, talker):
    markup = "<img src=x onerror=window.struck=1>"
    app = talker("app", url="javascript:window.struck=1", description=markup, parserIds=["p"])
    checkout.services(app, {"name": markup, "command": "sleep 600", "dependsOn": ["app"]})
    code = f"(raw) => raw === 'parse me' ? '{markup} parsed' : undefined"
    checkout.state("settings.json", {"logParsers": [{"name": "p", "code": code}]})
    checkout.up()
    page = dashboard.open("logs")
    app.say(
        f"ERROR {markup}",
        json.dumps({"msg": markup, markup: "javascript:window.struck=1"}),
        "\x1b]0;retitled\x07\x1b[2J\x1b]8;;javascript:window.struck=1\x1b\\click\x1b]8;;\x1b\\ me",
        "parse me",
    )

    expect(dashboard.line(f"{markup} parsed")).to_be_visible()
    assert "click me" in dashboard.messages()
    assert f"ERROR {markup}" in dashboard.messages()
    for route in ("logs", "", "services", "parsers", "settings"):
        dashboard.open(route)
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator("img, a[href^='javascript' i]").count() == 0
    assert page.evaluate("window.struck") is None
    assert "retitled" not in page.title()


def test_filters_search_all_history_and_live_in_the_url(checkout, dashboard, talker):
    web, db = talker("web"), talker("db")
    checkout.services(web, db)
    checkout.up()
    web.say("WARNING needle-41 long ago", *(f"line {n}" for n in range(3000)))
    stored(checkout, "line 2999")
    db.say("INFO needle-42 just now")
    page = dashboard.open("logs")
    expect(dashboard.line("needle-42")).to_be_visible()
    expect(dashboard.line("needle-41")).to_have_count(0)

    page.get_by_label("Search the logs").fill("NEEDLE")
    expect(page.locator(".log-line")).to_have_count(2)
    page.get_by_label("Level").select_option("warn")
    expect(page.locator(".log-line")).to_contain_text(["needle-41"])
    expect(page.locator(".log-line")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Search the logs")).to_have_value("NEEDLE")
    expect(page.locator(".log-line")).to_have_count(1)
    with page.expect_download() as download:
        dashboard.button("Download the matching lines").click()
    assert re.fullmatch(
        r"\S+ web \| WARNING needle-41 long ago\n", download.value.path().read_text()
    )

    dashboard.open("logs?regex=1&q=needle-4[12]&split=1")
    expect(page.get_by_role("region", name="Log of web")).to_contain_text("needle-41")
    expect(page.get_by_role("region", name="Log of db")).to_contain_text("needle-42")
    page.get_by_label("Include web").click()
    expect(page.locator(".log-line")).to_have_count(1)
    page.get_by_label("Include db").click()
    expect(page.get_by_text("No service is ticked")).to_be_visible()
    dashboard.open("logs?regex=1&q=(")
    expect(page.get_by_role("alert")).to_contain_text("no regular expression")
    dashboard.open("logs?until=1000000000000")
    expect(page.get_by_text("No line matches")).to_be_visible()


def test_a_link_to_a_line_or_a_time_opens_there(checkout, dashboard, talker):
    app = talker("app")
    checkout.services(app)
    checkout.up()
    app.say(*(f"line {n}" for n in range(2000)))
    stored(checkout, "line 1999")
    dashboard.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = dashboard.open("logs?q=line+1000")

    dashboard.line("line 1000").hover()
    dashboard.button("Copy (c)").click()
    until(lambda: page.evaluate("navigator.clipboard.readText()") == "line 1000")
    dashboard.button("Copy a link (p)").click()
    link = until(lambda: re.match("http.*", page.evaluate("navigator.clipboard.readText()")))[0]
    dashboard.button("See in context (x)").click()
    expect(dashboard.line("line 1001")).to_be_in_viewport()
    expect(page.locator(".log-line.chosen")).to_contain_text("line 1000")
    assert is_unbroken(numbers_in(dashboard))

    page.evaluate("localStorage.clear()")
    page.goto(f"{link}&until=1000000000000&level=error")
    page.reload()
    expect(page.get_by_text("This page needs a fresh link")).to_be_visible()
    page.goto(f"{dashboard.url}/#token={checkout.runtime.controller.holder().token}")
    expect(dashboard.line("line 1001")).to_be_in_viewport()
    expect(page.locator(".log-line.chosen")).to_contain_text("line 1000")

    dashboard.open("logs")
    page.get_by_role("toolbar", name="Lines over time").get_by_role("button").first.click()
    expect(dashboard.line("started (pid")).to_be_in_viewport()
    dashboard.button("Follow").click()
    expect(dashboard.line("line 1999")).to_be_in_viewport()


def test_scrolling_up_pauses_counts_and_loads_older_lines(checkout, dashboard, talker):
    app = talker("app")
    checkout.services(app)
    checkout.up()
    app.say(*(f"line {n}" for n in range(900)))
    stored(checkout, "line 899")
    page = dashboard.open("logs")
    expect(dashboard.line("line 899")).to_be_in_viewport()

    dashboard.line("line 899").hover()
    page.mouse.wheel(0, -1000)
    expect(dashboard.button("Follow")).to_be_visible()
    expect(dashboard.line("line 899")).to_have_count(0)
    app.say(*(f"line {n}" for n in range(900, 907)))
    expect(dashboard.button("7 new lines")).to_be_visible()
    assert max(numbers_in(dashboard)) < 899

    def at_the_start():
        assert is_unbroken(numbers_in(dashboard))
        page.mouse.wheel(0, -3000)
        return page.get_by_text("Start of the log").count()

    until(at_the_start)
    assert page.locator(".log-row").count() < 120
    dashboard.button("7 new lines").click()
    expect(dashboard.line("line 906")).to_be_in_viewport()

    dashboard.button("Pause").click()
    dashboard.button("Follow").click()
    dashboard.button("Clear the view").click()
    expect(page.locator(".log-line")).to_have_count(0)
    app.say("line 907")
    expect(page.locator(".log-line")).to_contain_text(["line 907"])
    dashboard.button("Show earlier lines").click()
    expect(dashboard.line("line 906")).to_be_visible()
    assert is_unbroken(numbers_in(dashboard))


def test_a_flood_leaves_the_page_usable_and_its_gaps_loadable(checkout, dashboard, talker):
    gate = talker("gate")
    flood = "head -n 1 gate.pipe; seq -f 'line %.0f' 2000000; exec sleep 600"
    checkout.services({"name": "flood", "command": flood, "shell": True, "readyAfterMs": 0})
    checkout.up()
    page = dashboard.open("logs")
    expect(dashboard.line("started (pid")).to_be_visible()

    gate.say("go")
    expect(dashboard.line(re.compile(r"line \d")).last).to_be_visible()
    dashboard.button("Use the dark theme").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(dashboard.line("line 2000000")).to_be_in_viewport()
    assert page.locator(".log-row").count() < 120

    def gap_in_sight():
        page.mouse.wheel(0, -600)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 30)))")
        return page.locator(".log-gap").count()

    dashboard.line("line 2000000").hover()
    until(gap_in_sight)
    gap = page.locator(".log-gap").last
    expect(gap).to_contain_text(re.compile(r"[\d,]+ lines of flood skipped"))
    below = "e => e.parentNode.nextSibling.querySelector('.message').textContent"
    gap.scroll_into_view_if_needed()
    after = int(gap.evaluate(below).split()[1])
    gap.get_by_role("button", name="Load the last").click()

    def loaded_in_sight():
        page.mouse.wheel(0, 300 if max(numbers_in(dashboard)) < after else -100)
        return {after - 1, after} <= set(numbers_in(dashboard))

    expect(page.locator(".log-gap button[disabled]")).to_have_count(0)
    until(loaded_in_sight)


def test_a_lost_connection_shows_and_resumes_with_no_gap_or_duplicate(checkout, dashboard, talker):
    app = talker("app")
    checkout.services(app)
    checkout.up()
    page = dashboard.open("logs")
    app.say(*(f"line {n}" for n in range(5)))
    expect(dashboard.line("line 4")).to_be_visible()

    checkout.kill("controller", "agent")
    expect(page.get_by_text("Disconnected since")).to_be_visible()
    expect(page.locator(".pane-head")).to_contain_text("Unknown")
    expect(page).to_have_title(re.compile("^Disconnected"))
    app.say(*(f"line {n}" for n in range(5, 10)))
    checkout.run("status")
    app.say(*(f"line {n}" for n in range(10, 15)))

    expect(dashboard.line("line 14")).to_be_visible()
    expect(page.get_by_text("Disconnected since")).to_have_count(0)
    assert numbers_in(dashboard) == list(range(15))


def test_a_line_is_found_among_many_of_the_same_instant_once_it_can_be_reached(
    checkout, dashboard, talker
):
    talkers = [talker("a"), talker("b")]
    checkout.services(*talkers)
    checkout.up()
    for each in talkers:
        each.say(*(f"{each['name']} says {n}." for n in range(1000)))
    stored(checkout, "a says 999")
    stored(checkout, "b says 999")
    chosen = dashboard.page.locator(".log-line.chosen")
    for text in ("a says 5.", "b says 990.", "a says 990."):
        page = dashboard.open(f"logs?q={text}")
        expect(page.locator(".log-line .message")).to_have_text([text])
        dashboard.line(text).hover()
        if text == "a says 990.":
            checkout.kill("controller", "agent")
            expect(page.get_by_text("Disconnected since")).to_be_visible()
            dashboard.line(text).hover()
            dashboard.button("See in context (x)").click()
            expect(page.get_by_text("The controller does not answer.")).to_be_visible()
            checkout.run("status")
        else:
            dashboard.button("See in context (x)").click()
        expect(chosen).to_contain_text(text)
        expect(chosen).to_be_in_viewport()
