"""What "ask about this" tells the AI: a service's diagnosis and last lines, or one log line."""

import json
from datetime import UTC, datetime

from ....core.errors import BadRequest, NotFound, RuneyaError
from ....core.logs.chunk import Role
from ....core.logs.masking import Masker
from ....core.logs.query import LogQuery
from ....core.protocol.conversation import About
from ...observe.diagnosis.context import DiagnosisContext
from ...observe.diagnosis.why import explain
from ...plan.selection import select

_LAST_LINES = 60
_BEFORE, _AFTER = 30, 15
_LONGEST_LINE, _LONGEST_ASKED_LINE = 1_000, 16_000


async def describe(context: DiagnosisContext, masker: Masker, about: About) -> tuple[str, str]:
    """A title, and the context."""
    if not about.service.strip() or not 0 <= (about.seq or 0) < 2**62:
        fix = "Give a service, and maybe a seq from: runeya logs --json"
        raise BadRequest("There is nothing to ask about.", fix, field="about")
    diagnosis = await explain(context, about.service)
    name, key, seq = diagnosis.service, diagnosis.id, about.seq
    if seq is None:
        facts = {k: v for k, v in diagnosis.to_json().items() if v not in (None, [])}
        try:
            lines = await _lines(masker, context, LogQuery((key,), last=_LAST_LINES), None)
        except RuneyaError as error:
            lines = [f"(out of reach: {error.message})"]
        why = json.dumps(facts, indent=1, ensure_ascii=False)
        log = "\n".join(lines) or "(none)"
        return f"About {name}", f"`runeya why {name}` says:\n{why}\n\nIts last lines:\n{log}"
    if len(named := select((s.unit for s in context.subjects.values()), [about.service])) > 1:
        fix = f"Name the one whose line it is, such as '{named[0].label}'."
        raise BadRequest(f"'{about.service}' has several logs.", fix, field="about")
    query = LogQuery((key,), start={key: max(0, seq - _BEFORE)}, stop={key: seq + _AFTER + 1})
    lines = await _lines(masker, context, query, seq)
    if not any(line.startswith(">") for line in lines):
        fix = f"See each line's seq with: runeya logs {name} --json"
        raise NotFound(f"The log of {name} has no line {seq}.", fix, field="about")
    heading = f"{diagnosis.summary}\nFrom its log, with '>' before the line in question:"
    return f"About line {seq} of {name}", "\n".join((heading, *lines))


async def _lines(
    masker: Masker, context: DiagnosisContext, query: LogQuery, marked: int | None
) -> list[str]:
    chunks, lines = await context.read_log(context.subjects[query.owners[0]].unit, query), []
    for line in (r for each in chunks if each.role is Role.MATCH for r in each.records("")):
        mark, limit = (">", _LONGEST_ASKED_LINE) if line["seq"] == marked else (" ", _LONGEST_LINE)
        when = datetime.fromtimestamp(line["ts"] / 1000, UTC).isoformat(timespec="seconds")
        text = masker.mask_text(line["text"])[:limit]
        lines.append(f"{mark} {line['seq']} {when} {line['stream']}: {text}")
    return lines
