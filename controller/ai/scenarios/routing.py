"""Which edge a reply or an answer takes. These are pure functions."""

import re
from collections.abc import Sequence

from ....core.errors import BadRequest, RuneyaError
from ....core.protocol.conversation import Choice

# Emphasis, code, quotes and a full stop are only dress. A question mark or a strike-through is not.
_TOKEN = re.compile(r"""[*_`"'\s]*(PASS[0-9]*|FAIL)[*_`"'.\s]*""", re.IGNORECASE | re.ASCII)
_QUOTED = 200


class StepFailed(RuneyaError):
    pass


class NoRoute(RuneyaError):
    pass


def instruction(descriptions: Sequence[str]) -> str:
    """What a prompt gains, given the descriptions of its node's outgoing edges."""
    if not descriptions:
        return ""
    if len(descriptions) == 1:
        asked = "Reply PASS if this step succeeded or FAIL if it did not"
    else:
        offers = (f'PASS{at} for "{text}"' for at, text in enumerate(descriptions, 1))
        asked = f"Reply {' or '.join(offers)}"
    return f"{asked}. Put that one word alone on the last line, after the rest of your reply."


def route(reply: str, edges: int, label: str) -> int | None:
    """The index of the edge to take, or None at an end. Errors name the step by its `label`."""
    if not edges:
        return None
    line = _split(reply)[1]
    token = found[1].upper() if (found := _TOKEN.fullmatch(line)) else None
    tokens = ["PASS"] if edges == 1 else [f"PASS{at}" for at in range(1, edges + 1)]
    if token in tokens:
        return tokens.index(token)
    if edges == 1 and token == "FAIL":
        raise StepFailed(f"The step '{label}' replied FAIL.", "Its reply says why.")
    quoted = line if len(line) <= _QUOTED else f"…{line[-_QUOTED:]}"
    ending = f'ended with "{quoted}"' if line else "replied nothing"
    wanted = " or ".join([*tokens, "FAIL"] if edges == 1 else tokens)
    raise NoRoute(
        f"The step '{label}' {ending}, where {wanted} was expected.",
        "Run it again, or reword its prompt so that nothing follows that word.",
    )


def without_token(reply: str) -> str:
    before, line = _split(reply)
    return (before if _TOKEN.fullmatch(line) else reply).strip()


def choose(choices: Sequence[Choice], choice: int | str | None) -> Choice | None:
    """A text is tried as an id, then as a number, then as a label. With no choices, None."""
    numbered = {str(at): each for at, each in enumerate(choices, 1)}
    if choice is None and len(choices) < 2:
        return next(iter(choices), None)
    found = [numbered[str(choice)]] if str(choice) in numbered else []
    if isinstance(choice, str):
        labelled = [c for c in choices if c.label.casefold() == choice.strip().casefold()]
        found = [each for each in choices if each.id == choice] or found or labelled
    if len(found) == 1:
        return found[0]
    offer = ", ".join(f'{at} for "{each.label}"' for at, each in numbered.items())
    raise BadRequest(
        "This question needs a choice." if choice is None else "That is not one of the choices.",
        f"Choose {offer}." if choices else "This question has none, so leave it out.",
        field="choice",
    )


def _split(reply: str) -> tuple[str, str]:
    """What comes before the last non-empty line, and that line."""
    before, _, line = reply.rstrip().replace("\r", "\n").rpartition("\n")
    return reply[: len(before)], line.strip()
