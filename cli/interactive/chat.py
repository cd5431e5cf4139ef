"""A chat from the terminal: one turn, or a prompt that asks for one after another."""

import sys
from contextlib import suppress
from select import select

import click

from ...core.errors import BadRequest
from ...core.protocol.conversation import About, Opening, RunRequest, Turn, Upload
from ..client.ai_runs import AiRuns, Ending
from ..client.conversation_access import path_of
from ..views.conversation import StreamingView, footer, short_id
from ..views.output import note, print_json, show_error

_LEAVING = ("exit", "quit", "/exit", "/quit")


class Chat:
    def __init__(
        self,
        runs: AiRuns,
        request: RunRequest,
        conversation_id: str | None,
        about: About | None,
        as_json: bool,
        uploads: tuple[Upload, ...] = (),  # for the first turn
    ) -> None:
        self._runs = runs
        self._request = request
        self._id = conversation_id
        self._about = about
        self._as_json = as_json
        self._uploads = uploads

    def turn(self, text: str) -> Ending:
        turn = Turn(**vars(self._request), text=text, attachments=self._uploads)
        path, body = "/conversations", Opening(about=self._about, is_cli=True, message=turn)
        if self._id:
            path, body = f"{path_of(self._id)}/messages", turn
        view = (lambda _: None) if self._as_json else StreamingView()
        ending = self._runs.run(path, body.to_json(), view)
        self._id, self._uploads = ending.conversation.id, ()
        if self._as_json:
            print_json(ending.to_json())
        else:
            note(footer(ending.conversation))
        return ending

    def converse(self, first: str) -> int:
        with suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` line editing and a history)

        mode = "It may make changes" if self._request.allow_changes else "It is read-only"
        note(click.style(f"{mode}. Ctrl-C cancels an answer, and Ctrl-D leaves.", dim=True))
        ending = self.turn(first) if first else None
        # A hang-up or SIGTERM means to end more than the answer.
        while not (ending and ending.exit_code not in (0, 1, 130)) and (text := _read()):
            try:
                ending = self.turn(text)
            except BadRequest as error:
                if error.field == "attachments":
                    raise
                show_error(error)
        if ending:
            name = short_id(ending.conversation)
            note(click.style(f"To go on: runeya chat --resume {name}", dim=True))
        return 0 if not ending or ending.exit_code == 130 else ending.exit_code


def _read() -> str | None:
    """A line that ends in a backslash goes on, and so does a paste of several lines."""
    lines: list[str] = []
    while True:
        try:
            line = input("  " if lines else "> ")
        except (EOFError, KeyboardInterrupt):
            note("")
            return None
        lines.append(line.removesuffix("\\"))
        if line.endswith("\\") or select([sys.stdin], [], [], 0)[0]:
            continue
        if text := "\n".join(lines).strip():
            return None if text in _LEAVING else text
        lines = []
