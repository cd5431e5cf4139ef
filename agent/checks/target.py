"""What a health check looks at, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...core.logs.masking import Masker
from ...core.protocol.spec import ProcessSpec
from ..logs.pipeline import LogPipeline
from ..supervision.spawner import Spawner
from .ownership import Ownership


@dataclass(frozen=True)
class CheckTarget:
    spec: ProcessSpec
    base: Mapping[str, str]
    launcher: Spawner
    log: LogPipeline
    first_seq: int  # of this run's lines
    masker: Masker
    ownership: Ownership


class CheckResult(NamedTuple):
    passed: bool
    words: str
