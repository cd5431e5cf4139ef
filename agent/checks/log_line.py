"""The log check: healthy from the first line of this run that matches."""

import asyncio
import re
from contextlib import aclosing

from ...core.errors import RuneyaError
from ...core.logs.chunk import Role, Stream, Unpacker
from ...core.logs.query import LogFilter, LogQuery
from ...core.protocol.spec import Check
from ...parsers.search.scanner import Scanner
from ..logs.reader_process import read_in_process
from .target import CheckResult, CheckTarget

_OWN_OUTPUT = (Stream.STDOUT, Stream.STDERR)
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


async def await_line(check: Check, subject: CheckTarget) -> CheckResult:
    """It reads the store, so a line that came while no agent was there counts too."""
    try:
        if _SPECIAL.search(check.pattern):
            await _await_pattern(check.pattern, subject)
        else:
            await _await_text(check.pattern, subject)
    except RuneyaError as error:
        return CheckResult(False, str(error))
    return CheckResult(True, f"a line matched '{check.pattern}'")


async def _await_text(text: str, subject: CheckTarget) -> None:
    wanted = LogFilter(text=text, streams=_OWN_OUTPUT, raw=True)
    scanner, start = Scanner(subject.log.folder, wanted), subject.first_seq
    while True:
        end = subject.log.next_seq
        if any(found.role is Role.MATCH for found in scanner.forward(start, end)):
            return
        start = end
        await asyncio.sleep(0.025)


async def _await_pattern(pattern: str, subject: CheckTarget) -> None:
    """In a process of its own, because a regex that backtracks would freeze the agent."""
    folder = subject.log.folder
    query = LogQuery(
        owners=(folder.name,),
        filter=LogFilter(pattern=pattern, streams=_OWN_OUTPUT, raw=True),
        start={folder.name: subject.first_seq},
        follow=True,
    )
    unpacker = Unpacker()
    async with aclosing(read_in_process(folder.parent, query)) as output:
        async for data in output:
            if any(found.role is Role.MATCH for found in unpacker.feed(data)):
                return
    raise RuneyaError("the process that reads its log ended")
