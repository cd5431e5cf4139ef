"""A hierarchy of AI personas, in settings.json."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .base import Flag, Invalid, Model, Number, Text, TextId, Whole
from .cycles import find_cycle
from .scenario import Prompt, Title, distinct_ids, must_exist


class Team(Model):
    id: TextId
    name: Title
    description: Annotated[Text, Field(max_length=1000)] | None = None


class Person(Model):
    id: TextId
    parent_id: TextId | None = None
    team_id: TextId | None = None
    first_name: Annotated[Text, Field(max_length=120)] = ""
    last_name: Annotated[Text, Field(max_length=120)] = ""
    age: Annotated[Whole, Field(ge=16, le=90)] | None = None
    prompt: Prompt = ""
    auto_generated: Flag = False


class Enterprise(Model):
    id: TextId = ""
    name: Title
    description: Annotated[Text, Field(max_length=2000)] | None = None
    leader_id: TextId
    teams: list[Team] = Field(default_factory=list, max_length=100)
    people: list[Person] = Field(default_factory=list, max_length=500)
    created_at: Number = 0
    updated_at: Number = 0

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
