"""A run's way through its graph, until an end, a failure or a question."""

from dataclasses import replace

from ....core.conversation import Choice, RunProgress
from ....core.errors import RuneyaError
from ..conversations.calling import Call
from ..conversations.run import Run
from .briefing import prompt_of
from .graph import Graph, Step, Way
from .routing import route

_STEPS, _MAX_STEPS = "steps", "maxSteps"
_ROLE = (
    "You carry out one step of a scenario: a fixed series of prompts that the user wrote. Do this "
    "step's task and no more. Nobody can answer you during a step, so ask nothing. Later steps "
    "see only your final message, so put in it all that they need."
)


class Walk:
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
                "Look for a loop that never ends, or raise the limit with --max-steps.",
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
