"""How an installation speaks to whoever started it."""

from typing import Protocol


class Progress(Protocol):
    def step(self, doing: str) -> None:
        """Something has begun."""

    def advance(self, sent: int, total: int) -> None:
        """How many bytes of the current step have gone."""

    def done(self, result: str) -> None:
        """The current step has ended well."""

    def warn(self, text: str) -> None: ...

    def ask(self, question: str) -> str | None:
        """The answer, or None if there is nobody to ask."""
