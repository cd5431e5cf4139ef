"""runeya scenario run, answer, schedule and rename"""

from typing import Any

import click

from ...core.errors import BadRequest, Conflict, unknown_name
from ...core.paths import DataDir
from ..arguments.ai_options import (
    deadline_option,
    effort_option,
    model_option,
    run_options,
    run_request,
    tool_option,
)
from ..arguments.options import json_option
from ..views.output import print_json, warn
from .editing import open_store, report

_steps_option = click.option(
    "--max-steps",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="End a run that makes more visits to nodes.  [default: 100]",
)


@click.command()
@click.argument("name")
@click.argument("words", metavar="[INPUT]", nargs=-1)
@run_options
@_steps_option
@click.option("--title", default="", metavar="TEXT", help="The title of the run's conversation.")
@json_option
def run(
    name: str,
    words: tuple[str, ...],
    max_steps: int | None,
    title: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a scenario. It exits 0 only if the run reaches an end of the graph.

    Every prompt node is given INPUT. Questions are answered on the terminal, or by a line each
    from stdin; with no answer, the run is left waiting. --tool, --model and --effort are for the
    nodes that name none.

    \b
    Examples:
      runeya scenario run fix-service --allow-changes
      echo 1 | runeya scenario run fix-service "The api is slow"
    """
    from urllib.parse import quote

    from ...controller.state.config.ai_definitions import SCENARIO, load_definition
    from ...core.protocol.conversation import DEFAULT_STEPS, ScenarioRequest
    from ..client.ai_runs import AiRuns
    from ..interactive.scenario import Follower

    data = DataDir.find()
    found = load_definition(open_store(data), SCENARIO, name)  # before any daemon starts
    request = ScenarioRequest(
        **vars(run_request(**options)),
        input=" ".join(words),
        max_steps=max_steps or DEFAULT_STEPS,
        title=title,
        is_cli=True,
    )
    reference = found.name if {"{", "}"} & set(found.id) else found.id  # no route takes these
    with AiRuns(data) as runs:
        path = f"/scenarios/{quote(reference, '')}/runs"
        code = Follower(runs, request.timeout, as_json).follow(path, request.to_json())
    click.get_current_context().exit(code)


@click.command()
@click.argument("conversation", metavar="ID")
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--question", "asked", metavar="ID", help="Answer only if this one is still asked.")
@click.option("--choice", metavar="NUMBER", help="Which way to go: a number, a label or an edge.")
@click.option(
    "--allow-changes/--read-only",
    default=None,
    help="From here on. By default, the run may do what it could before.",
)
@deadline_option
@json_option
def answer(
    conversation: str,
    words: tuple[str, ...],
    choice: str | None,
    asked: str | None,
    allow_changes: bool | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Answer the question that a run waits at, and follow it from there.

    ID is the run's conversation: its id, the beginning of that, or its title.

    \b
    Examples:
      runeya scenario answer 3f2a --choice 1 --allow-changes
      runeya scenario answer 3f2a "Use the staging database"
    """
    from ...controller.ai.conversations.preflight import require_turn
    from ...core.protocol.conversation import Answer
    from ..client.ai_runs import AiRuns
    from ..client.conversation_access import StoredConversations, path_of
    from ..interactive.scenario import Follower, read_answer

    data, text = DataDir.find(), " ".join(words)
    found = StoredConversations(data).read(conversation)
    require_turn(found.conversation, answering=True)
    question = found.messages[-1]
    if choice is None:
        choice, text = read_answer(text, question.choices)
    elif question.choices:
        choice, more = read_answer(choice, question.choices)
        text = f"{more} {text}".strip()
    given = Answer(
        text, choice, asked or question.uuid, allow_changes, timeout, run_request().inherit
    )
    with AiRuns(data) as runs:
        path = f"{path_of(found.conversation.id)}/answer"
        code = Follower(runs, timeout, as_json).follow(path, given.to_json())
    click.get_current_context().exit(code)


@click.command()
@click.argument("name", required=False)
@click.argument("cron", required=False)
@click.option("--off", is_flag=True, help="Remove its schedule.")
@click.option("--input", "text", default="", metavar="TEXT", help="The input of each run.")
@run_options
@_steps_option
@json_option
def schedule(
    name: str | None,
    cron: str | None,
    off: bool,
    text: str,
    allow_changes: bool,
    max_steps: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a scenario on a cron schedule while the stack is up, or list the schedules.

    A schedule is yours alone, and is not committed.

    \b
    Examples:
      runeya scenario schedule triage "0 9 * * mon-fri"
      runeya scenario schedule triage --off
      runeya scenario schedule
    """
    from ...controller.ai.schedule_listing import list_schedules
    from ...controller.state.config.ai_definitions import SCENARIO, show_definition
    from ...controller.state.edits.ai_schedules import schedule_scenario, unschedule_scenario
    from ...core.protocol.ai_schedule import ScenarioScheduleRequest
    from ..views.schedule import announce, print_schedules, schedule_request

    store = open_store()
    if off and (name is None or cron is not None):
        raise BadRequest("--off takes a NAME and no CRON.", "See: runeya scenario schedule --help")
    if cron is None and (text or allow_changes or max_steps or any(options.values())):
        raise BadRequest("These options need a CRON.", 'Give one, such as "0 9 * * *".')
    if name is not None and off:
        edited = unschedule_scenario(store, name)
        return print_json([]) if as_json else report(edited)
    key = None if name is None else show_definition(store, SCENARIO, name)["id"]
    if key and cron is not None:
        when = vars(schedule_request(cron, **options))
        request = ScenarioScheduleRequest(
            **when, input=text, allow_changes=allow_changes, max_steps=max_steps
        )
        edited = schedule_scenario(store, key, request)
        if not as_json:
            report(edited)
            return announce(store, key)
    listed = list_schedules(store)
    rows = [row for row in listed.scenarios if key in (None, row.scenario_id)]
    for problem in listed.problems:
        warn(problem)
    return print_json([row.to_json() for row in rows]) if as_json else print_schedules(rows)


@click.command()
@click.argument("name")
@click.argument("title", required=False)
@click.option("--node", "node_id", metavar="ID", help="Set this node's label instead.")
@click.option("--ai", is_flag=True, help="Have the AI choose the title, from the prompts.")
@tool_option
@model_option
@effort_option
def rename(name: str, title: str | None, node_id: str | None, ai: bool, **options: Any) -> None:
    """Rename a scenario or one of its nodes. Its id stays.

    \b
    Examples:
      runeya scenario rename triage morning-triage
      runeya scenario rename triage --node look --ai
    """
    from dataclasses import replace

    from ...controller.state.config.ai_definitions import SCENARIO, load_definition
    from ...controller.state.edits.ai_definitions import current_definition, replace_definition
    from ...core.protocol.conversation import TitleRequest
    from ..client.ai_runs import AiRuns

    if ai == (title is not None):
        raise BadRequest("Give either a TITLE or --ai.", "See: runeya scenario rename --help")
    store = open_store()
    found = load_definition(store, SCENARIO, name)
    nodes = [node for node in found.nodes if node_id in (None, node.id)]
    if node_id is not None and not nodes:
        fix = f"See them with: runeya scenario show {name!r} --json"
        raise unknown_name("node", node_id, (node.id for node in found.nodes), fix)
    if ai:
        request = TitleRequest(
            **vars(run_request(**options)), text="\n\n".join(n.prompt for n in nodes)
        )
        with AiRuns(store.data) as runs:
            title = runs.ask("/ai/title", request.to_json())["title"]
    with current_definition(store, SCENARIO, found.id) as design:
        for part in [design] if node_id is None else design["nodes"]:
            if node_id is None or part["id"] == node_id:
                key, seen = ("name", found.name) if node_id is None else ("label", nodes[0].label)
                if ai and part[key] != seen:
                    raise Conflict(f"It was renamed to '{part[key]}' meanwhile, and that stays.")
                part[key] = title
        edited = replace_definition(store, SCENARIO, found.id, design)
    if node_id is not None:
        edited = replace(edited, message=f"The node '{node_id}' is now labelled '{title}'.")
    report(edited)
