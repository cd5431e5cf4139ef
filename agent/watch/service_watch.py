"""From the changes in watched folders to the restart of a service."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...core.clock import epoch_ms
from ...core.fswatch.globs import Link, Place, Selection, links, selections
from ...core.fswatch.listing import Stamp
from ...core.logs.levels import Level
from ..supervision.lifecycle import Phase
from ..supervision.supervisor import Supervisor
from .folders import SharedFolder

# Tells a service's own writes from a person's saves, by their rhythm. It reads no clock.
#
# No system tells an ordinary user who wrote a file. But what a service writes changes in every run,
# and each time about as long after the start.

LOOP = 5  # restarts in a row
_LOOP_IN_DOUBT = 15  # for a file that an earlier run left alone for much longer
_SHORTEST_LULL = 2.0


class Sifted(NamedTuple):
    saved: list[str]
    newly_blamed: list[str]


@dataclass(slots=True)
class _History:
    delays: list[float] = field(default_factory=list)  # from a start to the change, run by run
    longest: float = 0
    run: object = None  # the last that changed it
    changed_at: float = 0
    lull: float = 0  # while it is blamed: a change after this long a rest is taken for a save

    def is_rhythmic(self) -> bool:
        for count in (LOOP, _LOOP_IN_DOUBT):
            last = self.delays[-count:]
            slowest = max(last) if count == _LOOP_IN_DOUBT else self.longest
            if len(last) == count and slowest <= min(last) * 1.5 + 0.5:
                return True
        return False


class LoopGuard:
    def __init__(self) -> None:
        self._files: dict[str, _History] = {}

    def sift(self, files: Collection[str], run: object, age: float, now: float) -> Sifted:
        """These files changed when `run` was `age` seconds old."""
        sifted = Sifted([], [])
        for file in files:
            history = self._files.setdefault(file, _History())
            first, rested = history.run != run, now - history.changed_at
            history.run, history.changed_at = run, now
            if history.lull:
                on_cue = first and age <= history.delays[-1] * 1.5 + _SHORTEST_LULL
                if not on_cue and rested > history.lull:
                    history.lull *= 2  # so that a slow writer's loop ends as well
                    sifted.saved.append(file)
                    if first:  # this run did not write it
                        del self._files[file]
                continue
            if first:
                history.delays = [*history.delays[-_LOOP_IN_DOUBT:], age]
                history.longest = max(history.longest, age)
            if first and history.is_rhythmic():
                history.lull = age * 2 + _SHORTEST_LULL
                sifted.newly_blamed.append(file)
            else:
                sifted.saved.append(file)
        for history in self._files.values() if sifted.saved else ():
            if history.run != run and not history.lull and history.delays[-1:] < [age / 2]:
                history.delays.clear()  # this run has long outlived its cue
        return sifted


_JUST_BEFORE_MS = 3000  # no further back, since a network folder's clock may not be ours


class Watches:
    """Those of one stack."""

    def __init__(self, data: Path, tasks: asyncio.TaskGroup) -> None:
        self._data, self._tasks = data, tasks
        self._folders: dict[Place, SharedFolder] = {}
        self._services: dict[Supervisor, _ServiceWatch] = {}
        self._closed = False

    def follow(self, supervisor: Supervisor) -> None:
        """Call it whenever the service's state or spec may have changed."""
        spec, current = supervisor.next.spec, self._services.get(supervisor)
        wanted = spec.watch and supervisor.state.phase is not Phase.STOPPED and not self._closed
        kept = (
            current
            if current and current.asked == (spec.cwd, spec.watch, spec.watch_ignored)
            else None
        )
        # Not amid a restart, when a new watch would take the relinking for a second change.
        settled = supervisor.state.phase not in (Phase.ENDING, Phase.SPAWNING)
        if not (wanted and kept) or (settled and kept.links != links(spec.cwd, spec.watch)):
            self.drop(supervisor)
        if wanted and supervisor not in self._services:
            guard = kept.guard if kept else LoopGuard()
            watch = self._services[supervisor] = _ServiceWatch(supervisor, guard)
            for place, files in watch.places:
                if place not in self._folders:
                    self._folders[place] = SharedFolder(place, self._data, self._tasks)
                self._folders[place].join(files)

    def drop(self, supervisor: Supervisor) -> None:
        if watch := self._services.pop(supervisor, None):
            for place, files in watch.places:
                if self._folders[place].leave(files):
                    del self._folders[place]

    def close(self) -> None:
        self._closed = True
        for supervisor in list(self._services):
            self.drop(supervisor)


class _Files:
    """What one service watches in one folder."""

    def __init__(
        self, selection: Selection, supervisor: Supervisor, tell: Callable[[dict[str, bool]], None]
    ) -> None:
        """`tell` gets the names that changed, each with whether the file came or went."""
        self.selection = selection
        self._supervisor = supervisor
        self._tell = tell
        self._known: set[str] = set()

    def begin(self, entries: dict[str, Stamp]) -> None:
        """A save counts from the spawn on, also if it came before this look or this agent."""
        files = (path for path, stamp in entries.items() if not stamp.is_folder)
        self._known = set(filter(self.selection.selects, files))
        if not (self._known or isinstance(self.selection, Link)):
            self._supervisor.log.say(
                f"watch matches no file in {self.selection.root} yet; "
                "its globs start from cwd, and skip what git ignores",
                Level.WARN,
            )
        spawned, now = self._supervisor.record.spawned_at, epoch_ms()
        since = (p for p in self._known if 0 < spawned < entries[p].changed_ns // 10**6 <= now)
        self._tell(dict.fromkeys(map(self.selection.name_of, since), False))

    def hear(self, changed: set[str], entries: dict[str, Stamp]) -> None:
        spawned, news = self._supervisor.record.spawned_at, {}
        for path in changed:
            stamp, known = entries.get(path), path in self._known
            if stamp and not stamp.is_folder and (known or self.selection.selects(path)):
                self._known.add(path)
                # The run has read what was saved just before it began.
                if not 0 < spawned - stamp.changed_ns // 10**6 < _JUST_BEFORE_MS:
                    news[self.selection.name_of(path)] = not known
            elif known:
                self._known.remove(path)
                news[self.selection.name_of(path)] = True
        self._tell(news)


class _ServiceWatch:
    def __init__(self, supervisor: Supervisor, guard: LoopGuard) -> None:
        spec = supervisor.next.spec
        self.asked = spec.cwd, spec.watch, spec.watch_ignored
        self.links = links(spec.cwd, spec.watch)
        watched = list(selections(*self.asked).items())
        watched += [
            (Place(path.parent, ignoring=False), Link(path, spec.cwd)) for path in self.links
        ]
        self.places = [(place, _Files(each, supervisor, self._changed)) for place, each in watched]
        self._supervisor = supervisor
        self.guard = guard

    def _changed(self, news: dict[str, bool]) -> None:
        # Files that come and go are judged by their folder, since each may have a new name.
        names: dict[str, list[str]] = defaultdict(list)
        for name, came_or_went in news.items():
            names[f"{os.path.dirname(name)}/" if came_or_went else name].append(name)
        spawned = self._supervisor.record.spawned_at
        age = max(0, epoch_ms() - spawned) / 1000
        saved, blamed = self.guard.sift(names, spawned, age, time.monotonic())
        if blamed:
            name = _printable(min(name for key in blamed for name in names[key]))
            self._supervisor.log.say(
                f"not restarting for {name}: it changes after every start, so the service seems "
                f'to write it; add it to .gitignore, or "!{name}" to watch',
                Level.WARN,
            )
        if files := sorted(name for key in saved for name in names[key]):
            more = f" and {len(files) - 1} more" if files[1:] else ""
            self._supervisor.files_changed(f"{_printable(files[0])}{more} changed")


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)
