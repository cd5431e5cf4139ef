"""runeya conversation"""

from typing import TYPE_CHECKING

import click

from ...core.clock import describe_seconds, epoch_ms
from ...core.errors import BadRequest
from ...core.paths import DataDir
from ..arguments.ai_options import model_option, run_request, tool_option
from ..arguments.options import json_option
from ..group import Group
from ..views.output import note, print_json, print_table, result, warn
from .recall import searching

if TYPE_CHECKING:
    from ...core.protocol.conversation import ConversationRow
    from ..client.conversation_access import StoredConversations

_id_argument = click.argument("reference", metavar="ID")


@click.group(cls=Group)
def conversation() -> None:
    """List, read, search and remove AI conversations.

    An ID is a conversation's id, the beginning of one, or its title. All of this works with the
    stack down.

    \b
    Examples:
      runeya conversation list
      runeya conversation search "connection refused"
      runeya conversation export 3f2a > chat.jsonl
    """


@conversation.command("list")
@click.option("--all", "everything", is_flag=True, help="The archived ones too.")
@click.option("--archived", is_flag=True, help="Only the archived ones.")
@json_option
def list_conversations(everything: bool, archived: bool, as_json: bool) -> None:
    """List the conversations, the latest first.

    \b
    Example:
      runeya conversation list --all
    """
    rows = _stored().rows(archived=None if everything else archived)
    _print(rows, as_json, "There are no such conversations. Begin one: runeya chat")


@conversation.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@json_option
def search(words: tuple[str, ...], as_json: bool) -> None:
    """Find TEXT in titles and messages, archived ones too.

    After 'runeya recall download', it also finds what means the same.

    \b
    Example:
      runeya conversation search "port 5432"
    """
    if not (text := " ".join(words)).strip():
        raise BadRequest("There is nothing to search for.", "Give some text.")
    with searching():
        rows = _stored().rows(text)
    _print(rows, as_json, "No conversation has that text.")


@conversation.command()
@_id_argument
@json_option
def show(reference: str, as_json: bool) -> None:
    """Print all of a conversation's messages.

    \b
    Example:
      runeya conversation show 3f2a
    """
    from ..views.conversation import describe_transcript

    found = _stored().read(reference)
    return print_json(found.to_json()) if as_json else result(describe_transcript(found))


@conversation.command()
@_id_argument
@click.argument("title", required=False)
@click.option("--ai", "by_ai", is_flag=True, help="Have the AI choose the title.")
@tool_option
@model_option
def rename(
    reference: str, title: str | None, by_ai: bool, tool: str | None, model: str | None
) -> None:
    """Give a conversation a TITLE, or have the AI choose one.

    \b
    Examples:
      runeya conversation rename 3f2a "The slow checkout"
      runeya conversation rename 3f2a --ai
    """
    if by_ai == (title is not None):
        raise BadRequest("It takes either a TITLE or --ai.", "Give one of them.")
    if by_ai:
        from ..client.ai_runs import AiRuns
        from ..client.conversation_access import path_of

        path, request = path_of(_stored().read(reference).conversation.id), run_request(tool, model)
        with AiRuns(DataDir.find()) as runs:
            title = runs.ask(f"{path}/title", request.to_json())["title"]
    else:
        title = _stored().amend(reference, title).title
    result(f"Renamed it to '{title}'.")


@conversation.command()
@_id_argument
def archive(reference: str) -> None:
    """Hide a conversation from the list.

    \b
    Example:
      runeya conversation archive 3f2a
    """
    result(f"Archived {_name(_stored().amend(reference, archived=True))}.")


@conversation.command()
@_id_argument
def unarchive(reference: str) -> None:
    """Bring a conversation back into the list.

    \b
    Example:
      runeya conversation unarchive 3f2a
    """
    result(f"Unarchived {_name(_stored().amend(reference, archived=False))}.")


@conversation.command()
@click.argument("references", nargs=-1, required=True, metavar="ID...")
def rm(references: tuple[str, ...]) -> None:
    """Delete a conversation for good, with its enterprise workspace.

    The tool's own transcript is not touched.

    \b
    Example:
      runeya conversation rm 3f2a
    """
    for reference in references:
        result(f"Deleted {_name(_stored().delete(reference))}.")


@conversation.command()
@_id_argument
def export(reference: str) -> None:
    """Print a conversation as JSON Lines, a message a line.

    \b
    Example:
      runeya conversation export 3f2a > chat.jsonl
    """
    from ...controller.ai.conversations.export import json_lines

    click.echo("".join(json_lines(_stored().read(reference))), nl=False)


@conversation.command()
@_id_argument
def cancel(reference: str) -> None:
    """End a conversation's run, or its wait for an answer.

    \b
    Example:
      runeya conversation cancel 3f2a
    """
    row = _stored().cancel(reference)
    if row.status == "cancelled":
        return result(f"Cancelled {_name(row)}.")
    return note(f"There was nothing to cancel: it is {row.status}.")


def _stored() -> "StoredConversations":
    from ..client.conversation_access import StoredConversations

    return StoredConversations(DataDir.find())


def _name(row: "ConversationRow") -> str:
    from ..views.conversation import glimpse

    return f"'{glimpse(row.title or row.id)}'"


def _print(rows: list["ConversationRow"], as_json: bool, if_none: str) -> None:
    from ..views.conversation import glimpse, short_id

    for row in (each for each in rows if each.problem):
        warn(f"The conversation {short_id(row)} can't be read: {row.problem}.")
    if as_json:
        return print_json([row.to_json() for row in rows])
    if not rows:
        return note(if_none)

    def cells(row: "ConversationRow") -> list[str]:
        usage, age = row.context_usage, max(1, (epoch_ms() - row.updated_at) // 1000)
        title = glimpse(row.title, 70) + " (archived)" * row.archived
        match = "" if (row.match or "") in row.title else glimpse(row.match or "")
        return [
            short_id(row),
            "unreadable" if row.problem else row.status,
            "scenario" if row.scenario_id else "enterprise" if row.enterprise_id else "chat",
            row.tool.program if row.tool else "-",
            f"{usage.input_tokens / usage.context_window:.0%}"
            if usage and usage.context_window
            else "-",
            f"{describe_seconds(age)} ago" if row.updated_at else "-",
            title + (click.style(f"  {match}", dim=True) if match else ""),
        ]

    header = ("ID", "STATUS", "KIND", "TOOL", "CONTEXT", "UPDATED", "TITLE")
    return print_table(header, list(map(cells, rows)))
