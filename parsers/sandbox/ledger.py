"""What the host remembers of each parser: its strikes, and what each owner has been told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from ...core.protocol.spec import ParserSource

STRIKES = 3

_Edition = tuple[str, int, str]  # id, version and code: a new name is no edit


@dataclass(slots=True)
class Record:
    """Of one edition of a parser, whoever uses it."""

    strikes: int = 0
    off: str | None = None  # why


@dataclass(slots=True)
class Use:
    """One edition of a parser, as one owner uses it."""

    isolate: int
    record: Record
    told: set[str] = field(default_factory=set)

    def first_time(self, topic: str) -> bool:
        known = topic in self.told
        self.told.add(topic)
        return not known


class Ledger:
    def __init__(self) -> None:
        self._records: dict[_Edition, Record] = {}
        self._uses: dict[str, dict[_Edition, Use]] = {}
        self._isolates = count()
        self._dropped: list[int] = []

    def uses(self, owner: str, chain: Sequence[ParserSource]) -> list[Use]:
        """One for each parser. What the owner used before, and no longer does, is dropped."""
        editions = [(source.id, source.version, source.code) for source in chain]
        uses = self._uses.setdefault(owner, {})
        for old in uses.keys() - editions:
            self._drop(uses.pop(old))
            if any(source.id == old[0] for source in chain):
                self._records.pop(old, None)  # so that undoing an edit is an edit too
        for edition in editions:
            if edition not in uses:
                uses[edition] = Use(
                    next(self._isolates), self._records.setdefault(edition, Record())
                )
        return [uses[edition] for edition in editions]

    def forget(self, owner: str) -> None:
        for use in self._uses.pop(owner, {}).values():
            self._drop(use)

    def take_dropped(self) -> list[int]:
        """The isolates that the worker has yet to close."""
        dropped, self._dropped = self._dropped, []
        return dropped

    def _drop(self, use: Use) -> None:
        self._dropped.append(use.isolate)
