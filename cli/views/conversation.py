"""A conversation on a terminal, as it streams or once it is stored."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import click

from ...core.logs.ansi import strip_text_escapes
from ...core.protocol.conversation import (
    ContextUsage,
    ConversationRow,
    ConversationUpdate,
    Message,
    MessageType,
    RunStatus,
    Transcript,
)
from .output import note

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_GLIMPSE = 120
_ENDINGS = {
    RunStatus.CANCELLED: "It was cancelled.",
    RunStatus.INTERRUPTED: "It was interrupted: the controller ended before the AI was done.",
}


class Mirror:
    """A run's messages, kept up to date. Each new stream must begin at the same place."""

    def __init__(self, conversation: ConversationRow) -> None:
        self.conversation = conversation
        self._messages: dict[str, Message] = {}

    @property
    def messages(self) -> list[Message]:
        return list(self._messages.values())

    def apply(self, update: ConversationUpdate) -> None:
        self.conversation = update.conversation or self.conversation
        if update.keep is not None:
            self._messages = {}
        self._messages |= {message.uuid: message for message in update.messages}
        for delta in update.deltas:
            before = self._messages[delta.uuid]
            self._messages[delta.uuid] = replace(before, text=before.text + delta.text)

    def interrupt(self) -> None:
        self.conversation = replace(self.conversation, status=RunStatus.INTERRUPTED)


class StreamingView:
    """What the AI says goes to stdout if it `is_result`, and all else to stderr.

    Of several who speak at once, one is shown as it comes and the others after it.
    """

    def __init__(self, is_result: Callable[[Message], bool] = lambda _: True) -> None:
        self._is_result = is_result
        self._done: set[str] = set()
        self._announced: set[str] = set()
        self._speaker: str | None = None
        self._open: Message | None = None  # as far as it is written
        self._ended = False

    def __call__(self, mirror: Mirror) -> None:
        over = mirror.conversation.status is not RunStatus.RUNNING
        for message in mirror.messages:
            if message.uuid in self._done:
                continue
            if message.type is MessageType.ASSISTANT:
                self._write(message)
                if message.partial and not over:
                    return
                self._end_line()
            elif not (self._open and message.partial):
                self._tell(message)
            if not message.partial or over:
                self._done.add(message.uuid)
        if over and not self._ended:
            self._ended = True
            self._end_line()
            if ending := _ENDINGS.get(mirror.conversation.status):
                note(ending)

    def _write(self, message: Message) -> None:
        before = self._open
        if not (before and before.uuid == message.uuid and message.text.startswith(before.text)):
            self._end_line()
            self._introduce(message)
            before = None
        self._put(message, _CONTROL.sub("", message.text[len(before.text) if before else 0 :]))
        self._open = message

    def _end_line(self) -> None:
        if self._open and not self._open.text.endswith("\n"):
            self._put(self._open, "\n")
        self._open = None

    def _put(self, message: Message, text: str) -> None:
        stream = sys.stdout if self._is_result(message) else sys.stderr
        stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
        stream.flush()

    def _tell(self, message: Message) -> None:
        lines = list(_aside(message))
        if message.uuid in self._announced:
            lines = lines[1:]
        self._announced.add(message.uuid)
        if lines:
            self._end_line()
            self._introduce(message)
            note("\n".join(lines))

    def _introduce(self, message: Message) -> None:
        if message.speaker and message.speaker.id != self._speaker:
            self._speaker = message.speaker.id
            note(click.style(f"── {glimpse(message.speaker.label)}", fg="cyan", bold=True))


def describe_transcript(transcript: Transcript) -> str:
    row = transcript.conversation
    blocks = [f"{click.style(glimpse(row.title) or row.id, bold=True)}\n{footer(row)}"]
    for message in _without_repeat(transcript.messages):
        if message.type in (MessageType.TOOL, MessageType.NOTICE, MessageType.ERROR):
            blocks.append("\n".join(_aside(message)))
            continue
        name = {MessageType.USER: "you"}.get(message.type, message.type.value)
        if message.type is MessageType.ASSISTANT and message.provider:
            name = message.provider.program
        name += f" ({glimpse(message.speaker.label)})" if message.speaker else ""
        name += ", cut off" if message.failed else ""
        blocks.append(f"{click.style(f'{name}:', fg='cyan', bold=True)}\n{harmless(message.text)}")
        blocks[-1] += "".join(f"\n[attached: {glimpse(a.name)}]" for a in message.attachments)
    return "\n\n".join(filter(None, (*blocks, _ENDINGS.get(row.status))))


def _without_repeat(messages: Sequence[Message]) -> Sequence[Message]:
    """Drop a leader's answer where the last message gives it again, with what was left undone."""
    match messages:
        case [*rest, said, last] if said.speaker and not last.speaker and said.type is last.type:
            return [*rest, last] if last.text.startswith(said.text.strip()) else messages
    return messages


def footer(row: ConversationRow) -> str:
    usage = row.context_usage and f"context {describe_usage(row.context_usage)}"
    parts = (f"conversation {short_id(row)}", row.status, row.tool and row.tool.program, usage)
    return click.style(" · ".join(filter(None, parts)), dim=True)


def describe_usage(usage: ContextUsage) -> str:
    if not usage.context_window:
        return f"{usage.input_tokens:,} tokens"
    share = usage.input_tokens / usage.context_window
    return f"{share:.0%} ({usage.input_tokens:,} of {usage.context_window:,} tokens)"


def short_id(row: ConversationRow) -> str:
    return row.id[:8] if len(row.id) == 36 else glimpse(row.id)


def glimpse(text: str, limit: int = _GLIMPSE) -> str:
    line = " ".join(harmless(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _aside(message: Message) -> Iterator[str]:
    """The first line of an action is known when it begins."""
    if action := message.action:
        yield click.style(f"→ {glimpse(f'{action.name} {action.input}')}", dim=True)
        if message.failed:
            why = glimpse(message.text) or "it did not finish"
            yield click.style(f"  {glimpse(action.name)} failed: {why}", fg="yellow")
    elif message.type is MessageType.ERROR:
        yield f"{click.style('error:', fg='red', bold=True)} {harmless(message.text)}"
    elif message.type is MessageType.NOTICE:
        yield f"{click.style('note:', fg='yellow')} {harmless(message.text)}"
    elif message.type is MessageType.SUMMARY:
        yield click.style("The older messages were summarised, to make room.", dim=True)
    elif message.type is MessageType.QUESTION:
        yield click.style(harmless(message.text), bold=True)
        yield from (f"  {at}. {glimpse(c.label, 500)}" for at, c in enumerate(message.choices, 1))


def harmless(text: str) -> str:
    return _CONTROL.sub("", strip_text_escapes(text))
