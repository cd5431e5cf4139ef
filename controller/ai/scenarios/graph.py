"""A scenario as a run sees it: read from the copy that the run took when it began."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ....core.errors import BadRequest
from ....core.protocol.conversation import Effort, RunRequest, Speaker, Tool
from ....core.protocol.wire import Wire
from ...state.models.scenario import Scenario


@dataclass(frozen=True, slots=True)
class Step(Wire):
    """A node."""

    id: str
    type: str = "prompt"
    label: str = ""
    prompt: str = ""
    all_predecessors: bool = False
    context_node_ids: tuple[str, ...] = ()
    ai_cli: Tool = Tool.CLAUDE
    model: str = ""
    effort: Effort = Effort.NORMAL

    @property
    def asks(self) -> bool:
        return self.type == "ask_user"

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.id, self.label.strip() or self.id)


@dataclass(frozen=True, slots=True)
class Way(Wire):
    """An edge."""

    id: str
    source: str
    target: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Graph(Wire):
    name: str
    nodes: tuple[Step, ...] = ()
    edges: tuple[Way, ...] = ()

    @property
    def start(self) -> Step:
        if not self.nodes:
            fix = "Add one in the dashboard, or with: runeya scenario set"
            raise BadRequest(f"The scenario '{self.name}' has no nodes.", fix)
        entered = {way.target for way in self.edges}
        return next((step for step in self.nodes if step.id not in entered), self.nodes[0])

    def step(self, node_id: str) -> Step:
        return next(step for step in self.nodes if step.id == node_id)

    def ways_from(self, step: Step) -> list[Way]:
        return [way for way in self.edges if way.source == step.id]

    def describe(self, way: Way) -> str:
        return way.description.strip() or self.step(way.target).speaker.label

    def context_of(self, step: Step) -> set[str]:
        """In a loop, a node is among its own predecessors."""
        if not step.all_predecessors:
            return set(step.context_node_ids)
        return _reach(step.id, [(way.target, way.source) for way in self.edges])

    def ahead_of(self, step: Step) -> list[Step]:
        """It, and all that can follow."""
        found = _reach(step.id, [(way.source, way.target) for way in self.edges])
        return [each for each in self.nodes if each.id in found or each.id == step.id]


def apply_request(shown: dict[str, Any], scenario: Scenario, request: RunRequest) -> dict[str, Any]:
    """The scenario as it is `shown`, with the request in place of what its nodes leave out."""
    nodes, tool = [], request.tool or Tool.CLAUDE
    for fields, node in zip(shown["nodes"], scenario.nodes, strict=True):
        own_tool = Tool(node.ai_cli) if "ai_cli" in node.model_fields_set else tool
        model = node.model or (request.model if own_tool is tool else None) or ""
        effort = (None if "effort" in node.model_fields_set else request.effort) or node.effort
        del fields["unset"]
        nodes.append(fields | {"aiCli": str(own_tool), "model": model, "effort": str(effort)})
    return shown | {"nodes": nodes}


def _reach(origin: str, links: Iterable[tuple[str, str]]) -> set[str]:
    links, found, latest = list(links), set[str](), {origin}
    while latest := {there for here, there in links if here in latest} - found:
        found |= latest
    return found
