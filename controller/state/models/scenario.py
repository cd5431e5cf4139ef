"""A graph of prompts, in settings.json."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import Flag, Invalid, Model, Number, Text, TextId

Title = Annotated[Text, Field(max_length=200)]
Prompt = Annotated[Text, Field(max_length=50_000)]
Colour = Annotated[Text, Field(max_length=50)]
# The keys of a node that a run fills in where the file leaves them out.
FROM_THE_RUN = {"aiCli": "ai_cli", "effort": "effort"}


class Position(Model):
    x: Number = 0
    """From the canvas's left, even in a group."""
    y: Number = 0
    """From the canvas's top, even in a group."""


class Node(Model):
    id: TextId
    """What edges call it."""
    type: Literal["prompt", "ask_user"] = "prompt"
    """A call of the AI, or a question for the user."""
    label: Title = ""
    """The name that is shown; by default the id."""
    prompt: Prompt = ""
    """The prompt, or the question."""
    position: Position = Field(default_factory=Position)
    """Its top left corner. Leave it out, and the editor places the node."""
    all_predecessors: Flag = False
    """Give it the replies of every node that leads to it."""
    context_node_ids: list[TextId] = Field(default_factory=list, max_length=50)
    """The nodes whose replies it gets."""
    group_id: TextId | None = None
    """The group that it is drawn in."""
    ai_cli: Literal["claude-code", "codex"] = "claude-code"
    """The AI tool to call."""
    model: Annotated[Text, Field(max_length=128)] = ""
    """The model; by default the tool's own."""
    effort: Literal["low", "normal", "high"] = "normal"
    """How hard the model thinks."""


class Edge(Model):
    id: TextId
    """Unique among the edges."""
    source: TextId
    """The id of the node that it leaves."""
    target: TextId
    """The id of the node that it leads to."""
    description: Annotated[Text, Field(max_length=500)] = ""
    """When to take it, where a node has several."""


class NodeGroup(Model):
    id: TextId
    """What `groupId` calls it."""
    label: Title = ""
    """The name that is shown."""
    position: Position = Field(default_factory=Position)
    """Its top left corner."""
    width: Annotated[Number, Field(ge=100, le=5000)] = 300
    """In pixels."""
    height: Annotated[Number, Field(ge=80, le=5000)] = 200
    """In pixels."""
    border_color: Colour | None = None
    """A CSS colour: a name, hex, `rgb()`, `hsl()`, `oklch()` or the like. Others are ignored."""
    bg_color: Colour | None = None
    """A CSS colour."""
    text_color: Colour | None = None
    """A CSS colour."""


class Scenario(Model):
    id: TextId = ""
    """Filled in."""
    name: Title
    """Its name."""
    description: Annotated[Text, Field(max_length=2000)] | None = None
    """What it is for."""
    nodes: list[Node] = Field(default_factory=list, max_length=50)
    """Its prompts and questions."""
    edges: list[Edge] = Field(default_factory=list, max_length=100)
    """The ways from one node to the next. Loops are allowed."""
    groups: list[NodeGroup] = Field(default_factory=list, max_length=20)
    """Frames in the editor, with no effect on a run."""
    created_at: Number = 0
    """When it was made, in epoch milliseconds. Filled in."""
    updated_at: Number = 0
    """When it was last edited, in epoch milliseconds. Filled in."""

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
