"""Turning changes of the committed files into commits."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..state.folder import StateFolder


@contextmanager
def recorded(folder: StateFolder, message: str) -> Iterator[None]:
    """Record pending outside edits on entry, and on exit what was changed inside.

    The caller holds the write lock.
    """
    yield
