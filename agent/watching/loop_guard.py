"""Tells a service's own writes from a person's saves, by their rhythm. It reads no clock.

No system tells an ordinary user who wrote a file. But what a service writes changes in every run,
and each time about as long after the start.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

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
