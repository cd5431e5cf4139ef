"""Keys that a migration does not know stay where they are, and are listed so as not to warn."""

from collections.abc import Iterator
from typing import Any

from ...core.models.agent import Agent
from ...core.models.base import Model
from ...core.models.enterprise import Enterprise
from ...core.models.environment import Environment
from ...core.models.project import Project
from ...core.models.scenario import Scenario
from ...core.models.service import Service
from ...core.models.settings import Parser, Settings
from ..state.layout import AGENTS, ENVIRONMENTS, PROJECTS, SERVICES, SETTINGS
from ..state.records import objects_in
from ..state.validation import KEPT, Findings, unknown_keys
from .workspace import Workspace

_FILES = {PROJECTS: Project, SERVICES: Service, ENVIRONMENTS: Environment, AGENTS: Agent}
_IN_SETTINGS = {"logParsers": Parser, "scenarios": Scenario, "enterprises": Enterprise}


def mark_kept_keys(workspace: Workspace) -> None:
    everywhere: dict[str, None] = {}
    for model, raw in _records(workspace):
        alone = {k: v for k, v in raw.items() if model is not Settings or k not in _IN_SETTINGS}
        record = Findings().validate(model, alone, "")
        if found := dict.fromkeys(key for *_, key in (unknown_keys(record) if record else ())):
            raw[KEPT] = list(found)
            everywhere |= found
    if everywhere:
        workspace.notes.append(
            f"These keys are kept, and have no effect: {', '.join(everywhere)}. "
            f"Each record lists its own under {KEPT}, so they draw no warning."
        )


def _records(workspace: Workspace) -> Iterator[tuple[type[Model], dict[str, Any]]]:
    for name, model in _FILES.items():
        yield from ((model, raw) for raw in objects_in(workspace.value(name)))
    settings = workspace.value(SETTINGS)
    yield Settings, settings
    for key, model in _IN_SETTINGS.items():
        yield from ((model, raw) for raw in objects_in(settings.get(key)))
