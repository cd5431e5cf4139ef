"""Whether a run that ended by itself is tried again, and when."""

import signal
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.clock import describe_seconds
from ...core.protocol.spec import ProcessSpec, RestartStrategy
from ...core.protocol.status import Cause
from ...core.protocol.wire import Wire

LONGEST_DELAY = 30.0
STABLE_RUN = 30.0  # a run this long wipes the slate


@dataclass(frozen=True, slots=True)
class Ending(Wire):
    cause: Cause
    story: str  # completes "It ..."
    lasted: float = 0

    @property
    def clean(self) -> bool:
        return self.cause in (Cause.FINISHED, Cause.FORKED_AWAY)


class RestartDecision(NamedTuple):
    delay: float | None  # None: leave it be
    crashes: int
    reason: str


def judge(spec: ProcessSpec, ending: Ending, crashes: int) -> RestartDecision:
    policy = spec.restart
    always = policy.strategy is RestartStrategy.ALWAYS
    if ending.clean and not always:
        return RestartDecision(None, 0, ending.story)
    retried = policy.strategy is not RestartStrategy.NONE or ending.cause is Cause.UNHEALTHY
    if policy.start_retries is None:
        crashes = 1 if ending.lasted >= STABLE_RUN else crashes + 1
        limit = None if always else policy.max_restarts
    else:
        started = ending.lasted * 1000 >= spec.ready_after_ms
        crashes, limit = 0 if started else crashes + 1, policy.start_retries
        retried = retried or not started
    # A missing program or a taken port does not fix itself, so say so at once.
    if not retried or (ending.cause is Cause.CANNOT_START and limit is not None):
        return RestartDecision(None, crashes, ending.story)
    if limit is not None and crashes > limit:
        tries = f"{limit} restart{'' if limit == 1 else 's'}"
        return RestartDecision(None, crashes, f"{ending.story}; gave up after {tries}")
    # Doubling nothing would never slow a crash loop down.
    first = policy.backoff_ms if crashes <= 1 else max(policy.backoff_ms, 1)
    delay = min(first / 1000 * 2 ** min(max(crashes - 1, 0), 20), max(LONGEST_DELAY, first / 1000))
    return RestartDecision(
        delay, crashes, f"{ending.story}; restarting in {describe_seconds(delay)}"
    )


def describe_exit(code: int | None, story: str | None, lasted: float) -> Ending:
    if story or code is None:
        return Ending(Cause.CRASHED, story or "ended", lasted)
    if code < 0:
        return Ending(Cause.CRASHED, f"was killed by {signal_name(-code)}", lasted)
    return Ending(Cause.CRASHED if code else Cause.FINISHED, f"exited with code {code}", lasted)


def with_leftovers(ending: Ending, count: int) -> Ending:
    if not count or ending.cause is not Cause.FINISHED:
        return ending
    left = "a process, which was" if count == 1 else f"{count} processes, which were"
    story = f'{ending.story} and left {left} ended (if it is meant to fork, set "daemon": true)'
    return replace(ending, cause=Cause.FORKED_AWAY, story=story)


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
