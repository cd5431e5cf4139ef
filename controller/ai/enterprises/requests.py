"""What the API takes and gives for running and generating enterprises."""

from dataclasses import dataclass
from typing import Any

from ....core.errors import BadRequest
from ....core.protocol.conversation import RunRequest
from ....core.protocol.wire import Wire

DEFAULT_CALLS, MOST_CALLS = 50, 5_000
DEFAULT_CONCURRENCY, MOST_CONCURRENCY = 3, 16
MOST_PEOPLE, MOST_GENERATED = 500, 50
_LONGEST_BRIEF = 100_000


@dataclass(frozen=True)
class EnterpriseRequest(RunRequest):
    brief: str = ""
    max_calls: int = DEFAULT_CALLS
    concurrency: int = DEFAULT_CONCURRENCY
    is_cli: bool = False

    def check(self) -> None:
        _check_brief(self.brief)
        _check_range("maxCalls", "The call limit", self.max_calls, MOST_CALLS)
        _check_range(
            "concurrency", "The number of calls at once", self.concurrency, MOST_CONCURRENCY
        )


@dataclass(frozen=True)
class ChartRequest(RunRequest):
    """With neither `enterprise` nor `draft`, it asks for a new enterprise."""

    brief: str = ""
    people: int | None = None  # at most; by default the AI decides
    name: str | None = None  # of a new one; by default the AI's choice
    enterprise: str | None = None  # a stored one to add to
    draft: dict[str, Any] | None = None  # or one as an editor has it
    parent_id: str | None = None  # whom the new people are under; by default anyone
    save: bool = False

    def check(self) -> None:
        _check_brief(self.brief)
        if self.people is not None:
            _check_range("people", "The number of people", self.people, MOST_GENERATED)
        adds = self.enterprise is not None or self.draft is not None
        if self.draft is not None and (self.save or self.enterprise is not None):
            fix = "Send the draft alone, and save the proposal with PUT."
            raise BadRequest("A draft excludes 'enterprise' and 'save'.", fix, field="draft")
        if self.name is not None and adds:
            raise BadRequest("A name is only for a new enterprise.", "Leave it out.", field="name")
        if self.parent_id is not None and not adds:
            fix = "Name the enterprise to add to."
            raise BadRequest("A new enterprise has nobody to report to.", fix, field="parentId")


@dataclass(frozen=True)
class Proposal(Wire):
    enterprise: dict[str, Any]  # the whole of it, as POST and PUT /enterprises take it
    added: tuple[str, ...]  # the ids of the new people
    repairs: tuple[str, ...]  # what was wrong with the AI's chart, and what was done about it
    saved: bool = False


@dataclass(frozen=True)
class WorkspaceFile(Wire):
    name: str
    size: int


@dataclass(frozen=True)
class WorkspaceListing(Wire):
    path: str
    files: tuple[WorkspaceFile, ...]


@dataclass(frozen=True)
class WorkspaceText(Wire):
    name: str
    text: str
    truncated: bool = False


def _check_brief(brief: str) -> None:
    if not brief.strip():
        raise BadRequest("The brief is empty.", "Say what is to be done.", field="brief")
    if len(brief) > _LONGEST_BRIEF:
        raise BadRequest(
            f"A brief may have at most {_LONGEST_BRIEF:,} characters.",
            "Put the text in a file, and name that.",
            field="brief",
        )


def _check_range(field: str, name: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        raise BadRequest(f"{name} is {value}.", f"Give a number from 1 to {most:,}.", field=field)
