"""A run's way through its graph, until an end, a failure or a question."""

from collections.abc import Sequence
from dataclasses import replace

from ....core.errors import RuneyaError
from ....core.protocol.conversation import Choice, Message, MessageType, RunProgress
from ..conversations.caller import Call
from ..conversations.prompts import untrusted
from ..conversations.run import Run
from .graph import Graph, Step, Way
from .routing import instruction, route, without_token

MOST_CONTEXT = 200_000  # characters, shared among the outputs


def prompt_of(graph: Graph, step: Step, messages: Sequence[Message], previous: Step | None) -> str:
    """`messages` are the run's so far. An answer always reaches the step that it leads to."""
    wanted = graph.context_of(step) | ({previous.id} if previous and previous.asks else set())
    outputs = [(graph.step(key), m) for key, m in _outputs(messages).items() if key in wanted]
    texts = _fit([_text(source, message) for source, message in outputs], MOST_CONTEXT)
    given = (m.text for m in messages if m.type is MessageType.USER and not m.speaker)
    parts = [f"## What the user asked for\n{text}" for text in given]
    for (source, _), text in zip(outputs, texts, strict=True):
        label = source.speaker.label
        if source.asks:  # the user's own words are to be followed
            parts.append(f'## What the user was asked at the step "{label}"\n{text}')
        else:
            parts.append(f'## The output of the step "{label}"\n{untrusted(text)}')
    task = step.prompt.strip() or step.speaker.label
    parts.append(f"## Your task\n{task}" if parts else task)
    parts.append(instruction([graph.describe(way) for way in graph.ways_from(step)]))
    return "\n\n".join(filter(None, parts))


def _outputs(messages: Sequence[Message]) -> dict[str, Message]:
    """By node, the last thing said in its latest visit, in the order of those visits."""
    latest: dict[str, Message] = {}
    for message in messages:
        if message.speaker and message.type in (MessageType.ASSISTANT, MessageType.USER):
            latest.pop(message.speaker.id, None)
            latest[message.speaker.id] = message
    return latest


def _text(source: Step, message: Message) -> str:
    if source.asks:
        return f"{source.prompt.strip()}\n\nTheir answer: {message.text}".strip()
    return without_token(message.text)


def _fit(texts: Sequence[str], room: int) -> list[str]:
    """Short ones stay whole, and long ones share the rest, each losing its middle."""
    fitted = list(texts)
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        text, share = texts[at], room // (len(texts) - done)
        if len(text) > share:
            gap = f"\n[{len(text) - share // 2 * 2:,} characters left out]\n"
            fitted[at] = text[: share // 2] + gap + text[len(text) - share // 2 :]
        room -= min(len(text), share)
    return fitted


_STEPS, _MAX_STEPS = "steps", "maxSteps"
_ROLE = (
    "You carry out one step of a scenario: a fixed series of prompts that the user wrote. Do this "
    "step's task and no more. Nobody can answer you during a step, so ask nothing. Later steps "
    "see only your final message, so put in it all that they need."
)


class Executor:
    """All that it knows is in the run's progress and messages, so any controller can go on."""

    def __init__(self, run: Run, graph: Graph) -> None:
        self._run = run
        self._graph = graph

    async def begin(self, max_steps: int) -> None:
        self._run.report(RunProgress(counts={_STEPS: 0, _MAX_STEPS: max_steps}))
        await self._go(self._graph.start, None)

    async def resume(self, asked: Step, way: Way | None) -> None:
        await self._go(self._leave(asked, way), asked)

    async def _go(self, step: Step | None, previous: Step | None) -> None:
        while step:
            self._enter(step)
            try:
                way = await self._perform(step, previous)
            except (RuneyaError, OSError):
                self._run.report(replace(self._run.progress, working=(), failed=(step.id,)))
                raise
            previous, step = step, self._leave(step, way)

    async def _perform(self, step: Step, previous: Step | None) -> Way | None:
        graph, run, speaker = self._graph, self._run, step.speaker
        ways = graph.ways_from(step)
        if step.asks:
            choices = choices_at(graph, step) if len(ways) > 1 else ()
            run.wait_for_user(step.prompt.strip() or speaker.label, speaker, choices)
        prompt = prompt_of(graph, step, run.messages, previous)
        reply = await run.call(
            Call(prompt, speaker, step.ai_cli, step.model or None, step.effort, _ROLE)
        )
        taken = route(reply.text, len(ways), speaker.label)
        return None if taken is None else ways[taken]

    def _enter(self, step: Step) -> None:
        now = self._run.progress
        if len(now.path) >= (limit := now.counts.get(_MAX_STEPS, 0)):
            raise RuneyaError(
                f"The run was stopped at its step limit of {limit}, before '{step.speaker.label}'.",
                "Look for a loop that never ends, or raise the step limit (--max-steps).",
            )
        self._run.report(
            replace(
                now,
                path=(*now.path, step.id),
                working=(step.id,),
                finished=tuple(each for each in now.finished if each != step.id),
                counts=now.counts | {_STEPS: len(now.path) + 1},
            )
        )

    def _leave(self, step: Step, way: Way | None) -> Step | None:
        now = self._run.progress
        edges = (*now.edges, way.id) if way else now.edges
        self._run.report(replace(now, edges=edges, working=(), finished=(*now.finished, step.id)))
        return way and self._graph.step(way.target)


def choices_at(graph: Graph, step: Step) -> list[Choice]:
    return [Choice(way.id, graph.describe(way)) for way in graph.ways_from(step)]
