"""runeya heartbeat"""

from typing import Any

import click

from ..ai_options import deadline_option, effort_option, model_option, tool_option
from ..editing import open_store, report
from ..group import Group
from ..options import json_option
from ..output import note, print_json, result, warn


@click.group(cls=Group)
def heartbeat() -> None:
    """Have the AI check the stack now and then, and speak only if something is wrong.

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
    """Run it on a cron schedule while the stack is up: by default, every 30 minutes.

    \b
    Examples:
      runeya heartbeat on
      runeya heartbeat on "0 9-18 * * mon-fri" --model haiku
    """
    from ...controller.state.ai_schedule_edits import set_heartbeat
    from ...core.ai_schedule import DEFAULT_HEARTBEAT
    from ..schedule_view import announce, schedule_wish

    store = open_store()
    wish = schedule_wish(DEFAULT_HEARTBEAT if cron is None else cron, **options)
    report(set_heartbeat(store, wish))
    announce(store, None)


@heartbeat.command()
def off() -> None:
    """Turn it off.

    \b
    Examples:
      runeya heartbeat off
    """
    from ...controller.state.ai_schedule_edits import set_heartbeat

    report(set_heartbeat(open_store(), None))


@heartbeat.command()
@json_option
def show(as_json: bool) -> None:
    """Say whether it is on, and how its last run went.

    \b
    Examples:
      runeya heartbeat show --json | jq .last.outcome
    """
    from ...controller.ai.schedule_listing import list_schedules
    from ...core.wire import encode
    from ..schedule_view import describe_heartbeat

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
    """Run one now, whether it is on or not. It exits 0 only if nothing is wrong.

    \b
    Examples:
      runeya heartbeat run
    """
    from ...controller.ai.schedule_listing import list_schedules
    from ...core.ai_schedule import Beat, Pulse
    from ..ai_options import run_wish
    from ..ai_runs import AiRuns
    from ..conversation_view import harmless

    store = open_store()
    if (usual := list_schedules(store).heartbeat) and not options["tool"]:
        options = {key: value or getattr(usual, key) for key, value in options.items()}
    wish = run_wish(**options)
    note(click.style("The AI is looking at the stack.", dim=True))
    with AiRuns(store.data) as runs:
        beat = Beat.from_json(runs.post("/heartbeat/runs", wish.to_json()))
    if as_json:
        print_json(beat.to_json())
    elif beat.conversation_id:
        result(harmless(beat.report or ""))
        note(click.style(f"To go on: runeya chat --resume {beat.conversation_id[:8]}", dim=True))
    else:
        result("Nothing is wrong.")
    click.get_current_context().exit(0 if beat.outcome is Pulse.QUIET else 1)
