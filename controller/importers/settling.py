"""Fields that can hold no variable here, such as a port, get the value of today's `.env`."""

from collections.abc import Callable, Mapping

from .proposal import Reading
from .variables import keys_in, mark_dollars, settle


def settler(reading: Reading, known: Mapping[str, str]) -> Callable[[str, str], str]:
    def settled(text: str, place: str) -> str:
        marked = mark_dollars(text)
        for key in keys_in(marked):
            used = "the value that .env has today" if key in known else "the default"
            reading.warn_once(place, f"this field can't follow {key}, so {used} is stored.")
        return settle(marked, known)

    return settled
