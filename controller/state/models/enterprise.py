"""A hierarchy of AI personas, in settings.json."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .base import Flag, Invalid, Model, Number, Text, TextId, Whole
from .cycles import find_cycle
from .scenario import Prompt, Title, distinct_ids, must_exist


class Team(Model):
    id: TextId
    """What `teamId` calls it."""
    name: Title
    """Its name."""
    description: Annotated[Text, Field(max_length=1000)] | None = None
    """What it is for."""


class Person(Model):
    id: TextId
    """What `leaderId` and `parentId` call them."""
    parent_id: TextId | None = None
    """Who they report to. Nobody may be under themselves."""
    team_id: TextId | None = None
    """Their team."""
    first_name: Annotated[Text, Field(max_length=120)] = ""
    """A role makes a good name."""
    last_name: Annotated[Text, Field(max_length=120)] = ""
    """The rest of their name."""
    age: Annotated[Whole, Field(ge=16, le=90)] | None = None
    """Their age."""
    prompt: Prompt = ""
    """Who they are, and how they work."""
    auto_generated: Flag = False
    """An AI made them up, which the chart shows."""


class Enterprise(Model):
    id: TextId = ""
    """Filled in."""
    name: Title
    """Its name."""
    description: Annotated[Text, Field(max_length=2000)] | None = None
    """What it is for."""
    leader_id: TextId
    """The person who gets the brief."""
    teams: list[Team] = Field(default_factory=list, max_length=100)
    """Its teams. A team's colour follows from its place in the list."""
    people: list[Person] = Field(default_factory=list, max_length=500)
    """Its personas."""
    created_at: Number = 0
    """When it was made, in epoch milliseconds. Filled in."""
    updated_at: Number = 0
    """When it was last edited, in epoch milliseconds. Filled in."""

    @model_validator(mode="after")
    def _hierarchy_holds(self) -> Self:
        people = distinct_ids("people", (person.id for person in self.people))
        teams = distinct_ids("teams", (team.id for team in self.teams))
        must_exist("leaderId", self.leader_id, people, "person")
        for index, person in enumerate(self.people):
            must_exist(f"people[{index}].parentId", person.parent_id, people, "person")
            must_exist(f"people[{index}].teamId", person.team_id, teams, "team")
        if cycle := find_cycle({p.id: [p.parent_id] for p in self.people if p.parent_id}):
            raise Invalid(
                f"report to each other in a cycle: {' -> '.join(cycle)}",
                "Change the parentId of one of them.",
                field="people",
            )
        return self
