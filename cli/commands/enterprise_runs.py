"""runeya enterprise run and generate"""

from typing import Any

import click

from ...core.paths import DataDir
from ..arguments.ai_options import (
    deadline_option,
    effort_option,
    model_option,
    run_options,
    run_request,
    text_of,
    tool_option,
)
from ..arguments.options import json_option
from ..views.output import note, print_json, result, warn
from .editing import one_line, open_store


@click.command()
@click.argument("name")
@click.argument("words", metavar="BRIEF", nargs=-1, required=True)
@run_options
@click.option(
    "--max-calls",
    type=click.IntRange(1, 5000),
    default=50,
    metavar="N",
    help="The most AI calls in all.  [default: 50]",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 16),
    default=3,
    metavar="N",
    help="The most AI calls at once.  [default: 3]",
)
@json_option
def run(
    name: str,
    words: tuple[str, ...],
    max_calls: int,
    concurrency: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Give the leader a brief, to delegate down the chart, and print the one answer.

    A "-" in the BRIEF stands for stdin. Nothing is changed without --allow-changes.

    \b
    Examples:
      runeya enterprise run review "Can this branch ship?"
      git diff | runeya enterprise run review --max-calls 20 "Review this:" -
    """
    from urllib.parse import quote

    from ...controller.ai.conversations.store import workspace_of
    from ...controller.ai.enterprises.requests import EnterpriseRequest
    from ...controller.state.config.ai_definitions import ENTERPRISE, load_definition
    from ..client.ai_runs import AiRuns
    from ..views.enterprise import ProgressView, print_ending

    data = DataDir.find()
    found = load_definition(open_store(data), ENTERPRISE, name)  # before any daemon starts
    request = EnterpriseRequest(
        **vars(run_request(**options)),
        brief=text_of(words),
        max_calls=max_calls,
        concurrency=concurrency,
        is_cli=True,
    )
    request.check()
    reference = found.name if {"{", "}"} & set(found.id) else found.id  # no route takes these
    with AiRuns(data) as runs:
        path = f"/enterprises/{quote(reference, '')}/runs"
        ending = runs.run(path, request.to_json(), ProgressView())
        print_ending(ending, data.path / str(workspace_of(ending.conversation.id)), as_json)
    click.get_current_context().exit(ending.exit_code)


@click.command()
@click.argument("words", metavar="BRIEF", nargs=-1, required=True)
@click.option("--name", metavar="NAME", help="Of the new enterprise. By default the AI's choice.")
@click.option("--add-to", metavar="NAME", help="Add the people to this enterprise instead.")
@click.option("--reports-to", metavar="PERSON", help="With --add-to: put them under this person.")
@click.option("--people", type=click.IntRange(1, 50), metavar="N", help="Make at most so many.")
@click.option("--dry-run", is_flag=True, help="Show the chart, and save nothing.")
@tool_option
@model_option
@effort_option
@deadline_option
@json_option
def generate(
    words: tuple[str, ...],
    name: str | None,
    add_to: str | None,
    reports_to: str | None,
    people: int | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Have the AI draw up an enterprise, or more people for one.

    \b
    Examples:
      runeya enterprise generate --name review "A team that reviews a change before it ships"
      runeya enterprise generate --add-to review --people 2 "Accessibility and translations"
    """
    from ...controller.ai.enterprises.requests import ChartRequest, Proposal
    from ...controller.state.models.enterprise import Enterprise
    from ..client.ai_runs import AiRuns
    from ..views.ai_definition import draw_enterprise

    data = DataDir.find()
    request = ChartRequest(
        **vars(run_request(**options)),
        brief=text_of(words),
        people=people,
        name=name,
        enterprise=add_to,
        parent_id=reports_to,
        save=not dry_run,
    )
    request.check()
    with AiRuns(data) as runs:
        note("Drawing up the chart…")
        proposal = Proposal.from_json(runs.ask("/enterprises/generate", request.to_json()))
    for repair in proposal.repairs:
        warn(one_line(repair))
    if as_json:
        print_json(proposal.to_json())
        return
    made = Enterprise.model_validate(proposal.enterprise)
    result("\n".join(draw_enterprise(made)))
    count = f"{len(proposal.added)} new {'person' if len(proposal.added) == 1 else 'people'}"
    note(f"Saved '{one_line(made.name)}' with {count}." if proposal.saved else "Nothing was saved.")
