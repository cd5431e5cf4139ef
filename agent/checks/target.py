"""What a health check looks at, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...core.logs.masking import Masker
from ...core.protocol.spec import ProcessSpec
from ..logs.pipeline import LogPipeline
from ..supervision.spawner import Spawner
from .ownership import Ownership

if TYPE_CHECKING:
    from ..containers.container import Container


@dataclass(frozen=True)
class CheckTarget:
    spec: ProcessSpec
    base: Mapping[str, str]
    launcher: Spawner
    log: LogPipeline
    first_seq: int  # of this run's lines
    masker: Masker
    ownership: "Ownership | Container"


class CheckResult(NamedTuple):
    passed: bool
    words: str
