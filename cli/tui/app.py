"""The screen, its keys, and the connection that keeps it current."""

import asyncio
import gc
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from ...core.errors import RuneyaError, Unreachable
from ...core.logs.levels import Level
from ...core.process.daemon import python_command
from ...core.process.runtime import Address
from ...core.protocol.operations import StartRequest, StopRequest
from ..client.connection import Client, NotRunning
from ..client.diagnosis import diagnose
from ..client.websocket import converse
from ..commands.open_dashboard import has_a_browser
from ..interactive.interrupts import catching, run_on_terminal
from ..views.diagnosis import describe
from .dialogs import ChoiceDialog, TextDialog
from .feed import Line
from .log_pane import LogPane
from .service_list import Row, ServiceList, address_of
from .text import safe_line, safe_text

_LEVELS = (None, Level.INFO, Level.WARN, Level.ERROR)
_SILENCE_SECONDS = 10
_RETRY_SECONDS = 0.5
_MESSAGE_SECONDS = 8
_AWAY = "The controller is away. Services run on, and this resumes by itself."
_DOWN = "The stack is down. u starts it."

# Each key, its action, how the help writes it, and what it does.
_KEYS = (
    ("s", "start", "s", "Start the service, and what it needs"),
    ("x", "stop", "x", "Stop it; again while it stops, kill it"),
    ("r", "restart", "r", "Restart it"),
    ("u", "up", "u", "Start the stack, and apply changed files"),
    ("w", "why", "w", "Why it fails or waits, or its latest error"),
    ("a", "attach", "a", "Attach, as for a debugger; Ctrl-] returns"),
    ("o", "open", "o", "Open its address"),
    ("c", "shortcuts", "c", "Run one of its shortcuts"),
    ("v", "environments", "v", "Switch the environment"),
    ("m", "merge", "m", "Merge all logs, or show one"),
    ("slash", "search", "/", "Search all stored history"),
    ("l", "level", "l", "Level: all, info, warn, error"),
    ("e", "error(True)", "e E", "Next error: older, newer"),
    ("y", "copy", "y", "Copy the selected line, or the last"),
    ("enter", "expand", "Enter", "Show a match in context, or a line in full"),
    ("tab,left,right", "switch", "Tab", "Have ↑ ↓ or k j move in the list or the log"),
    ("pageup", "page(-1)", "PgUp PgDn", "Scroll the log; g and G go to its ends"),
    ("escape", "reset", "Esc", "Clear the filters, and follow"),
    ("z", "zoom", "z", "Hide or show the list"),
    ("q,ctrl+c", "quit", "q", "Quit. It stops nothing."),
    ("up,k", "move(-1)", "", ""),
    ("down,j", "move(1)", "", ""),
    ("E", "error(False)", "", ""),
    ("pagedown", "page(1)", "", ""),
    ("home,g", "oldest", "", ""),
    ("end,G", "follow", "", ""),
    ("question_mark", "help", "", ""),
)
_HINTS = "s start,x stop,r restart,/ search,w why,a attach,m merge,? help,q quit"


class StackApp(App[None]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = "ServiceList, .dialog"
    # With priority, keys act in the order typed. A widget's own bindings would lag behind these.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, priority=True) for key, action, _, _ in _KEYS
    ]

    def __init__(self, client: Client) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # the terminal's own colours, so it suits a light one too
        self.services = ServiceList()
        self.pane = LogPane(self._controller_address)
        self.overview: dict[str, Any] = {}
        self.merged = False
        self._client = client
        self._address: Address | None = None
        self._banner = Static(id="banner")
        self._details = Static(id="details")
        self._message = Static(id="message")
        self._search = Input(placeholder="Search all history, then Enter", compact=True)
        self._search.cursor_blink = False

    def run_until_quit(self) -> int:
        """Run, and leave the terminal as it was on a signal too."""

        async def run() -> None:
            loop = asyncio.get_running_loop()
            with catching(lambda _: loop.call_soon_threadsafe(self.exit)):
                await self.run_async()

        for name in ("COLUMNS", "LINES"):  # Textual would trust them over the window's size
            os.environ.pop(name, None)
        gc.freeze()  # or a full collection would walk all that is imported, and delay a key
        asyncio.run(run())
        return self.return_code or 0

    def compose(self) -> ComposeResult:
        yield self._banner
        with Horizontal():
            yield self.services
            with Vertical():
                yield self._details
                yield self.pane
        yield self._message
        yield self._search
        actions = {label: action for _, action, label, _ in _KEYS} | {"?": "help"}
        hints = (hint.split() for hint in _HINTS.split(","))
        links = (f"[@click=app.{actions[key]}][b]{key}[/b] {word}[/]" for key, word in hints)
        yield Static("  ".join(links), id="hints")

    def on_mount(self) -> None:
        self._expiry = self.set_interval(
            _MESSAGE_SECONDS, lambda: self.show_message(""), pause=True
        )
        self._watch_stack()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave the keys to a dialog or to the search field while one is open."""
        return action == "reset" or not (len(self.screen_stack) > 1 or self._search.display)

    def show_message(self, text: str) -> None:
        self._message.update(safe_text(text))
        self._message.display = bool(text)
        self._expiry.reset() if text else self._expiry.pause()

    # The stack's state

    def _controller_address(self) -> Address:
        if not self._address:
            raise Unreachable("The controller is away.")
        return self._address

    @work(exclusive=True, group="stack")
    async def _watch_stack(self) -> None:
        while True:
            client = Client(self._client.data)  # it revives a controller, and starts no stack
            try:
                await asyncio.to_thread(client.get, "/info")
                self._address = await asyncio.to_thread(client.address)
                await self._take_updates(self._address)
            except NotRunning:
                self._show_absence(_DOWN, "stopped", "the stack is down")
            except (RuneyaError, OSError) as error:
                known = isinstance(error, Unreachable | TimeoutError)
                banner = _AWAY if known else f"{_AWAY} {error}"
                self._show_absence(banner, "unknown", "the controller is away")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _take_updates(self, address: Address) -> None:
        rows: dict[str, Row] = {}
        async with converse(address, "/live") as channel:
            await channel.send({})
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    update = await channel.receive()
                rows |= {row["id"]: row for row in update["services"]}
                if update["order"] is not None:
                    rows = {key: rows[key] for key in update["order"]}
                if update["stack"]:
                    self._show_overview(update["stack"])
                self._show_rows(list(rows.values()))

    def _show_overview(self, overview: dict[str, Any]) -> None:
        self.overview, problem = overview, overview["problem"]
        title = " · ".join(filter(None, (overview["name"], overview["environment"])))
        self.services.border_title = safe_line(title)
        self._show_banner(f"The last valid state is in use. {problem}" if problem else "")

    def _show_absence(self, banner: str, status: str, reason: str) -> None:
        self._address = None
        self._show_banner(banner)
        stale = {"status": status, "reason": reason, "memory": None, "outdated": False}
        self._show_rows([row | stale for row in self.services.rows])

    def _show_banner(self, text: str) -> None:
        self._banner.update(safe_line(text))
        self._banner.display = bool(text)

    def _show_rows(self, rows: list[Row]) -> None:
        labels = {row["id"]: row["label"] for row in rows}
        changed, self.pane.labels = labels != self.pane.labels, labels
        self.services.show(rows)
        self._show_selection(reload=changed and self.merged)

    def _show_selection(self, reload: bool = False) -> None:
        details = Text('There are no services yet. Add one: runeya service add web "npm start"')
        if row := self.services.current:
            agent = "" if row["agent"] == "local" else f"on {row['agent']}"
            restarts = f"restarts: {row['restarts']}" if row["restarts"] else ""
            parts = filter(None, (row["reason"], address_of(row), agent, restarts))
            details = safe_line(row["label"], "bold")
            details = Text.assemble(details, " ", safe_line(" · ".join(parts)))
        if details != self._details.content:
            self._details.update(details)
        search, wanted = self.pane.feed.search, row["id"] if row and not self.merged else None
        if reload or wanted != search.service:
            self.pane.follow(replace(search, service=wanted))

    def on_option_list_option_highlighted(self) -> None:
        self._show_selection()

    def on_log_pane_notice(self, notice: LogPane.Notice) -> None:
        self.show_message(notice.text)

    # Acting on services

    @work
    async def _request(self, path: str, request: StartRequest | StopRequest, done: str) -> None:
        client = Client(self._client.data, may_start=isinstance(request, StartRequest))
        try:
            outcome = await asyncio.to_thread(client.post, path, request.to_json())
            self.show_message("\n".join(filter(None, (done, *outcome["warnings"]))))
        except (RuneyaError, OSError) as error:
            self.show_message(str(error))

    def _start(
        self, path: str, *names: str, environment: str | None = None, done: str = ""
    ) -> None:
        self._request(path, StartRequest(names, environment, dict(os.environ), wait=False), done)

    def action_start(self) -> None:
        if row := self.services.current:
            self._start("/start", row["id"])

    def action_restart(self) -> None:
        if row := self.services.current:
            self._start("/restart", row["id"])

    def action_up(self) -> None:
        self._start("/up")

    def action_stop(self) -> None:
        if row := self.services.current:
            kill = row["status"] == "stopping"
            self._request("/stop", StopRequest((row["id"],), kill, wait=False), "")

    def action_why(self) -> None:
        if row := self.services.current:
            self.push_screen(dialog := TextDialog(f"why {row['label']}", Text("Looking…")))
            self._explain(row["id"], dialog)

    @work
    async def _explain(self, service: str, dialog: TextDialog) -> None:
        try:
            text = describe(await asyncio.to_thread(diagnose, Client(self._client.data), service))
        except (RuneyaError, OSError) as error:
            text = str(error)
        dialog.body.update(safe_text(text))

    def action_open(self) -> None:
        if not (row := self.services.current):
            return
        if not (address := address_of(row)):
            self.show_message(f"{row['label']} has no address.")
        elif address.startswith(("http://", "https://")) and has_a_browser():
            self._open_in_browser(address)
        else:
            self.copy_to_clipboard(address)
            self.show_message(f"Copied {address}, since no browser can open it from here.")

    @work
    async def _open_in_browser(self, address: str) -> None:
        """Open it from a child, so that what the browser prints can't land on our screen."""
        self.show_message(f"Opening {address}")
        quiet = subprocess.DEVNULL
        argv = [*python_command("webbrowser"), address]
        child = subprocess.Popen(
            argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        try:
            while child.poll() is None:
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            child.returncode = 0  # a browser may outlive us

    def action_environments(self) -> None:
        names, active = self.overview.get("environments", []), self.overview.get("environment")
        if not names:
            return self.show_message("There are no environments. Add one: runeya env create NAME")

        def use(index: int) -> None:
            done = f"'{names[index]}' is active. Services whose values differ there restart."
            self._start("/use-environment", environment=names[index], done=done)

        labels = [f"{name} (active)" if name == active else name for name in names]
        return self._choose(
            "Environment", labels, use, names.index(active) if active in names else 0
        )

    def action_shortcuts(self) -> None:
        if not (row := self.services.current):
            return None
        if not (known := self.overview["services"][row["serviceId"]]["shortcuts"]):
            return self.show_message(f'{row["label"]} has no "shortcuts".')

        def run(index: int) -> None:
            self._run_in_terminal("shortcut", "--", row["id"], known[index]["id"], pause=True)

        return self._choose(f"Run in {row['label']}", [each["label"] for each in known], run)

    def action_attach(self) -> None:
        if (row := self.services.current) and row["status"] == "running":
            self._run_in_terminal("attach", "--", row["label"], pause=False)
        elif row:
            self.show_message(f"{row['label']} is not running. s starts it.")

    def _choose(
        self, heading: str, labels: list[str], act: Callable[[int], None], selected: int = 0
    ) -> None:
        dialog = ChoiceDialog(heading, labels, selected)
        self.push_screen(dialog, lambda index: None if index is None else act(index))

    def _run_in_terminal(self, *arguments: str, pause: bool) -> None:
        """Lend the terminal to another `runeya` command. Ctrl-C is then meant for that one."""
        argv = [*python_command("runeya.cli"), *arguments]
        signals: list[int] = []

        def interrupt(number: int) -> None:
            signals.append(number)
            raise EOFError

        with self.suspend(), suppress(OSError):  # the terminal may be gone
            print(flush=True)
            if code := run_on_terminal(argv, signals.append):
                print(f"It ended with code {code}.")
            if (pause or code) and not signals:
                with suppress(EOFError, OSError), catching(interrupt):
                    input("Press Enter to return. ")
        if set(signals) - {signal.SIGINT}:
            self.exit()
        self._watch_stack()  # the old connection has gone unanswered meanwhile

    # The log

    def action_merge(self) -> None:
        self.merged = not self.merged
        self._show_selection()

    def action_search(self) -> None:
        self._search.value, self._search.display = self.pane.feed.search.text, True
        self.screen.set_focus(self._search)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.screen.set_focus(self.pane if event.value else self.services)
        self._search.display = False
        self.pane.follow(replace(self.pane.feed.search, text=event.value))

    def action_level(self) -> None:
        search = self.pane.feed.search
        level = _LEVELS[(_LEVELS.index(search.level) + 1) % len(_LEVELS)]
        self.pane.follow(replace(search, level=level))

    def action_reset(self) -> None:
        if len(self.screen_stack) > 1:
            self.pop_screen()
            return
        if not self._search.display:
            self.pane.follow(replace(self.pane.feed.search, text="", level=None))
        self.screen.set_focus(self.services if self.services.display else self.pane)
        self._search.display = False
        self.show_message("")

    def action_error(self, backwards: bool) -> None:
        self.show_message("")
        self.screen.set_focus(self.pane)
        self.pane.go_to_error(backwards)

    def action_page(self, direction: int) -> None:
        self.pane.turn_page(direction)

    def action_oldest(self) -> None:
        self.pane.go_to_start()

    def action_follow(self) -> None:
        self.pane.follow()

    def action_copy(self) -> None:
        if line := self._line():
            self.copy_to_clipboard(safe_text(line["text"]).plain)
            self.show_message("Copied the line.")

    def action_expand(self) -> None:
        search = self.pane.feed.search
        if not (self.screen.focused is self.pane and (line := self._line())):
            self.screen.set_focus(self.pane)
        elif search.text or search.level:
            self.pane.show_in_context(line)
        else:
            self.push_screen(TextDialog(line["service"], safe_text(line.get("ansi", line["text"]))))

    def _line(self) -> Line | None:
        return self.pane.selected or next(reversed(self.pane.feed.lines), None)

    def action_move(self, step: int) -> None:
        if self.screen.focused is self.pane:
            self.pane.move(step)
        elif (at := self.services.highlighted) is not None:
            self.services.highlighted = max(0, at + step)
            self._show_selection()

    def action_switch(self) -> None:
        to_list = self.screen.focused is self.pane and self.services.display
        self.screen.set_focus(self.services if to_list else self.pane)

    def action_zoom(self) -> None:
        self.services.display = not self.services.display
        self.screen.set_focus(self.services if self.services.display else self.pane)

    def action_help(self) -> None:
        rows = (Text.assemble((f"{key:11}", "bold"), text) for _, _, key, text in _KEYS if key)
        self.push_screen(TextDialog("Keys", Text("\n").join(rows)))
