"""Starting a scenario, answering its questions, and having the AI name it."""

import asyncio
from typing import Any

from ....core.errors import BadRequest, Conflict, NotFound, RuneyaError
from ....core.protocol.conversation import (
    MOST_STEPS,
    Answer,
    ConversationRow,
    MessageType,
    RunRequest,
    ScenarioRequest,
    Started,
    TitleRequest,
    Tool,
    Transcript,
)
from ...state.config.ai_definitions import SCENARIO, find_entry, read_entries
from ...state.secrets.known_secrets import masker_of
from ...state.store.state_store import StateStore
from ..conversations.live import new_message
from ..conversations.operations import Conversations
from ..conversations.preflight import require_turn
from ..conversations.prompts import untrusted
from ..conversations.titles import NAMED_BY
from .executor import Executor, choices_at
from .graph import Graph, Step, apply_request
from .routing import choose

_LONGEST_TEXT = 50_000
_ENTITLE = (
    "Reply with a title of at most five words that says what the prompts below are for, and "
    "nothing else.\n\n"
)


async def start_scenario(
    conversations: Conversations, store: StateStore, reference: str, request: ScenarioRequest
) -> Started:
    if not 1 <= request.max_steps <= MOST_STEPS:
        message = f"The step limit must be from 1 to {MOST_STEPS:,}."
        raise BadRequest(message, "Leave it out for the default.", field="maxSteps")
    _check_length(request.input, "input")
    design = await asyncio.to_thread(_copy_of, store, reference, request)
    graph = Graph.from_json(design)
    _require_prompts(graph)
    tool = _require_tools(conversations, graph, graph.start, request.inherit)
    own = RunRequest(tool, None, None, request.allow_changes, request.timeout, request.inherit)
    conversations.check(own)
    row = ConversationRow(
        "", request.title, neutral_title=graph.name, scenario_id=design["id"], is_cli=request.is_cli
    )
    row = await conversations.create(row)
    notice = f"The scenario '{graph.name}' begins. {_permission(request.allow_changes)}"
    opening = [new_message(MessageType.NOTICE, notice, design=design)]
    opening += [new_message(MessageType.USER, request.input)] if request.input.strip() else []
    return await conversations.start(
        row.id, lambda run: Executor(run, graph).begin(request.max_steps), own, opening
    )


async def answer_question(conversations: Conversations, reference: str, given: Answer) -> Started:
    """An answer that is refused leaves the run waiting."""
    _check_length(given.answer, "answer")
    found = await conversations.read(reference)
    row = found.conversation
    require_turn(row, answering=True)
    graph, question = Graph.from_json(definition_of(found)), found.messages[-1]
    if not question.speaker or not question.uuid.startswith(given.question or ""):
        raise Conflict("That question has been answered already.", "Read the new one first.")
    asked = graph.step(question.speaker.id)
    chosen = choose(choices_at(graph, asked), given.choice)
    way = next((each for each in graph.edges if chosen and each.id == chosen.id), None)
    tool = _require_tools(conversations, graph, way and graph.step(way.target), given.inherit)
    allowed = row.allow_changes if given.allow_changes is None else given.allow_changes
    picked = (chosen,) if chosen and question.choices else ()
    text = "\n".join(filter(None, (*(each.label for each in picked), given.answer.strip())))
    opening = [new_message(MessageType.USER, text, speaker=asked.speaker, choices=picked)]
    if allowed != row.allow_changes:
        opening.append(new_message(MessageType.NOTICE, _permission(allowed)))
    return await conversations.start(
        row.id,
        lambda run: Executor(run, graph).resume(asked, way),
        RunRequest(tool, None, None, allowed, given.timeout, given.inherit),
        opening,
        answering=True,
        after=question.uuid,
    )


async def suggest_title(conversations: Conversations, request: TitleRequest) -> str:
    if not request.text.strip():
        raise BadRequest("There is no text to name it by.", "Write a prompt first.", field="text")
    text = conversations.check(request).mask(request.text)[:NAMED_BY]
    return await conversations.title(_ENTITLE + untrusted(text), text, request)


def definition_of(transcript: Transcript) -> dict[str, Any]:
    """The scenario as it was when this run began."""
    if design := next((each.design for each in transcript.messages if each.design), None):
        return design
    raise NotFound("This conversation is no run of a scenario.", "See: runeya scenario run --help")


def _copy_of(store: StateStore, reference: str, request: RunRequest) -> dict[str, Any]:
    entry = find_entry(SCENARIO, read_entries(store, SCENARIO), reference)
    scenario = entry.valid()
    return apply_request(entry.shown(masker_of(store)), scenario, request)


def _require_prompts(graph: Graph) -> None:
    """Refuse an empty node that the run can reach. A question may go by its label, if connected."""
    joined = {end for way in graph.edges for end in (way.source, way.target)}
    for step in graph.ahead_of(graph.start):
        if not (step.prompt.strip() or (step.asks and (step.id in joined or not joined))):
            why = ", and is the start since no edge leads to it" * (step.id not in joined)
            message = f"The node '{step.speaker.label}' has no prompt{why}."
            raise BadRequest(message, "Write its prompt, or remove the node.")


def _require_tools(
    conversations: Conversations, graph: Graph, first: Step | None, inherit: dict[str, str] | None
) -> Tool | None:
    """For every step that can be reached, so that none is missed halfway. Returns the first."""
    steps = [step for step in (first, *graph.ahead_of(first)) if not step.asks] if first else []
    for (tool, model), step in {(s.ai_cli, s.model): s for s in reversed(steps)}.items():
        try:
            conversations.check(RunRequest(tool, model or None, inherit=inherit))
        except RuneyaError as error:
            if not error.field:
                raise
            other = " Or choose the other tool, for this node or for the run (--tool)."
            raise type(error)(
                f"The step '{step.speaker.label}' can't run. {error.message}",
                f"{error.fix}{other if error.field == 'tool' else ''}",
                field=error.field,
            ) from None
    return steps[0].ai_cli if steps else None


def _check_length(text: str, field: str) -> None:
    if len(text) > _LONGEST_TEXT:
        raise BadRequest(
            f"The {field} may have at most {_LONGEST_TEXT:,} characters.",
            "Put the text in a file, and name that.",
            field=field,
        )


def _permission(allow_changes: bool) -> str:
    return "Its steps may make changes." if allow_changes else "Its steps are read-only."
