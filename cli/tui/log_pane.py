"""The log on the right. Only the rows in view are ever laid out."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ...core.errors import RuneyaError
from ...core.process.runtime import Address
from .feed import Feed, Line, Search
from .text import safe_line, safe_text

_LEVEL_STYLES = {"warn": "yellow", "error": "red", "fatal": "bold red"}
_NAME_STYLES = ("cyan", "magenta", "green", "blue")
_MOST_ROWS = 8  # of one line; Enter shows the whole of it
_WIDEST_NAME = 14
_NARROWEST_WITH_TIME = 60
_MARGIN = 60  # lines from the window's edge at which the next page is loaded


class LogPane(Widget, can_focus=True):
    """Follows the end while no line is selected, and holds still while one is."""

    class Notice(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, address: Callable[[], Address]) -> None:
        super().__init__()
        self.feed = Feed(address, Search())
        self.selected: Line | None = None
        self.labels: dict[str, str] = {}
        self._address = address
        self._top: Line | None = None
        self._rows: list[tuple[Line | None, Strip]] = []
        self._loading = False
        self._titles = ("", "")

    def follow(self, search: Search | None = None) -> None:
        self.feed, self.selected = Feed(self._address, search or self.feed.search), None
        self._work(lambda: self.feed.follow(self.refresh), loading=False)

    def go_to_start(self) -> None:
        async def load() -> None:
            await self.feed.open_at_start()
            self.selected = self._top = next(iter(self.feed.lines), None)

        self._work(load)

    def go_to_error(self, backwards: bool) -> None:
        async def load() -> None:
            if not self.feed.loaded:
                await self.feed.open_at_end()
            index = self._index(self.selected) if self.selected else len(self.feed.lines)
            if line := await self.feed.find_error(index, backwards):
                await self._open_at(line, self.feed.search)
            else:
                which = "" if not self.selected else "earlier " if backwards else "later "
                self.post_message(self.Notice(f"There is no {which}error in this log."))

        backwards = backwards or not self.selected
        self._work(load)

    def show_in_context(self, line: Line) -> None:
        self._work(lambda: self._open_at(line, replace(self.feed.search, text="", level=None)))

    def move(self, count: int, scroll: bool = False) -> None:
        if not (lines := self.feed.lines) or (count > 0 and not self.selected):
            return None
        if not self.selected:
            self._select(lines[-1])
            count *= scroll
        index, last = self._index(self.selected), len(lines) - 1
        if index + count > last and not (self.feed.has_newer or self._loading):
            return self.follow()
        self.selected = lines[max(0, min(index + count, last))]
        if scroll:
            self._top = lines[max(0, min(self._index(self._top) + count, last))]
        if not self._loading:
            if count < 0 and index + count < _MARGIN and self.feed.has_older:
                self._work(self.feed.load_older)
            elif count > 0 and index + count > last - _MARGIN and self.feed.has_newer:
                self._work(self.feed.load_newer)
        self.refresh()
        return None

    def turn_page(self, direction: int) -> None:
        shown = {id(line) for line, _ in self._rows if line}
        self.move(direction * max(1, len(shown) - 1), scroll=True)

    def on_mouse_scroll_up(self) -> None:
        self.move(-3, scroll=True)

    def on_mouse_scroll_down(self) -> None:
        self.move(3, scroll=True)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        line = self._rows[at.y][0] if at and at.y < len(self._rows) else None
        if line and line in self.feed.lines:
            self._select(line)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._rows = self._lay_out()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y][1] if y < len(self._rows) else Strip([])
        return row.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def _select(self, line: Line) -> None:
        if not self.selected:
            self.workers.cancel_group(self, "feed")
            self._top = self._rows[0][0] if self._rows else None
            self.feed.has_newer = True  # or will have, now that we no longer listen
        self.selected = line
        self.refresh()

    async def _open_at(self, line: Line, search: Search) -> None:
        feed = self.feed if search == self.feed.search and self.feed.find(line) else None
        feed = feed or await self.feed.around(line, search)
        if found := feed.find(line):
            feed.has_newer = True
            self.feed, self.selected = feed, found
            self._top = feed.lines[max(0, self._index(found) - 3)]

    def _work(self, job: Callable[[], Awaitable[None]], loading: bool = True) -> None:
        """Run `job` in place of whatever else uses the feed."""

        async def run() -> None:
            try:
                await job()
            except RuneyaError as error:
                self.post_message(self.Notice(str(error)))
            self._loading = False
            if loading and not self.selected:
                self.follow()
            self.refresh()

        self._loading = loading
        self.run_worker(run, group="feed", exclusive=True)
        self.refresh()

    def _index(self, line: Line | None) -> int:
        return next((at for at, each in enumerate(self.feed.lines) if each is line), 0)

    def _lay_out(self) -> list[tuple[Line | None, Strip]]:
        lines, height, feed = self.feed.lines, self.size.height, self.feed
        self._set_titles()
        if not lines:
            filtered = feed.search.text or feed.search.level
            empty = "No line matches. Esc shows them all." if filtered else "No output yet."
            return [(None, self._strip(Text(empty if feed.loaded else "Reading…", "dim")))]
        rows: list[tuple[Line | None, Strip]] = []
        end = self._index(self.selected) if self.selected else len(lines) - 1
        top = min(self._index(self._top), end) if self.selected else 0
        # Go back from the line that must be in view, fill up below it, and then above.
        first, last = end + 1, end
        while len(rows) < height and (first > 0 or last < len(lines) - 1):
            if first > top or last == len(lines) - 1:
                first -= 1
                rows = (self._wrap(lines[first]) + rows)[-height:]
            else:
                last += 1
                rows += self._wrap(lines[last])
        self._top = lines[min(first, end)]
        return rows[:height]

    def _set_titles(self) -> None:
        search = self.feed.search
        parts = [self.labels.get(search.service, "") if search.service else "all services"]
        parts += [f"{search.level} and worse"] if search.level else []
        parts += [f"/{search.text}"] if search.text else []
        parts += (f"no lines from {agent}: out of reach" for agent in self.feed.unreachable)
        state = "following"
        if self.selected:
            moment = time.strftime("%b %d %H:%M:%S", time.localtime(self.selected["ts"] / 1000))
            state = f"{moment} · paused · End follows"
        titles = (" · ".join(parts), "reading…" if self._loading else state)
        if titles != self._titles:
            self._titles = titles
            self.border_title, self.border_subtitle = map(safe_line, titles)

    def _wrap(self, line: Line) -> list[tuple[Line | None, Strip]]:
        head, search = self._head(line), self.feed.search
        room = max(1, self.size.width - head.cell_len)
        style = _LEVEL_STYLES.get(line["level"]) or ("dim" if line["stream"] == "system" else "")
        text = safe_text(line.get("ansi", line["text"])[: room * _MOST_ROWS * 4], style)
        if search.text:
            exact = search.text != search.text.lower()
            text.highlight_words([search.text], "bold underline", case_sensitive=exact)
        fits = text.cell_len <= room and "\n" not in text.plain
        pieces = [text] if fits else list(text.wrap(self.app.console, room, overflow="fold"))
        if len(pieces) > _MOST_ROWS:
            pieces[_MOST_ROWS - 1 :] = [Text("… Enter shows the rest", "dim")]
        heads = [head, *[Text(" " * head.cell_len)] * len(pieces)]
        strips = [self._strip(Text.assemble(*each)) for each in zip(heads, pieces, strict=False)]
        if line is self.selected:
            width, marked = self.size.width, Style(reverse=True)
            strips = [self._strip(Text(each.text)).extend_cell_length(width) for each in strips]
            strips = [each.apply_style(marked) for each in strips]
        return [(line, strip) for strip in strips]

    def _head(self, line: Line) -> Text:
        head = Text()
        if self.size.width >= _NARROWEST_WITH_TIME:
            head.append(time.strftime("%H:%M:%S ", time.localtime(line["ts"] / 1000)), "dim")
        if not self.feed.search.service:
            at = list(self.labels).index(line["id"]) if line["id"] in self.labels else 0
            name = safe_line(line["service"], _NAME_STYLES[at % len(_NAME_STYLES)])
            size = min(max(map(len, self.labels.values()), default=1), _WIDEST_NAME)
            name.truncate(size, overflow="ellipsis", pad=True)
            head += name + " "
        return head

    def _strip(self, text: Text) -> Strip:
        return Strip(list(text.render(self.app.console)))
