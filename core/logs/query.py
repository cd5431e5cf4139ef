"""A question to the log store."""

from dataclasses import dataclass, field

from ..errors import BadRequest
from ..protocol.wire import Wire
from .chunk import Stream
from .levels import Level

_MOST_BUCKETS = 10_000


@dataclass(frozen=True, slots=True)
class LogFilter(Wire):
    """A line must meet every condition."""

    text: str = ""
    pattern: str = ""
    ignore_case: bool = False
    level: Level | None = None  # that or worse
    streams: tuple[Stream, ...] = ()  # empty: all
    where: tuple[str, ...] = ()  # "status=500", "took>=2"
    since: int | None = None  # epoch ms
    until: int | None = None
    raw: bool = False  # as it was before parsers, hidden lines included
    exclude: tuple[str, ...] = ()  # patterns that a line must not match
    probes: bool = False  # with our health probes' access lines, as in a search for text

    @property
    def searches(self) -> bool:
        """Whether it looks at what lines say."""
        return bool(self.text or self.pattern or self.level or self.where)

    @property
    def folds_probes(self) -> bool:
        return not (self.probes or self.text or self.pattern or self.where)


@dataclass(frozen=True, slots=True)
class LogQuery(Wire):
    """Lines of several processes, merged by time, oldest first."""

    owners: tuple[str, ...]
    filter: LogFilter = LogFilter()
    start: dict[str, int] = field(default_factory=dict)  # by owner, the first seq to look at
    stop: dict[str, int] = field(default_factory=dict)  # and the first not to
    last: int | None = None  # only this many matches, the newest
    first: int | None = None  # or the oldest
    context: int = 0  # lines to add around each match
    annotate: bool = False  # work out each line's level and fields
    follow: bool = False
    burst: int | None = None  # while following, skip all but the newest this many of a flood
    buckets: int = 0  # answer with a histogram of this many bars in place of lines

    def __post_init__(self) -> None:
        for name in ("last", "first", "context", "burst", "buckets"):
            if (getattr(self, name) or 0) < 0:
                raise BadRequest(f"{name} is below 0.", "Give a count.", field=name)
        if self.buckets > _MOST_BUCKETS:
            fix = f"Ask for at most {_MOST_BUCKETS:,}."
            raise BadRequest("That is too many bars.", fix, field="buckets")
