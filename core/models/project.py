"""An entry of projects.json."""

from .base import Record, Text

DEFAULT_PROJECT = "default"


class Project(Record):
    description: Text | None = None
