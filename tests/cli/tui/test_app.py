import asyncio
import os
import random
import signal
import time

from runeya.cli.client.connection import Client
from runeya.cli.tui.app import StackApp
from runeya.cli.tui.feed import MOST_LINES, Feed, Search
from runeya.cli.tui.text import safe_text
from runeya.core.paths import DataDir
from support.sample_services import idle, shell

HISTORY = "seq -f 'early %g' 1 1500; echo ERROR needle; seq -f 'late %g' 1 1500; exec sleep 900"


def screen_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def eventually(condition, what=lambda: ""):
    deadline = time.monotonic() + 45
    while not condition():
        assert time.monotonic() < deadline, what()
        await asyncio.sleep(0.03)


async def test_keys_and_the_mouse_control_the_stack_through_a_lost_controller(checkout):
    checkout.services(
        shell("api", HISTORY), shell("worker", 'echo "mode $MODE"; exec sleep 900'), idle("db")
    )
    checkout.state("environments.json", [{"name": "dev"}, {"name": "staging"}])
    checkout.run("env", "set", "MODE=staged", "--env", "staging")
    checkout.up("--env", "dev")
    app = StackApp(Client(DataDir(checkout.data)))

    async def see(*texts):
        await eventually(
            lambda: all(text in screen_of(app) for text in texts),
            lambda: f"{texts} in\n{screen_of(app)}",
        )

    async with app.run_test(size=(80, 24)) as pilot:
        await see("▌api", "1 err", "late 1500")
        await pilot.press("e")
        await see("ERROR needle", "early 1500", "paused")
        await pilot.press("y")
        assert app.clipboard == "ERROR needle"
        await pilot.press("e")
        await see("no earlier error")
        await pilot.press("escape", "slash", *"y 77", "enter")
        await see("/y 77", "early 77 ", "early 779")
        await pilot.press("enter")
        await see("early 780")
        await pilot.press("escape", "l", "l")
        await see("warn and worse", "ERROR needle")
        assert "late" not in screen_of(app)
        await pilot.press("escape", "w")
        await see("Its latest error")
        await pilot.press("x", "escape")  # a dialog keeps keys from the services

        await pilot.click(app.services, offset=(3, 3))
        await see("▌worker", "mode")
        await pilot.press("v", "down", "enter")
        await see("mode staged", "· staging")
        await pilot.press("x")
        await eventually(lambda: app.services.current["status"] == "stopped")
        assert checkout.row("api")["status"] == "running"
        await pilot.press("s")
        await eventually(lambda: app.services.current["ready"])

        controller = checkout.runtime.controller.holder().pid
        os.kill(controller, signal.SIGKILL)
        await see("The controller is away")
        await eventually(lambda: app.services.current["ready"])
        before = app.services.current["pid"]
        await pilot.press("m", "r")
        await eventually(lambda: app.services.current["pid"] not in (before, None))
        await see("all services", f"worker started (pid {app.services.current['pid']})")
        assert "away" not in screen_of(app)

        await asyncio.to_thread(checkout.run, "down")
        await see("The stack is down")
    assert not checkout.runtime.is_live()


async def test_paging_back_through_a_flood_gives_every_line_once_in_a_bounded_window(checkout):
    flood = "until test -e go; do sleep 0.05; done; seq 1 700; exec sleep 900"
    checkout.services(shell("a", flood), shell("b", flood))
    checkout.up()
    address = checkout.runtime.controller.holder()
    feed = Feed(lambda: address, Search())
    following = asyncio.create_task(feed.follow(lambda: None))
    await eventually(lambda: feed.loaded)
    (checkout.root / "go").touch()
    await eventually(lambda: len(feed._stop) == 2 and min(feed._stop.values()) > 701)
    following.cancel()
    await asyncio.gather(following, return_exceptions=True)

    for load, more in ((feed.load_older, "has_older"), (feed.load_newer, "has_newer")):
        seen = set()
        while True:
            held = [(line["service"], line["text"]) for line in feed.lines]
            assert len(held) == len(set(held)) <= MOST_LINES
            seen.update(each for each in held if each[1].isdigit())
            if not getattr(feed, more):
                break
            await load()
        assert seen == {(name, str(number)) for name in "ab" for number in range(1, 701)}


def test_no_control_character_is_ever_drawn():
    pieces = [*"\x1b\x1b[]P;?019mHJ\x07\r\x08\x7f\x9b\t\u202e\ud800é", "\x1b[31m", "9" * 5000]
    chance = random.Random(1)
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=12))
        assert safe_text(text).plain.isprintable(), repr(text)
    assert safe_text("\x1b[31mred\x1b[2J").spans[0].style.color.number == 1
