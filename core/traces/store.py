"""The spans of one stack on one machine, in SQLite.

Each operation opens the file anew, so a checkout may be moved or cleaned at any time.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from random import getrandbits
from typing import Any, NamedTuple

from ..errors import BadRequest, NotFound, RuneyaError
from ..paths import private_folder
from ..removal import is_being_removed
from .spans import SpanRow

_VERSION = 1
_BUSY_SECONDS = 20
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS traces (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, start_us INT, end_us INT, failed INT, units TEXT);
CREATE INDEX IF NOT EXISTS traces_by_start ON traces (start_us);
CREATE TABLE IF NOT EXISTS spans (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, trace INT, id TEXT, parent TEXT, unit TEXT, service TEXT,
    name TEXT, kind INT, start_us INT, end_us INT, failed INT, message TEXT, detail TEXT,
    UNIQUE (trace, id, unit));
CREATE INDEX IF NOT EXISTS failed_spans ON spans (unit, start_us) WHERE failed;
CREATE TABLE IF NOT EXISTS cursors (source TEXT PRIMARY KEY, seq INT);
INSERT INTO sqlite_sequence SELECT 'spans', {first}
    WHERE NOT EXISTS (SELECT * FROM sqlite_sequence);
PRAGMA user_version = {version};
COMMIT;
"""
_ADD_TRACE = """
INSERT INTO traces (id, start_us, end_us, failed, units) VALUES (?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET
    start_us = min(start_us, excluded.start_us), end_us = max(end_us, excluded.end_us),
    failed = failed OR excluded.failed,
    units = iif(instr(units, excluded.units), units, units || excluded.units)
"""
_ADD_SPANS = """
INSERT OR IGNORE INTO spans
SELECT NULL, (SELECT number FROM traces WHERE id = column1), column2, column3, column4, column5,
    column6, column7, column8, column9, column10, column11, column12 FROM (VALUES {rows})
"""
_SPAN = f"({', '.join('?' * len(SpanRow._fields))})"
_SPANS_AT_ONCE = 50  # one statement for each takes half as long again
_SPANS = """
SELECT traces.id, spans.id, parent, unit, service, name, kind, spans.start_us, spans.end_us,
    spans.failed, message, detail, seq FROM spans JOIN traces ON trace = number
"""
_TRACES = """
SELECT id, start_us, end_us, failed, (SELECT count(*) FROM spans WHERE trace = number)
FROM traces WHERE number IN (SELECT number FROM traces WHERE {where} ORDER BY {order} LIMIT ?)
ORDER BY {order}
"""
_BATCH_SPANS, _BATCH_CHARACTERS = 1000, 2**20
_written: set[Path] = set()


class TraceRow(NamedTuple):
    id: str
    start_us: int
    end_us: int
    failed: bool
    spans: int


class SpanStore:
    def __init__(self, home: Path) -> None:
        """`home` is the folder that also holds the stack's `logs`."""
        self.path = home / "run" / "traces.sqlite"

    def add(
        self, rows: Sequence[SpanRow], max_bytes: int, cursor: tuple[str, int] | None = None
    ) -> None:
        """Store spans, once each however often they are sent, and note how far a source is read."""
        if self.path in _written and is_being_removed(self.path):
            raise RuneyaError("The stack's folder is being removed.")
        with self._open(writing=True) as db:
            with db:
                db.executemany(_ADD_TRACE, _extents(rows))
                for at in range(0, len(rows), _SPANS_AT_ONCE):
                    some = rows[at : at + _SPANS_AT_ONCE]
                    db.execute(
                        _ADD_SPANS.format(rows=",".join([_SPAN] * len(some))), [*chain(*some)]
                    )
                if cursor:
                    db.execute("REPLACE INTO cursors VALUES (?, ?)", cursor)
            _trim(db, max_bytes)
        _written.add(self.path)

    def cursor_of(self, source: str) -> int:
        found = self._select("SELECT seq FROM cursors WHERE source = ?", source)
        return found[0][0] if found else 0

    def after(self, cursor: int) -> tuple[list[SpanRow], int]:
        """Give the next spans in the order of their arrival, and the cursor that follows them.

        Each file counts from a random number, so another file's cursor means its beginning.
        """
        rows, size = list[SpanRow](), 0
        query = f"{_SPANS} WHERE seq > iif(?1 > (SELECT seq FROM sqlite_sequence), 0, ?1)"
        with self._open() as db:
            for *row, seq in db.execute(f"{query} ORDER BY seq LIMIT ?2", (cursor, _BATCH_SPANS)):
                rows.append(SpanRow(*row))
                cursor, size = seq, size + len(rows[-1].detail)
                if size > _BATCH_CHARACTERS:
                    break
        return rows, cursor

    def traces(
        self,
        limit: int,
        units: Sequence[str] = (),
        *,
        failed: bool = False,
        longer_than_us: int = 0,
        slowest: bool = False,
    ) -> list[TraceRow]:
        """List the latest traces, or the slowest, that pass through any of `units`."""
        where = "end_us - start_us >= ?" + " AND failed" * failed
        if units:
            where += (
                f" AND CASE {'WHEN instr(units, ?) THEN 1 ' * len(units)} END"  # ORs have a limit
            )
        order = "end_us - start_us DESC" if slowest else "start_us DESC"
        named = [f"\n{unit}\n" for unit in units]
        query = _TRACES.format(where=where, order=order)
        return [TraceRow(*row) for row in self._select(query, longer_than_us, *named, limit)]

    def find(self, beginning: str) -> TraceRow:
        """Find the one trace whose id begins with these hex digits."""
        query = _TRACES.format(where="id BETWEEN ? AND ?", order="id")
        if not (found := self._select(query, beginning, f"{beginning}g", 2)):
            fix = "It may be too old, or not sent yet. See the latest with: runeya traces"
            raise NotFound(f"There is no trace {beginning}.", fix)
        if found[1:]:
            raise BadRequest(f"Several traces begin with {beginning}.", "Give more of the id.")
        return TraceRow(*found[0])

    def spans_of(self, traces: Sequence[str], most: int) -> Iterator[list[SpanRow]]:
        """Give each trace's spans. Of too many, the failed ones and then the earliest are kept."""
        query = f"""{_SPANS} WHERE seq IN (
            SELECT seq FROM spans WHERE trace = (SELECT number FROM traces WHERE id = ?)
            ORDER BY failed DESC, start_us LIMIT ?)"""
        with self._open() as db:
            for trace in traces:
                yield [SpanRow(*row[:-1]) for row in db.execute(query, (trace, most))]

    def latest_failure(self, since_us: Mapping[str, int]) -> str | None:
        """Name the last trace in which a span of one of these units failed, after its time."""
        query = """SELECT spans.start_us, traces.id FROM spans JOIN traces ON trace = number
            WHERE spans.failed AND unit = ? AND spans.end_us >= ?
            ORDER BY spans.start_us DESC LIMIT 1"""
        found = [row for each in since_us.items() for row in self._select(query, *each)]
        return max(found)[1] if found else None

    def _select(self, query: str, *parameters: object) -> list[Any]:
        with self._open() as db:
            return db.execute(query, parameters).fetchall()

    @contextmanager
    def _open(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if writing and not self.path.exists():
                private_folder(private_folder(self.path.parent.parent) / self.path.parent.name)
                self.path.touch(0o600)
            place = f"{self.path.as_uri()}?mode=rw" if self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, _BUSY_SECONDS, uri=True)) as db:
                db.execute("PRAGMA synchronous = OFF")  # safe from a kill, not from a power cut
                db.execute("PRAGMA cache_size = -8000")  # KiB; a batch's pages then fit
                if not (version := _pragma(db, "user_version")):
                    db.executescript(_SCHEMA.format(first=getrandbits(48), version=_VERSION))
                elif version > _VERSION:
                    raise RuneyaError(
                        f"A later Runeya wrote {self.path}.", "Upgrade, or delete it."
                    )
                yield db
        except (sqlite3.Error, OSError) as error:
            if writing and type(error) is sqlite3.DatabaseError:  # damaged: the next write is anew
                self.path.replace(self.path.with_suffix(".damaged"))
            fix = "If the disk has room, delete that file."
            raise RuneyaError(f"Can't use the traces in {self.path}: {error}.", fix) from None


def _extents(rows: Sequence[SpanRow]) -> Iterator[tuple[str, int, int, bool, str]]:
    """Sum up each run of one trace's spans, which saves most updates of that trace."""
    for (trace, unit), run in groupby(rows, attrgetter("trace", "unit")):
        *_, starts, ends, failures, _, _ = zip(*run, strict=True)
        yield trace, min(starts), max(ends), any(failures), f"\n{unit}\n"


def _trim(db: sqlite3.Connection, max_bytes: int) -> None:
    """Once the file is over its size, drop the oldest traces, whole, until a tenth is free."""
    most = max_bytes // _pragma(db, "page_size")
    if _pragma(db, "page_count") <= most:
        return
    with db:
        while _pragma(db, "page_count") - _pragma(db, "freelist_count") > most * 0.9:
            (last,) = db.execute("SELECT min(number) + (count(*) / 50) FROM traces").fetchone()
            if last is None:
                break
            db.execute("DELETE FROM spans WHERE trace <= ?", (last,))
            db.execute("DELETE FROM traces WHERE number <= ?", (last,))
    db.executescript(f"PRAGMA incremental_vacuum({max(1, _pragma(db, 'page_count') - most)})")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return db.execute(f"PRAGMA {name}").fetchone()[0]
