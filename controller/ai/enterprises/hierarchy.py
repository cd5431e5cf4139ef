"""Running an enterprise: tasks go down the chart, and results come back up."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from ....core.errors import RuneyaError
from ....core.protocol.conversation import MessageType, RunProgress
from ..conversations.caller import Call, Reply
from ..conversations.records import Session
from ..conversations.run import Run
from ..tools.stream import SessionLost, ToolFailed
from .chart import Member, addressee
from .delegation import Reading, read_reply
from .prompts import Outcome, Prompts, left_undone
from .requests import EnterpriseRequest
from .templates import excerpt
from .workspace import Workspace

ROUNDS = 5  # of delegation, in one task
_OF_A_TASK = 100


class State(Enum):
    WAITING = auto()  # for a turn to run, or for their reports
    WORKING = auto()
    FINISHED = auto()
    FAILED = auto()


class RunState:
    """A call is promised before it is needed, so nobody is left unable to report back."""

    def __init__(self, most: int, concurrency: int, report: Callable[[RunProgress], None]) -> None:
        self.free = most
        self._counts = {"calls": 0, "maxCalls": most, "concurrency": concurrency, "undone": 0}
        self._slots = asyncio.Semaphore(concurrency)
        self._states: dict[str, State] = {}
        self._report = report

    def promise(self, *, leaving: int = 0) -> bool:
        """Set one call aside, if that leaves so many free."""
        granted = self.free > leaving
        self.free -= granted
        return granted

    def release(self) -> None:
        self.free += 1

    @asynccontextmanager
    async def turn(self, member: Member) -> AsyncIterator[None]:
        """For one call that was promised. Between turns, nobody holds a slot."""
        async with self._slots:
            self._counts["calls"] += 1
            self.mark(State.WORKING, member)
            try:
                yield
            finally:
                self.mark(State.WAITING, member)

    def mark(self, state: State, *members: Member) -> None:
        self._states |= {member.id: state for member in members}
        self._publish()

    def count_undone(self, count: int) -> None:
        self._counts["undone"] = count
        self._publish()

    def _publish(self) -> None:
        def those(state: State) -> tuple[str, ...]:
            return tuple(key for key, each in self._states.items() if each is state)

        self._report(
            RunProgress(
                path=tuple(self._states),
                working=those(State.WORKING),
                finished=those(State.FINISHED),
                failed=those(State.FAILED),
                counts=dict(self._counts),
            )
        )


@dataclass
class _Desk:
    """What one person has been through in this run."""

    session: Session | None = None
    history: list[str] = field(default_factory=list)  # for a tool that has lost the session
    unreadable: list[str] = field(default_factory=list)  # in their latest round of delegation
    unserved: dict[Member, str] = field(default_factory=dict)  # reports whose task is not done
    others: list[str] = field(default_factory=list)

    @property
    def gaps(self) -> list[str]:
        return [*self.others, *self.unserved.values(), *self.unreadable]


class Hierarchy:
    def __init__(
        self, run: Run, request: EnterpriseRequest, prompts: Prompts, workspace: Workspace
    ) -> None:
        self._run, self._prompts, self._workspace = run, prompts, workspace
        self._standing = RunState(request.max_calls, request.concurrency, run.report)
        self._desks = defaultdict[Member, _Desk](_Desk)
        self._limit = (
            f"the limit of {request.max_calls} {'call' if request.max_calls == 1 else 'calls'}"
        )
        self._log_failed = False

    async def answer(self) -> None:
        """The conversation's last message from the AI is then the answer."""
        leader, run = self._prompts.chart.leader, self._run
        self._standing.promise()
        self._standing.mark(State.WAITING, leader)
        try:
            answer = await self._carry_out(leader, self._prompts.brief, [])
        except RuneyaError as error:
            await self._fail(leader, error)
            raise RuneyaError(f"{leader.name} failed: {error.message}", error.fix) from None
        if gaps := [gap for desk in self._desks.values() for gap in desk.gaps]:
            answer = f"{answer}\n\n{left_undone(gaps)}".strip()
            self._standing.count_undone(len(gaps))
        last = next(m for m in reversed(run.messages) if m.type is MessageType.ASSISTANT)
        if last.text.strip() != answer:
            run.say(MessageType.ASSISTANT, answer, provider=run.caller.tool)

    async def _report(self, member: Member, task: str) -> Outcome:
        received: list[Outcome] = []
        try:
            return Outcome(member, await self._carry_out(member, task, received))
        except RuneyaError as error:
            await self._fail(member, error)
            text = f"{member.name} failed: {error.message}"
            self._run.say(MessageType.NOTICE, text, member.speaker, failed=True)
            return Outcome(member, error.message + self._prompts.salvage(received), failed=True)

    async def _carry_out(self, member: Member, task: str, received: list[Outcome]) -> str:
        """Its first call is promised already."""
        giver = member.manager.name if member.manager else "the user"
        await self._log(member, f"Task from {giver}", task)
        news, rounds = self._prompts.task(member, task), ROUNDS
        while True:
            text, may_delegate = await self._turn(member, news, rounds)
            reading = read_reply(text) if member.reports else Reading((), text, False)
            if not (may_delegate and (reading.delegations or reading.garbled)):
                break
            await self._log(member, "Delegation", text)
            outcomes, problems = await self._delegate(member, reading)
            received += outcomes
            news, rounds = self._prompts.results(outcomes, problems), rounds - 1
        await self._log(member, f"Report to {giver}", text)
        limit = self._limit if rounds else f"the limit of {ROUNDS} rounds"
        gaps = [
            f"{_asked(member, each.to, each.task)}: over {limit}." for each in reading.delegations
        ]
        if rounds == ROUNDS and member.reports and not (may_delegate or gaps):
            gaps.append(f"{member.name} worked without their reports, because of {limit}.")
        self._desks[member].others += gaps
        if gaps:
            await self._log(member, "Not carried out", "\n".join(f"- {gap}" for gap in gaps))
        self._standing.mark(State.FINISHED, member)
        return reading.rest or f"{member.name} gave no report.{self._prompts.salvage(received)}"

    async def _turn(self, member: Member, news: str, rounds: int) -> tuple[str, bool]:
        """Their reply, and whether they may delegate. If they do, their next call is promised."""
        standing, delegates = self._standing, False
        async with standing.turn(member):
            may_delegate = bool(member.reports and rounds) and standing.promise(leaving=1)
            spare, first = standing.free if may_delegate else 0, rounds == ROUNDS
            step = self._prompts.next_step(member, spare=spare, rounds=rounds, first=first)
            try:
                text = await self._ask(member, news, step)
                reading = read_reply(text)
                delegates = bool(reading.delegations or reading.garbled)
            finally:
                if may_delegate and not delegates:
                    standing.release()
        return text, may_delegate

    async def _ask(self, member: Member, news: str, step: str) -> str:
        desk, reply = self._desks[member], None

        async def call(*parts: str, session: Session | None = None) -> Reply:
            role = self._prompts.role(member)
            prompt = "\n".join([*parts, news, step])
            return await self._run.call(
                Call(prompt, member.speaker, instructions=role, session=session)
            )

        if desk.session:
            with suppress(SessionLost):
                reply = await call(session=desk.session)
        reply = reply or await call(*desk.history)
        if not (text := reply.text.strip()):
            raise ToolFailed("The reply was empty.", "Try again.")
        desk.session = reply.session
        desk.history += [news, f"## You replied\n\n{text}\n"]
        return text

    async def _delegate(self, member: Member, reading: Reading) -> tuple[list[Outcome], list[str]]:
        desk, tasks = self._desks[member], defaultdict[Member, list[str]](list)
        desk.unreadable = []
        for each in reading.delegations:
            if not (report := addressee(each.to, member.reports)):
                why = "no direct report goes by that name"
                desk.unreadable.append(f"{_asked(member, each.to, each.task)}: {why}.")
            elif each.task:
                tasks[report].append(each.task)
            else:
                desk.unreadable.append(f"{member.name} gave {report.name} an empty task.")
        if reading.garbled:
            desk.unreadable.append(f"A <delegate> block of {member.name} could not be read.")
        problems, granted = list(desk.unreadable), {}
        for report, parts in tasks.items():
            if self._standing.promise():
                granted[report] = "\n\n".join(parts)
            else:
                problems.append(f"{_asked(member, report.name, parts[0])}: over {self._limit}.")
                desk.unserved[report] = problems[-1]
        if problems:
            listed = "\n".join(f"- {problem}" for problem in problems)
            self._run.say(MessageType.NOTICE, f"Not carried out:\n{listed}", member.speaker)
            await self._log(member, "Not carried out", listed)
        self._standing.mark(State.WAITING, *granted)
        async with asyncio.TaskGroup() as group:
            running = [group.create_task(self._report(*given)) for given in granted.items()]
        outcomes = [each.result() for each in running]
        for outcome in outcomes:
            desk.unserved.pop(report := outcome.member, None)
            if outcome.failed:
                why = excerpt(outcome.text.partition("\n")[0], 2 * _OF_A_TASK)
                desk.unserved[report] = f"{_asked(member, report.name, granted[report])}: {why}"
        return outcomes, problems

    async def _fail(self, member: Member, error: RuneyaError) -> None:
        self._standing.mark(State.FAILED, member)
        await self._log(member, "Failed", error.message)

    async def _log(self, member: Member, heading: str, text: str) -> None:
        try:
            await asyncio.to_thread(self._workspace.log, member, heading, text)
        except OSError as error:  # the conversation has the replies too, so the work goes on
            if not self._log_failed:
                self._log_failed = True
                self._run.say(MessageType.NOTICE, f"A work log could not be written: {error}")


def _asked(member: Member, whom: str, task: str) -> str:
    whom = excerpt(whom, _OF_A_TASK) or "nobody"
    return f'{member.name}\'s task for {whom}, "{excerpt(task, _OF_A_TASK)}"'
