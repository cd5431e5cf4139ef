"""What a live view shows about the stack besides its rows."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...core.protocol.wire import Wire
from ..plan.live_state import LiveState
from ..state.checkouts.git import branch_of


@dataclass(frozen=True)
class Action(Wire):
    id: str
    label: str


@dataclass(frozen=True)
class Details(Wire):
    description: str | None
    branch: str | None
    shortcuts: list[Action]


@dataclass(frozen=True)
class Overview(Wire):
    name: str
    root: str
    environment: str | None
    environments: list[str]
    problem: str | None  # why the state files are invalid
    warnings: list[str]
    services: dict[str, Details]  # by service id
    removed: list[str]  # ids of rows that the files no longer describe
    revision: str  # changes whenever a state file does


def overview(state: LiveState, units: list[Unit]) -> Overview:
    stack, root, mask = state.stack, state.store.data.root, state.masker.mask_text
    described = {service.id: service for service in stack.services} if stack else {}
    branch = cache(lambda cwd: branch_of(Path(cwd or root)))
    services = {}
    for unit in units:
        service = described.get(unit.service_id)
        local = unit.agent == LOCAL_AGENT
        has_our_files = local or (stack and service and stack.syncs(service))
        services[unit.service_id] = Details(
            description=mask(service.description) if service and service.description else None,
            branch=branch(unit.cwd if local else "") if has_our_files else None,
            shortcuts=[Action(s.id or s.label, s.label) for s in service.shortcuts]
            if service
            else [],
        )
    return Overview(
        name=root.name,
        root=str(root),
        environment=state.plan.environment,
        environments=[each.name for each in stack.environments] if stack else [],
        problem=mask(str(state.problem)) if state.problem else None,
        warnings=[mask(warning) for warning in state.plan.warnings[:20]],
        services=services,
        removed=[unit.id for unit in units if stack and unit.id not in state.plan.units],
        revision=f"{hash(state.store.signature()):x}",
    )
