"""What the controller, the CLI and the dashboard say about running a scenario."""

from dataclasses import dataclass, field

from .conversation import RunWish
from .wire import Wire

DEFAULT_STEPS = 100
MOST_STEPS = 1000


@dataclass(frozen=True)
class ScenarioWish(RunWish):
    """The tool, model and effort are for the nodes that name none of their own."""

    input: str = ""  # every prompt node is given it
    max_steps: int = DEFAULT_STEPS
    title: str = ""  # by default, the scenario's name and the input's first words
    is_cli: bool = False


@dataclass(frozen=True)
class Answer(Wire):
    answer: str = ""
    choice: int | str | None = None  # a number from 1, an edge's id, or a choice's label
    question: str | None = None  # its uuid: refuse the answer if another is being asked by now
    allow_changes: bool | None = None  # from here on; by default, as before
    timeout: float | None = None  # seconds, until the end or the next question
    inherit: dict[str, str] | None = field(default=None, repr=False)  # else the controller's


@dataclass(frozen=True)
class TitleWish(RunWish):
    text: str = ""  # a node's prompt, or whatever describes a scenario


@dataclass(frozen=True)
class Title(Wire):
    title: str
