"""Conversations in the dashboard, with a scripted tool."""

import json
import re

from playwright.sync_api import expect

from support.images import png
from support.sample_services import shell

GIVE_A_FILE = """(box, [kind, name, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name));
  const given = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, given));
}"""
ANSWER = """.

| Service | Errors |
|---|--:|
| `db` | 3 |

1. __Install__ it, *then* see [the docs][1]
   - or [not](javascript:alert(1)) ![x](https://img.invalid/x.png) <img src=x> snake_case_name

[1]: https://docs.invalid/a_(b)

```sh
echo "<b>" && ls
```"""
# Whatever the text, every word of it is shown, and only in elements that load nothing.
RANDOM_MARKDOWN = r"""async () => {
  const main = document.querySelector("script[type=module]").src;
  const { formatted } = await import(new URL("chat/markdown.js", main));
  const { render } = await import(new URL("lib/dom.js", main));
  const bits = ["*", "**", "_", "`", "```\n", "\n", "\n\n", "- ", "1. ", "> ", "  ", "| ", "# ",
    "\n|-|-|\n", "[", "](javascript:x)", "](http://a.invalid)", "!", "<img src=x>", "~~", "\\"];
  let seed = 1;
  const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const texts = Array.from({ length: 500 }, () =>
    Array.from({ length: 30 }, (_, i) => (below(4) ? bits[below(bits.length)] : ` . w${i}w `))
      .join(""));
  texts.push(...bits.map((bit) => `${bit.repeat(1500)} . w0w`));
  const box = document.createElement("div");
  const drawn = [];
  for (const text of texts) drawn.push(await formatted(text));
  return texts.filter((text, at) => {
    render(box, drawn[at]);
    const lost = text.match(/w\d+w/g)?.some((word) => !box.textContent.includes(word));
    return lost || box.querySelector("img, [src], a:not([href^=http])");
  }).map((text) => text.slice(0, 300));
}"""


def choose(dashboard, name):
    dashboard.button("More for this conversation").click()
    dashboard.page.get_by_role("menuitem", name=name).click()


def test_a_failure_is_asked_about_and_the_answer_survives_a_break(checkout, ai, new_dashboard):
    gates = [checkout.root / name for name in ("first", "second")]
    steps = [("use", "status", {}, "db: failed"), ("usage", 50_000, 200_000), ("piece", "One")]
    steps += [("wait_for", gates[0]), ("piece", " two"), ("wait_for", gates[1]), ANSWER]
    ai.on("title of at most", "A missing tool")
    ai.on("Hang on", ("hang",))
    ai.on("Break", ("fail", "Out of quota"), times=2)
    ai.on("What is wrong with db", *steps)
    never_ready = {"healthCheck": {"pattern": "open"}, "restartStrategy": "none"}
    checkout.services(shell("db", "echo no-such-tool; exit 3", **never_ready))
    checkout.up(code=1)
    checkout.api(
        "PATCH", "/notifications/preferences", {"preferences": {"ai_conversation_error": True}}
    )
    dashboard = new_dashboard(permissions=["clipboard-read", "clipboard-write"])
    dashboard.context.add_init_script(
        "window.sockets = []; WebSocket = class extends WebSocket {"
        " constructor(...given) { super(...given); sockets.push(this); } }"
    )
    page = dashboard.open()
    box, answer = page.get_by_label("Message", exact=True), page.locator(".said-assistant")
    status, switch = page.locator(".talk-status"), page.get_by_role("switch", name="Allow changes")

    dashboard.button("Ask the AI about db").click()
    expect(box).to_have_value(re.compile("What is wrong with db"))
    expect(page.locator(".said-context")).to_contain_text("no-such-tool")
    expect(switch).not_to_be_checked()
    assert not ai.calls and not checkout.api("GET", "/conversations")
    box.press("Enter")
    expect(answer).to_have_text("One")
    expect(box).to_have_value("")
    box.fill("Hang on")
    page.evaluate("sockets.forEach((socket) => socket.close())")
    gates[0].touch()
    expect(answer).to_have_text("One two")
    gates[1].touch()
    expect(status).to_have_text("Done")
    expect(page.locator(".said")).to_have_count(4)
    expect(answer.locator("p").first).to_have_text("One two.")
    expect(page.get_by_role("meter")).to_have_text("25% of context")
    expect(answer.get_by_role("cell")).to_have_text(["db", "3"])
    expect(answer.locator("ol ul li")).to_contain_text("<img src=x> snake_case_name")
    expect(answer.locator("strong, em")).to_have_text(["Install", "then"])
    links = answer.locator("a").evaluate_all("all => all.map((link) => link.href)")
    assert links == ["https://docs.invalid/a_(b)", "https://img.invalid/x.png"]
    expect(page.get_by_text("db: failed")).to_be_hidden()
    page.locator(".said-tool summary").click()
    expect(page.get_by_text("db: failed")).to_be_visible()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert dashboard.serious_findings() == []
    dashboard.button("Copy the code").click()
    expect(page.get_by_text("Copied the code.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == 'echo "<b>" && ls'
    assert page.evaluate(RANDOM_MARKDOWN) == []

    switch.check()
    page.reload()
    expect(box).to_have_value("Hang on")
    expect(switch).not_to_be_checked()
    assert not checkout.api("GET", "/conversations")[0]["allowChanges"]
    page.get_by_label("Model").fill("no such model")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no model's name")
    page.get_by_label("Tool").select_option(label="Codex")
    switch.check()
    box.press("Enter")
    call = ai.await_call(2)
    assert call.tool == "codex" and "workspace-write" in " ".join(call.argv)
    dashboard.button("Cancel").click()
    expect(status).to_have_text("Cancelled")

    choose(dashboard, "Have the AI name it")
    rows = page.locator(".chat-row")
    expect(rows).to_contain_text(["A missing tool"])
    with page.expect_download() as download:
        choose(dashboard, "Export")
    assert len([json.loads(line) for line in download.value.path().read_text().splitlines()]) == 5
    choose(dashboard, "Archive")
    expect(rows).to_have_count(0)

    page.keyboard.press("Control+k")
    page.keyboard.type("Break")
    page.get_by_role("option", name="Ask the AI “Break”").click()
    box.press("Enter")
    expect(page.locator(".said-error")).to_contain_text("Out of quota")
    dashboard.button("Run again").click()
    expect(page.locator(".said-error")).to_have_count(2)
    expect(page.locator(".said-user")).to_have_count(1)
    assert ai.calls[-1].stdin == "Break"
    dashboard.open("logs")
    dashboard.line("no-such-tool").first.hover()
    dashboard.button("Ask about this (a)").click()
    expect(page.locator(".said-context")).to_contain_text(re.compile(r"> \d+ .*no-such-tool"))
    page.get_by_role("button", name="Notifications").click()
    page.get_by_role("link", name="The AI failed: Chat").first.click()
    expect(status).to_have_text("Failed")
    choose(dashboard, "Delete")
    dashboard.button("Delete").click()
    expect(rows).to_have_count(0)
    page.get_by_label("Show").select_option("all")
    held = []
    page.route("**/conversations?search=snake_case", lambda route: held.append(route), times=1)
    page.get_by_label("Search the conversations").fill("snake_case")
    expect(page.get_by_text("Searching…")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.get_by_text("Searching…")).to_have_count(0)
    expect(rows).to_contain_text(["A missing tool"])
    expect(rows).to_have_count(1)

    dashboard.open("logs")
    page.get_by_role("button", name="Attach these lines").click()
    chips = page.locator(".attachment")
    expect(chips).to_have_count(1)
    box.evaluate(GIVE_A_FILE, ["paste", "image.png", list(png())])
    box.evaluate(GIVE_A_FILE, ["drop", ".env", list(b"A=1")])
    expect(page.get_by_role("alert")).to_contain_text("never sent")
    expect(chips).to_have_count(2)
    box.press("Enter")
    expect(status).to_have_text("Done")
    assert "no-such-tool" in ai.calls[-1].stdin and "image/png" in ai.calls[-1].stdin
    dashboard.button("image.png").click()
    expect(page.get_by_role("img", name="image.png")).to_have_js_property("naturalWidth", 8)


def test_without_a_tool_it_says_what_to_install_and_a_long_one_draws_its_end(
    checkout, ai, dashboard
):
    ai.on("Go", *(("use", f"step-{n}", {}, "fine") for n in range(200)), "The end.")
    checkout.services()
    checkout.run("open", "--print")
    programs, away = ai.home / "bin", ai.home / "away"
    programs.rename(away)
    page = dashboard.open("chat")
    expect(page.get_by_text("npm install -g @openai/codex")).to_be_visible()
    away.rename(programs)
    dashboard.button("Look again").click()
    page.get_by_label("Message", exact=True).fill("Go")
    dashboard.button("Send").dblclick(delay=100)
    expect(page.get_by_text("The end.")).to_be_in_viewport()
    expect(page.locator(".said")).to_have_count(80)
    dashboard.button("Show 80 earlier messages").click()
    dashboard.button("Show 42 earlier messages").click()
    expect(page.locator(".said")).to_have_count(202)
    dashboard.button("Latest").click()
    expect(page.get_by_text("The end.")).to_be_in_viewport()

    choose(dashboard, "Rename")
    page.get_by_label("Title").fill("Long")
    dashboard.button("Save").click()
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("link", name="All conversations").click()
    expect(page.locator(".chat-title")).to_have_text("Long")
    dashboard.open("chat?id=gone")
    expect(page.get_by_role("alert")).to_contain_text("gone")
