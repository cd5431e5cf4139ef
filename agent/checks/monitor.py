"""When to ask: often until a service is healthy, then at its interval."""

import asyncio
import re
from collections.abc import Callable

from ...core.clock import describe_seconds
from ...core.errors import RuneyaError
from ...core.protocol.spec import Check, CheckType
from .command import ask_command
from .log_line import await_line
from .network import ask_http, ask_tcp
from .ownership import Ownership
from .target import CheckResult, CheckTarget


async def _ask_engine(check: Check, subject: CheckTarget) -> CheckResult:
    assert not isinstance(subject.ownership, Ownership)
    async with asyncio.timeout(check.timeout_ms / 1000):
        return await subject.ownership.ask(subject.spec.ready_after_ms, check.port)


_ASK = {
    CheckType.HTTP: ask_http,
    CheckType.TCP: ask_tcp,
    CheckType.EXEC: ask_command,
    CheckType.CONTAINER: _ask_engine,
}
_PASSES_PER_STEP = 5
_MOST_INTERVALS = 5


def pause_before_next(check: Check, waited: float, was_healthy: bool, passes: int = 0) -> float:
    """Until it is healthy, a tenth of the wait so far: readiness is seen at most 10% late.

    Then it is the interval, which may grow with the `passes` in a row.
    """
    interval = check.interval_ms / 1000
    if check.backs_off:
        interval *= min(1 + passes // _PASSES_PER_STEP, _MOST_INTERVALS)
    quickest = 0.1 if check.type in (CheckType.EXEC, CheckType.CONTAINER) else 0.025
    return interval if was_healthy else min(interval, max(quickest, waited / 10))


async def monitor(
    check: Check,
    subject: CheckTarget,
    was_healthy: bool,
    report: Callable[[bool, str], None],
    unattended: asyncio.Event,
) -> None:
    if not was_healthy:
        await asyncio.sleep(check.initial_delay_ms / 1000)
    if check.type is CheckType.LOG:
        if not was_healthy:
            report(False, f"no line has matched '{check.pattern}'")
            while not (answer := await await_line(check, subject)).passed:  # its reader died
                report(*answer)
                await asyncio.sleep(check.interval_ms / 1000)
            report(*answer)
        return
    waited, passes = 0.0, 0
    while True:
        if was_healthy:  # a probe would hit a breakpoint, or find the service paused at one
            await unattended.wait()
        answer = await _ask(check, subject)
        if was_healthy and not (answer.passed or unattended.is_set()):
            continue
        passes = passes + 1 if answer.passed else 0
        was_healthy |= answer.passed
        report(*answer)
        waited += (pause := pause_before_next(check, waited, was_healthy, passes))
        await asyncio.sleep(pause)


async def _ask(check: Check, subject: CheckTarget) -> CheckResult:
    try:
        return await _ASK[check.type](check, subject)
    except TimeoutError:
        url = re.sub(r"//[^/]*@", "//", check.url, count=1)  # less any password
        what = {CheckType.HTTP: url, CheckType.TCP: f"port {check.port}"}
        limit = describe_seconds(check.timeout_ms / 1000)
        return CheckResult(
            False, f"no answer from {what.get(check.type, 'the check')} within {limit}"
        )
    except RuneyaError as error:
        return CheckResult(False, str(error))
