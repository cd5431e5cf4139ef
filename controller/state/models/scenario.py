"""A graph of prompts, in settings.json."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import Flag, Invalid, Model, Number, Text, TextId

Title = Annotated[Text, Field(max_length=200)]
Prompt = Annotated[Text, Field(max_length=50_000)]
Colour = Annotated[Text, Field(max_length=50)]


class Position(Model):
    x: Number = 0
    y: Number = 0


class Node(Model):
    id: TextId
    type: Literal["prompt", "ask_user"] = "prompt"
    label: Title = ""
    prompt: Prompt = ""
    position: Position = Field(default_factory=Position)
    all_predecessors: Flag = False
    context_node_ids: list[TextId] = Field(default_factory=list, max_length=50)
    group_id: TextId | None = None
    ai_cli: Literal["claude-code", "codex"] = "claude-code"
    model: Annotated[Text, Field(max_length=128)] = ""
    effort: Literal["low", "normal", "high"] = "normal"


class Edge(Model):
    id: TextId
    source: TextId
    target: TextId
    description: Annotated[Text, Field(max_length=500)] = ""


class NodeGroup(Model):
    id: TextId
    label: Title = ""
    position: Position = Field(default_factory=Position)
    width: Annotated[Number, Field(ge=100, le=5000)] = 300
    height: Annotated[Number, Field(ge=80, le=5000)] = 200
    border_color: Colour | None = None
    bg_color: Colour | None = None
    text_color: Colour | None = None


class Scenario(Model):
    id: TextId = ""
    name: Title
    description: Annotated[Text, Field(max_length=2000)] | None = None
    nodes: list[Node] = Field(default_factory=list, max_length=50)
    edges: list[Edge] = Field(default_factory=list, max_length=100)
    groups: list[NodeGroup] = Field(default_factory=list, max_length=20)
    created_at: Number = 0
    updated_at: Number = 0

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        nodes = distinct_ids("nodes", (node.id for node in self.nodes))
        groups = distinct_ids("groups", (group.id for group in self.groups))
        distinct_ids("edges", (edge.id for edge in self.edges))
        for index, edge in enumerate(self.edges):
            must_exist(f"edges[{index}].source", edge.source, nodes, "node")
            must_exist(f"edges[{index}].target", edge.target, nodes, "node")
        for index, node in enumerate(self.nodes):
            must_exist(f"nodes[{index}].groupId", node.group_id, groups, "group")
            for context in node.context_node_ids:
                must_exist(f"nodes[{index}].contextNodeIds", context, nodes, "node")
        return self


def distinct_ids(field: str, ids: Iterable[str]) -> set[str]:
    counts = Counter(ids)
    for repeated, count in counts.items():
        if count > 1:
            raise Invalid(f"has the id '{repeated}' twice", "Give each its own.", field=field)
    return set(counts)


def must_exist(field: str, wanted: str | None, ids: Collection[str], kind: str) -> None:
    if wanted is not None and wanted not in ids:
        raise Invalid(
            f"names the {kind} '{wanted}', which does not exist",
            f"Add that {kind}, or use the id of another.",
            field=field,
        )
