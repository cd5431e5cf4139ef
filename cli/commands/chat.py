"""runeya chat"""

import os
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import BadRequest, NotFound
from ...core.paths import DataDir
from ..arguments.ai_options import run_options, run_request, text_of
from ..arguments.options import json_option
from ..client.names import complete_names

if TYPE_CHECKING:
    from ...core.protocol.conversation import Upload

_QUESTIONS = (
    "What is the matter with this service, if anything, and how do I fix it?",
    "What does this log line mean, and do I need to do anything about it?",
)


@click.command()
@click.argument("words", nargs=-1, metavar="[PROMPT]")
@click.option("--resume", metavar="ID", help="Continue this conversation.")
@click.option("-c", "--continue", "go_on", is_flag=True, help="Continue the latest conversation.")
@click.option(
    "--about",
    metavar="SERVICE[:SEQ]",
    shell_complete=complete_names,
    help="Begin with a service's diagnosis and last lines, or with one line of its log.",
)
@click.option(
    "--attach",
    "paths",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="Send a text file or an image along. Repeat it for more.",
)
@run_options
@json_option
def chat(
    words: tuple[str, ...],
    resume: str | None,
    go_on: bool,
    about: str | None,
    paths: tuple[Path, ...],
    as_json: bool,
    **options: Any,
) -> int:
    """Ask your own claude or codex about the stack.

    With a PROMPT, or with text on stdin, it answers once. Otherwise it keeps asking for the next
    message. A "-" in the PROMPT stands for stdin. The AI can read the files, and the stack's
    status and logs, but changes nothing without --allow-changes.

    \b
    Examples:
      runeya chat
      runeya chat --about web
      runeya chat --attach screenshot.png "Why does it look like this?"
      runeya chat --continue --allow-changes "Go ahead and fix it"
      git diff | runeya chat "Which services does this affect?" -
    """
    if (resume is not None) + go_on + (about is not None) > 1:
        raise BadRequest("--resume, --continue and --about exclude each other.", "Give one.")
    from ...core.protocol.conversation import About
    from ..client.ai_runs import AiRuns
    from ..client.conversation_access import StoredConversations
    from ..interactive.chat import Chat

    data, request = DataDir.find(), run_request(**options)
    stored, known, subject = StoredConversations(data), None, None
    if resume is not None:
        known = stored.read(resume).conversation.id
    elif go_on:
        chats = (row for row in stored.rows(archived=False) if not row.problem)
        known = next((r.id for r in chats if not (r.scenario_id or r.enterprise_id)), None)
        if not known:
            raise NotFound("There is no conversation to continue.", "Begin one: runeya chat")
    elif about is not None:
        name, _, seq = about.rpartition(":")
        subject = About(name, int(seq)) if name and seq.isdecimal() else About(about)
    uploads = _uploads(data, paths) if paths else ()
    interactive = not (words or as_json) and sys.stdin.isatty() and sys.stdout.isatty()
    text = "" if interactive else _prompt(words, optional=bool(subject or uploads))
    if subject and not text:
        text = _QUESTIONS[subject.seq is not None]
    if not (text or uploads or interactive):
        raise BadRequest("There is no prompt.", 'Give one, as in: runeya chat "Why is web slow?"')
    with AiRuns(data) as runs:
        session = Chat(runs, request, known, subject, as_json, uploads)
        return session.converse(text) if interactive else session.turn(text).exit_code


def _uploads(data: DataDir, paths: tuple[Path, ...]) -> tuple["Upload", ...]:
    """Read the files, and refuse what can be refused before any daemon starts."""
    from ...controller.ai.conversations.attachments import admit, read_upload
    from ...controller.state.store.state_store import StateStore

    store = StateStore(data)
    uploads = tuple(read_upload(store, path) for path in paths)
    admit(store, uploads, (), str)
    return uploads


def _prompt(words: tuple[str, ...], optional: bool) -> str:
    if not words:
        mode = os.fstat(sys.stdin.fileno()).st_mode
        if optional and not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
            return ""
        words = ("-",)
    return text_of(words)
