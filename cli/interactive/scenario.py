"""Following a scenario from the terminal, and putting its questions to whoever is there."""

import os
import sys
from dataclasses import dataclass, replace
from typing import Any

import click

from ...core.errors import BadRequest
from ...core.protocol.conversation import Answer, Choice, Message, MessageType, RunStatus
from ..client.ai_runs import AiRuns, Ending
from ..client.conversation_access import path_of
from ..views.conversation import StreamingView, footer, glimpse, short_id
from ..views.output import note, print_json, show_error

_ALLOW = "/allow"


@dataclass(frozen=True, slots=True)
class Follower:
    runs: AiRuns
    timeout: float | None
    as_json: bool

    def follow(self, path: str, body: dict[str, Any]) -> int:
        """Until the run ends, or asks and gets no answer. Returns the exit code."""
        told: list[Message] = []
        while True:
            view = (lambda _: None) if self.as_json else StreamingView()
            ending = self.runs.run(path, body, view)
            told += ending.messages
            try:
                answer = self._ask(ending)
            except KeyboardInterrupt:
                note("")
                self._conclude(replace(ending, messages=told))
                raise
            if not answer:
                return self._conclude(replace(ending, messages=told))
            path, body = f"{path_of(ending.conversation.id)}/answer", answer.to_json()

    def _ask(self, ending: Ending) -> Answer | None:
        if ending.signal or not (question := _open_question(ending)) or not sys.stdin:
            return None
        attended, allow = sys.stdin.isatty(), None
        if attended and self.as_json:
            note(click.style(glimpse(question.text, 2000), bold=True))
            for at, choice in enumerate(question.choices, 1):
                note(f"  {at}. {glimpse(choice.label, 500)}")
        if attended:
            note(click.style(_hint(question, ending.conversation.allow_changes), dim=True))
        while True:
            if attended:
                click.echo("> ", nl=False, err=True)
            if not (line := sys.stdin.buffer.readline().decode(errors="replace")):
                click.echo(nl=attended, err=True)
                return None
            if attended and line.strip() == _ALLOW:
                allow = True
                note("The next steps may make changes. Now give your answer.")
                continue
            try:
                choice, text = read_answer(line, question.choices)
                return Answer(text, choice, question.uuid, allow, self.timeout, dict(os.environ))
            except BadRequest as error:
                show_error(error)
                if not attended:
                    return None

    def _conclude(self, ending: Ending) -> int:
        question = _open_question(ending)
        if self.as_json:
            print_json(ending.to_json() | {"question": question and question.to_json()})
        else:
            note(footer(ending.conversation))
        if question:
            rest = "--choice NUMBER [TEXT]" if question.choices else "[TEXT]"
            name = f"{short_id(ending.conversation)} --question {question.uuid[:8]}"
            note(f"It waits for an answer. Give one with: runeya scenario answer {name} {rest}")
        return ending.exit_code


def read_answer(line: str, choices: tuple[Choice, ...]) -> tuple[str | None, str]:
    """The edge and the text. With choices, a line is a label, or a number and maybe more words."""
    from ...controller.ai.scenarios.routing import choose

    line = line.strip()
    if not choices:
        return None, line
    first, rest = [*line.split(maxsplit=1), "", ""][:2]
    if (number := first.rstrip(".,:)")) in map(str, range(1, len(choices) + 1)):
        return choices[int(number) - 1].id, rest
    chosen = choose(choices, line or None)
    return chosen and chosen.id, ""


def _open_question(ending: Ending) -> Message | None:
    waits = ending.conversation.status is RunStatus.WAITING
    return ending.last(MessageType.QUESTION) if waits else None


def _hint(question: Message, allow_changes: bool) -> str:
    how = "Type a number, and any more words after it." if question.choices else "Type your answer."
    allow = "" if allow_changes else f" The run is read-only: {_ALLOW} lets it make changes."
    return f"{how} Ctrl-D leaves it waiting.{allow}"
