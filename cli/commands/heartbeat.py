"""runeya heartbeat"""

from typing import Any

import click

from ..arguments.ai_options import (
    deadline_option,
    effort_option,
    model_option,
    run_request,
    tool_option,
)
from ..arguments.options import json_option
from ..group import Group
from ..views.output import note, print_json, result, warn
from .editing import open_store, report


@click.group(cls=Group)
def heartbeat() -> None:
    """Have the AI check the stack on a schedule, and report only problems.

    It is read-only. What it checks is in .runeya/heartbeat.private.md.

    \b
    Examples:
      runeya heartbeat run
      runeya heartbeat on @hourly
    """


@heartbeat.command()
@click.argument("cron", required=False)
@tool_option
@model_option
@effort_option
@deadline_option
def on(cron: str | None, **options: Any) -> None:
    """Run the heartbeat on a cron schedule while the stack is up: by default, every 30 minutes.

    \b
    Examples:
      runeya heartbeat on
      runeya heartbeat on "0 9-18 * * mon-fri" --model haiku
    """
    from ...controller.state.edits.ai_schedules import set_heartbeat
    from ...core.protocol.ai_schedule import DEFAULT_HEARTBEAT
    from ..views.schedule import announce, schedule_request

    store = open_store()
    request = schedule_request(DEFAULT_HEARTBEAT if cron is None else cron, **options)
    report(set_heartbeat(store, request))
    announce(store, None)


@heartbeat.command()
def off() -> None:
    """Turn the heartbeat off.

    \b
    Examples:
      runeya heartbeat off
    """
    from ...controller.state.edits.ai_schedules import set_heartbeat

    report(set_heartbeat(open_store(), None))


@heartbeat.command()
@json_option
def show(as_json: bool) -> None:
    """Show whether the heartbeat is on, and how its last run went.

    \b
    Examples:
      runeya heartbeat show --json | jq .last.outcome
    """
    from ...controller.ai.schedule_listing import list_schedules
    from ...core.protocol.wire import encode
    from ..views.schedule import describe_heartbeat

    listed = list_schedules(open_store())
    for problem in listed.problems:
        warn(problem)
    if as_json:
        print_json(encode({"heartbeat": listed.heartbeat, "last": listed.last_heartbeat}))
    else:
        result(describe_heartbeat(listed.heartbeat, listed.last_heartbeat))


@heartbeat.command()
@tool_option
@model_option
@effort_option
@deadline_option
@json_option
def run(as_json: bool, **options: Any) -> None:
    """Run the heartbeat now, even if it is off. It exits 0 only if nothing is wrong.

    \b
    Examples:
      runeya heartbeat run
    """
    from ...controller.ai.schedule_listing import list_schedules
    from ...core.protocol.ai_schedule import Beat, HeartbeatOutcome
    from ..client.ai_runs import AiRuns
    from ..views.conversation import harmless

    store = open_store()
    if (usual := list_schedules(store).heartbeat) and not options["tool"]:
        options = {key: value or getattr(usual, key) for key, value in options.items()}
    request = run_request(**options)
    note(click.style("The AI is looking at the stack.", dim=True))
    with AiRuns(store.data) as runs:
        beat = Beat.from_json(runs.ask("/heartbeat/runs", request.to_json()))
    if as_json:
        print_json(beat.to_json())
    elif beat.conversation_id:
        result(harmless(beat.report or ""))
        note(click.style(f"To go on: runeya chat --resume {beat.conversation_id[:8]}", dim=True))
    else:
        result("Nothing is wrong.")
    click.get_current_context().exit(0 if beat.outcome is HeartbeatOutcome.QUIET else 1)
