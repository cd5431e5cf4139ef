"""Names that every target accepts."""

import re
import unicodedata

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LONGEST = 24  # two of them and a port's name must fit a DNS label


def slug(name: str, otherwise: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", unaccented.lower())[:_LONGEST].strip("-") or otherwise


def identifier(name: str) -> str:
    return re.sub("[^A-Za-z0-9_]|^(?=[0-9])", "_", name)


def unused(name: str, taken: set[str], separator: str = "-") -> str:
    """`name`, or else that with a number. It is then taken."""
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}{separator}{number}"
    taken.add(found)
    return found
