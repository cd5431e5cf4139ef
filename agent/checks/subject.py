"""What a health check looks at, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...core.logs.masking import Masker
from ...core.spec import ProcessSpec
from ..logs.intake import Intake
from ..supervision.launcher import Launcher
from .ownership import Ownership


@dataclass(frozen=True)
class Subject:
    spec: ProcessSpec
    base: Mapping[str, str]
    launcher: Launcher
    log: Intake
    first_seq: int  # of this run's lines
    masker: Masker
    ownership: Ownership


class Answer(NamedTuple):
    passed: bool
    words: str
