"""Tracing a failure or a wait to its root. The CLI and the API both come here."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

from ....core.clock import describe_seconds, epoch_ms
from ....core.errors import RuneyaError
from ....core.logs.chunk import LogChunk, Role, Stream
from ....core.logs.levels import Level
from ....core.logs.masking import Masker
from ....core.logs.query import LogFilter, LogQuery
from ....core.protocol.status import Status
from ....core.protocol.unit import LOCAL_AGENT
from ...plan.selection import select
from ...reconcile.wait_results import sync_advice
from ...state.checkouts.git import HASH, run_git
from . import wording
from .answer import Change, Diagnosis, Fault, Line, Step
from .context import DiagnosisContext, Subject
from .evidence import Evidence, Finding, Sibling
from .launch_specs import differences
from .listeners import Listeners
from .rules import conclude
from .runs import RunHistory, Trouble

_READ = 600
_WEIGHED = 150
_SHOWN = 10
_LONGEST = 600
_RECENT_MS = 15_000  # what it said long before its end did not cause that
_RECENT_TO_A_CHECK_MS = 120_000
_ALARMING = re.compile(r"error|exception|fatal|panic|failed", re.IGNORECASE)
_FRAME = re.compile(r"\s+at \S")
# A dependency that is down explains these. Anything else is the service's own fault.
_MOST_FILES = 6
_CONTAGIOUS = (None, Fault.CONNECTION_REFUSED, Fault.CHECK_FAILS)
_LACKS_FILES = (
    Fault.MISSING_FILE,
    Fault.MISSING_MODULE,
    Fault.MISSING_SCRIPT,
    Fault.COMMAND_NOT_FOUND,
)


def query_for(unit_id: str, memory: RunHistory) -> LogQuery:
    start = {unit_id: memory.latest.first_seq}
    return LogQuery((unit_id,), LogFilter(raw=True), start=start, last=_READ)


def lines_of_run(chunks: list[LogChunk], trouble: Trouble | None) -> tuple[list[Line], int]:
    """Its own output, and the index from which that is recent enough to be a cause."""
    records = (r for each in chunks if each.role is Role.MATCH for r in each.records(""))
    lines = [Line(r["seq"], r["ts"], r["stream"], r["text"][:_LONGEST]) for r in records]
    ours = [(at, line.text) for at, line in enumerate(lines) if line.stream == Stream.SYSTEM]
    ending = trouble.reason if trouble and trouble.ended else None
    end = max((at for at, text in ours if text == ending), default=len(lines))
    start = max((at for at, text in ours if at < end and text.startswith("started (")), default=0)
    own = [each for each in lines[start:end] if each.stream != Stream.SYSTEM and each.text.strip()]
    own = own[-_WEIGHED:]
    last = lines[min(end, len(lines) - 1)].ts if lines else 0
    span = _RECENT_TO_A_CHECK_MS if trouble and trouble.check else _RECENT_MS
    return own, sum(line.ts < last - span for line in own)


def telling(lines: list[Line], told: int | None) -> tuple[Line, ...]:
    """The one that a rule knew, or else the last alarm, with what surrounds it."""
    kept = [at for at, line in enumerate(lines) if at == told or not _FRAME.match(line.text)]
    alarms = [at for at in kept[-4 * _SHOWN :] if _ALARMING.search(lines[at].text)]
    centre = told if told is not None else next(reversed(alarms), None)
    stop = len(kept) if centre is None else min(len(kept), kept.index(centre) + _SHOWN // 2)
    start = max(0, stop - _SHOWN)
    return tuple(replace(lines[at], telling=at == told) for at in kept[start : start + _SHOWN])


class _Examined(NamedTuple):
    finding: Finding
    lines: tuple[Line, ...] = ()
    notes: tuple[str, ...] = ()


async def explain(context: DiagnosisContext, name: str) -> Diagnosis:
    """Of several replicas, or of a group, it explains the one that is worst off."""
    units = select((each.unit for each in context.subjects.values()), [name])
    named = [context.subjects[unit.id] for unit in units]
    asked = min(named, key=lambda each: (not each.is_faulty, each.row.ready, -each.row.errors))
    diagnosis = await _diagnose(context, asked, named)
    if not (traced := [each for each in named if each.unit.telemetry]):
        return diagnosis
    from .failed_request import latest_failed_request

    try:
        return replace(diagnosis, failed_request=await latest_failed_request(context, traced))
    except RuneyaError as error:
        return replace(diagnosis, notes=(*diagnosis.notes, str(error)))


async def _diagnose(context: DiagnosisContext, asked: Subject, named: list[Subject]) -> Diagnosis:
    if asked.row.ready and not asked.is_faulty:
        notes = (*wording.remarks_on_the_ready(context, asked, named), *context.notes)
        summary, label = wording.summary(context, [asked]), asked.unit.label
        lines, remarks = await _latest_error(context, asked)
        ready = Diagnosis(asked.unit.id, label, True, summary, (_step(asked),), label)
        return replace(ready, lines=lines, notes=(*remarks, *notes))

    chain, notes = [asked], list(context.notes)
    while True:
        root = chain[-1]
        found = await _examine(context, root)
        if not (deeper := [each for each in _deeper(context, root, found) if each not in chain]):
            break
        notes += wording.remarks_on_the_way(root, found.finding, deeper)
        chain.append(deeper[0])

    trouble, finding = root.trouble or Trouble("", 0, ended=False), found.finding
    good = root.memory.last_good if root.memory and root.trouble else None
    changes = await asyncio.to_thread(_changes, context, root)
    if good and good.spoiled and not changes:
        good = None  # it has never done better than now
    mask = Masker(context.plan.secrets).mask_text  # for what has become a secret since
    return Diagnosis(
        id=asked.unit.id,
        service=asked.unit.label,
        ok=False,
        summary=mask(wording.summary(context, chain)),
        chain=tuple(replace(step, reason=mask(step.reason)) for step in map(_step, chain)),
        root=root.unit.label,
        exit_code=trouble.exit_code,
        signal=trouble.signal,
        check=trouble.check and mask(trouble.check),
        cause=finding.cause,
        explanation=finding.explanation and mask(finding.explanation),
        fix=finding.fix and mask(finding.fix),
        lines=found.lines,
        last_good_at=good and good.began,
        changes=changes,
        notes=tuple(map(mask, (*notes, *found.notes, *wording.remarks_on_the_root(context, root)))),
    )


async def _latest_error(
    context: DiagnosisContext, subject: Subject
) -> tuple[tuple[Line, ...], tuple[str, ...]]:
    """Return the last error of this run, with its stack trace, and a note on how many there are."""
    row = subject.row
    if not row.errors:
        return (), ()
    wanted, start = LogFilter(level=Level.ERROR), {row.id: row.first_seq}
    query = LogQuery((row.id,), wanted, start, last=_WEIGHED, annotate=True)
    try:
        chunks = await context.read_log(subject.unit, query)
    except RuneyaError as error:
        return (), (f"Its log is out of reach. {error.message}",)
    matches = (each for each in chunks if each.role is Role.MATCH)
    records = [record for each in matches for record in each.records("", for_display=True)]
    head = max((at for at, record in enumerate(records) if not record["continues"]), default=0)
    mask = Masker(context.plan.secrets).mask_text
    lines = [
        Line(r["seq"], r["ts"], r["stream"], mask(r["text"])[:_LONGEST]) for r in records[head:]
    ]
    del lines[_SHOWN // 2 : -_SHOWN // 2]  # the message is at one end of a trace or the other
    count = "1 error" if row.errors == 1 else f"{row.errors:,} errors"
    ago = describe_seconds(max(1, (epoch_ms() - lines[0].ts) // 1000)) if lines else ""
    latest = f", the latest {ago} ago" if ago else ""
    command = f"runeya logs {quote(row.label)} --level error"
    return tuple(lines), (f"It has logged {count} in this run{latest}. See: {command}",)


def _deeper(context: DiagnosisContext, subject: Subject, found: _Examined) -> list[Subject]:
    """Those that are to blame in its place, the likeliest first."""
    if subject.problem or subject.row.status is Status.UNKNOWN:
        return []
    if subject.trouble and found.finding.cause not in _CONTAGIOUS:
        return []
    if suspect := context.subjects.get(found.finding.suspect or ""):
        return [suspect] if suspect.is_faulty else []

    def leads_to_a_fault(each: Subject) -> bool:
        behind = () if each.row.ready else context.needs_of(each.unit)
        return each.is_faulty or any(other.is_faulty for other in behind)

    unmet = [context.subjects[key] for key in subject.unmet if key in context.subjects]
    faulty = [each for each in unmet if leads_to_a_fault(each)]
    if subject.row.status is Status.WAITING:
        return faulty or sorted(unmet, key=lambda each: not each.row.status.inactive)
    return faulty


async def _examine(context: DiagnosisContext, subject: Subject) -> _Examined:
    row, trouble, name = subject.row, subject.trouble, quote(subject.unit.label)
    if row.status is Status.UNKNOWN or subject.problem:
        cause = Fault.AGENT_UNREACHABLE if row.status is Status.UNKNOWN else Fault.CONFIGURATION
        problem = subject.problem
        otherwise = "Run: runeya up -d" if context.is_down else "Run: runeya doctor"
        return _Examined(
            Finding(cause, problem and problem.message, (problem and problem.fix) or otherwise)
        )
    if not trouble and row.status.inactive:
        fix = "Run: runeya up -d" if context.is_down else f"Run: runeya start {name}"
        return _Examined(Finding(Fault.NOT_STARTED, None, fix))
    lines, recent, notes = list[Line](), 0, ()
    if subject.memory and (trouble.spawned if trouble else row.pid):
        try:
            query = query_for(subject.unit.id, subject.memory)
            lines, recent = lines_of_run(await context.read_log(subject.unit, query), trouble)
            notes = () if lines else (f"{subject.unit.label} has no output from that run.",)
        except RuneyaError as error:
            notes = (f"Its log is out of reach. {error.message}",)
    mask = Masker(context.plan.secrets).mask_text
    lines = [replace(line, text=mask(line.text)) for line in lines]
    if not trouble:
        return _Examined(wording.timeout(context, subject), telling(lines, None), notes)
    texts = [line.text for line in lines[recent:]]
    finding = await asyncio.to_thread(lambda: conclude(_evidence(context, subject, trouble, texts)))
    if finding.cause in _LACKS_FILES and subject.unit.id in context.plan.unsynced:
        finding = finding._replace(fix=f"{finding.fix or ''} {sync_advice(subject.unit)}".strip())
    told = None if finding.line is None else recent + finding.line
    return _Examined(finding, telling(lines, told), notes)


def _evidence(
    context: DiagnosisContext, subject: Subject, trouble: Trouble, lines: list[str]
) -> Evidence:
    unit, planned = subject.unit, context.plan.units.get(subject.unit.id)
    spec = planned.spec if planned and not wording.is_outdated(context, subject) else None
    words = (*spec.argv, *spec.env.values()) if spec else ()
    numbers = set(map(int, re.findall(r"\b\d{2,5}\b", " ".join(words))))
    needed = {each.unit.id for each in context.needs_of(unit)}
    siblings = [
        Sibling(
            unit=each.unit,
            state=wording.state(each),
            ready=each.row.ready,
            needed=each.unit.id in needed,
            mentioned=not numbers.isdisjoint(each.unit.ports),
        )
        for each in context.subjects.values()
        if each.unit.service_id != unit.service_id
    ]
    evidence = Evidence(unit, trouble, lines, spec.argv if spec else (), siblings)
    if unit.agent != LOCAL_AGENT:
        return evidence
    here = (each.row for each in context.subjects.values() if each.row.agent == LOCAL_AGENT)
    listeners = Listeners({row.pid: row.label for row in here if row.pid})
    own = listeners.ports_of(subject.row.pid) if subject.row.pid and trouble.check else []
    return replace(evidence, listening=own, holder=listeners.holder)


def _changes(context: DiagnosisContext, root: Subject) -> tuple[Change, ...]:
    def each_change() -> Iterator[Change]:
        if root.trouble and root.memory and (good := root.memory.last_good):
            latest = root.memory.latest
            yield from differences(good.recipe, latest.recipe)
            if good.commit and latest.commit and good.commit != latest.commit:
                yield _commit_change(root.unit.cwd, good.commit, latest.commit)

    mask = Masker(context.plan.secrets).mask_text
    return tuple(
        Change(c.what, mask(c.text), c.name, c.before and mask(c.before), c.after and mask(c.after))
        for c in each_change()
    )


def _step(subject: Subject) -> Step:
    row, trouble = subject.row, subject.trouble
    reason = row.reason
    if trouble and row.status is Status.STOPPED:
        reason = f"its last run: {trouble.reason}"
    return Step(row.id, row.label, row.status, row.health, reason)


def _commit_change(folder: str, before: str, after: str) -> Change:
    text = f"commit: {before[:7]} → {after[:7]}"
    if HASH.fullmatch(before) and HASH.fullmatch(after):
        listed = run_git(folder, "diff-tree", "-r", "--name-only", "-z", before, after) or ""
        if files := listed.split("\0")[:-1]:
            more = f" and {len(files) - _MOST_FILES} more" * (len(files) > _MOST_FILES)
            text += f", which differ in {', '.join(files[:_MOST_FILES])}{more}"
    return Change("commit", text, before=before, after=after)
