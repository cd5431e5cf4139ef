"""An enterprise's run on a terminal: a line for each step, since many speak at once."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from ...controller.ai.enterprises.delegation import read_reply
from ...core.protocol.conversation import (
    ConversationUpdate,
    Message,
    MessageType,
    RunProgress,
    RunStatus,
)
from ..client.ai_runs import Ending
from .conversation import Mirror, StreamingView, footer, glimpse
from .output import note, print_json

_OF_A_NAME, _OF_A_TEXT = 40, 80


class ProgressView:
    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, mirror: Mirror) -> None:
        if not self._told and mirror.messages:
            note(click.style("The leader has the brief.", dim=True))
        for message in mirror.messages:
            if message.uuid not in self._told and not message.partial:
                self._told.add(message.uuid)
                for line in _lines(message):
                    note(line)


def print_ending(ending: Ending, workspace: Path, as_json: bool) -> None:
    row = ending.conversation
    answer = ending.last(MessageType.ASSISTANT) if row.status is RunStatus.DONE else None
    shown = [answer] if answer and not as_json else []
    shown += filter(None, [ending.last(MessageType.ERROR)])
    mirror = Mirror(row)
    mirror.apply(ConversationUpdate(messages=tuple(replace(m, speaker=None) for m in shown)))
    note("")
    StreamingView()(mirror)
    if as_json:
        print_json(ending.to_json() | {"workspace": str(workspace)})
    counts = (row.progress or RunProgress()).counts
    calls = f" · {counts['calls']} of {counts['maxCalls']} calls" if counts else ""
    note(footer(replace(row, context_usage=None)) + click.style(calls, dim=True))
    note(f"Workspace: {workspace}")


def _lines(message: Message) -> Iterator[str]:
    who = (
        click.style(glimpse(message.speaker.label, _OF_A_NAME), fg="cyan")
        if message.speaker
        else ""
    )
    if message.type is MessageType.NOTICE:
        yield f"{click.style('note:', fg='yellow')} {glimpse(message.text, 1000)}"
    elif action := message.action:
        done = glimpse(f"{action.name} {action.input}", _OF_A_TEXT)
        yield f"{who} {click.style(done + (' (failed)' if message.failed else ''), dim=True)}"
    elif who and message.type is MessageType.ASSISTANT:
        delegations = read_reply(message.text).delegations
        for each in delegations:
            yield f"{who} → {glimpse(each.to, _OF_A_NAME)}: {glimpse(each.task, _OF_A_TEXT)}"
        if not delegations:
            yield f"{who}: {glimpse(message.text, _OF_A_TEXT)}"
