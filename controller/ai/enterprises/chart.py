"""An enterprise as a run sees it: who is under whom, and what each is called."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ....core.protocol.conversation import Speaker
from ...state.models.enterprise import Enterprise, Person

README, REQUEST = "README.md", "USER_REQUEST.md"
_LONGEST_SLUG = 60
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


@dataclass(eq=False)
class Member:
    id: str
    name: str  # one line, and nobody else's
    first_name: str
    prompt: str
    team: str | None
    age: int | None
    file: str
    manager: "Member | None" = field(default=None, repr=False)
    reports: list["Member"] = field(default_factory=list, repr=False)

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.id, self.name)


class Chart:
    """Its texts are masked, since a secret that is cut or slugged later could no longer be."""

    def __init__(self, enterprise: Enterprise, mask: Callable[[str], str]) -> None:
        self.name = one_line(enterprise.name)
        self.description = mask(enterprise.description or "")
        self.teams = [(one_line(t.name), mask(t.description or "")) for t in enterprise.teams]
        teams = {team.id: one_line(team.name) for team in enterprise.teams}
        people, taken = enterprise.people, {README.lower(), REQUEST.lower()}
        names = [one_line(mask(f"{p.first_name} {p.last_name}")) for p in people]
        self.members = [
            Member(
                id=person.id,
                name=label,
                first_name=one_line(mask(person.first_name)),
                prompt=mask(person.prompt),
                team=teams.get(person.team_id or ""),
                age=person.age,
                file=_file_name(name, person.id, taken),
            )
            for person, name, label in zip(people, names, _labels(people, names), strict=True)
        ]
        by_id = {member.id: member for member in self.members}
        self.leader = by_id[enterprise.leader_id]
        for person, member in zip(people, self.members, strict=True):
            if person.parent_id and member is not self.leader:
                member.manager = by_id[person.parent_id]
                member.manager.reports.append(member)


def addressee(written: str, among: Sequence[Member]) -> Member | None:
    """The one whom a model means, if that is clear."""
    wanted = _gist(written)
    ways: list[Callable[[Member], bool]] = [
        lambda member: member.name == written,
        lambda member: member.id == written,
        lambda member: _gist(member.name) == wanted != "",
        lambda member: _gist(member.name) == _gist(written.rpartition("(")[0]) != "",
        lambda member: wanted in (_gist(member.first_name), _gist(member.id)) and wanted != "",
    ]
    for way in ways:
        if found := list(filter(way, among)):
            return found[0] if len(found) == 1 else None
    return None


def one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _gist(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _labels(people: Sequence[Person], names: Sequence[str]) -> list[str]:
    """Namesakes are numbered. No label has a character that would end a tag's attribute."""
    plain = [
        one_line(re.sub(r'["<>]', " ", name or person.id)) or "Person"
        for person, name in zip(people, names, strict=True)
    ]
    uses = Counter(name.casefold() for name in plain)
    taken, labels = set(uses), []
    for name in plain:
        label, number = name, 0
        while uses[name.casefold()] > 1 and label.casefold() in taken:
            label = f"{name} {(number := number + 1)}"
        taken.add(label.casefold())
        labels.append(label)
    return labels


def _file_name(name: str, person_id: str, taken: set[str]) -> str:
    """In ASCII, and unlike any other even where the file system ignores case."""
    own = person_id if _PLAIN_ID.fullmatch(person_id) else _stand_in_for(person_id)
    while (file := f"{_slug(name) or 'person'}_{own}.md").lower() in taken:
        own = _stand_in_for(own)
    taken.add(file.lower())
    return file


def _stand_in_for(person_id: str) -> str:
    digest = hashlib.sha256(person_id.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{_slug(person_id)}-{digest}".lstrip("-")


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:_LONGEST_SLUG].rstrip("-")
