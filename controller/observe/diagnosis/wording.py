"""The sentences of a diagnosis that no rule supplies."""

from collections.abc import Iterator, Sequence
from shlex import quote

from ....core.protocol.spec import CheckType, Kind
from ....core.protocol.status import Health, Status
from .answer import Fault
from .context import DiagnosisContext, Subject
from .evidence import Finding

_MOST_NAMED = 5


def state(subject: Subject) -> str:
    """Completes "It ..."."""
    row, trouble = subject.row, subject.trouble
    if row.status is Status.UNKNOWN:
        return "is out of reach"
    if subject.problem:
        return "can't start"
    if trouble and row.status is Status.STOPPED:
        if trouble.exit_code == 0:
            return "ended by itself when it last ran"
        return "failed when it last ran" if trouble.ended else "was not healthy when it last ran"
    if trouble and trouble.ended:
        if not trouble.spawned:
            return "can't start"
        if row.ready:
            return f"is up for now, after {row.restarts} restarts"
        over = {Status.FAILED: "has failed", Status.COMPLETED: "has ended"}
        again = "keeps ending" if trouble.exit_code == 0 else "keeps crashing"
        return over.get(row.status, again if row.restarts else "has crashed")
    if row.ready:
        done = "is healthy" if row.health is Health.HEALTHY else "is running"
        return "has succeeded" if row.kind is Kind.TASK else done
    if row.status is Status.RUNNING:
        if row.health is Health.UNHEALTHY:
            return "is unhealthy"
        return "has not finished yet" if row.kind is Kind.TASK else "is not ready yet"
    return "is not running" if row.status.inactive else f"is {row.status}"


def summary(context: DiagnosisContext, chain: Sequence[Subject]) -> str:
    asked, root = chain[0], chain[-1]
    opening = f"{asked.unit.label} {state(asked)}"
    if root is asked:
        reason = root.trouble.reason if root.trouble else root.row.reason
        if root.trouble and root.row.status is Status.RUNNING:
            reason = reason.partition("; restarting in ")[0]  # it has been, by now
        if root.trouble and not root.trouble.spawned:
            reason = reason.partition("; ")[0]  # the rest is a fix
        idle = root.problem or reason == "up"
        return f"{opening}." if idle else f"{opening}: {reason.rstrip('.')}."
    if asked.row.status is Status.WAITING:
        return f"{opening} because {root.unit.label} {state(root)}."
    down = "The stack is down. " * context.is_down
    return f"{down}{opening}, and {root.unit.label}, which it needs, {state(root)}."


def timeout(context: DiagnosisContext, subject: Subject) -> Finding:
    """For one that has not gone wrong, and is not there yet."""
    planned = context.plan.units.get(subject.unit.id)
    check = planned and planned.spec and planned.spec.check
    if check and check.type is CheckType.LOG and subject.row.health is Health.STARTING:
        return Finding(
            Fault.CHECK_FAILS,
            f"No line of its output has matched '{check.pattern}' yet.",
            'If it is only slow to start, wait. Otherwise correct its "healthCheck".',
        )
    follow = f"Follow it with: runeya logs -f {quote(subject.unit.label)}"
    return Finding(None, None, follow if subject.row.pid else None)


def is_outdated(context: DiagnosisContext, subject: Subject) -> bool:
    planned = context.plan.units.get(subject.unit.id)
    ran = subject.memory.latest.recipe.digest if subject.memory else ""
    return subject.row.outdated or bool(
        planned and planned.digest and ran not in ("", planned.digest)
    )


def remarks_on_the_ready(
    context: DiagnosisContext, subject: Subject, named: list[Subject]
) -> Iterator[str]:
    if len(named) > 1:
        yield f"The same goes for {_some([each for each in named if each is not subject])}."
    for needed in (context.subjects[key] for key in subject.unmet if key in context.subjects):
        yield f"{needed.unit.label}, which it needs, {state(needed)}."
    if subject.row.outdated:
        yield "The files have changed since it started. To apply them: runeya up -d"


def remarks_on_the_way(subject: Subject, finding: Finding, deeper: list[Subject]) -> Iterator[str]:
    if finding.suspect:
        advice = f" {finding.fix}" if "dependsOn" in (finding.fix or "") else ""
        yield f"{subject.unit.label}: {finding.explanation}{advice}"
    elif subject.trouble:
        yield f"{subject.unit.label} may have a fault of its own too: {subject.trouble.reason}."
    if others := deeper[1:]:
        yield f"{subject.unit.label} is also held up by {_some(others)}."


def remarks_on_the_root(context: DiagnosisContext, root: Subject) -> Iterator[str]:
    if root.trouble and is_outdated(context, root):
        name = quote(root.unit.label)
        yield f"The files have changed since that run. To try them: runeya up -d {name}"


def _some(subjects: Sequence[Subject]) -> str:
    more = len(subjects) - _MOST_NAMED
    named = ", ".join(each.unit.label for each in subjects[:_MOST_NAMED])
    return f"{named} and {more} more" if more > 0 else named
