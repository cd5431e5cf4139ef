"""The ways in which people spell the arguments of `env set` and `env unset`."""

import re
from collections.abc import Sequence
from shlex import quote
from typing import TYPE_CHECKING

from ...core.errors import BadRequest
from .field_values import read_pairs
from .secret_input import read_value, secret_in_argv

if TYPE_CHECKING:
    from ...controller.state.store.state_store import StateStore

_ASSIGNMENT = re.compile(r"[A-Z][A-Z0-9_]*=")


def split_off_environment(
    store: "StateStore", words: Sequence[str], environment: str | None
) -> tuple[str | None, Sequence[str]]:
    """`env set staging KEY=VALUE` means `--env staging`, if there is such an environment."""
    may_lead = environment is None and len(words) > 1 and "=" not in words[0]
    if not may_lead:
        return environment, words
    # A mistyped environment must not become a variable whose value is "KEY=VALUE".
    looks_like_one = not words[0].isupper() and _ASSIGNMENT.match(words[1])
    if looks_like_one or store.inspect().stack.find_environment(words[0]):
        return words[0], words[1:]
    return None, words


def read_variables(words: Sequence[str], *, secret: bool) -> dict[str, str]:
    """KEY=VALUE..., KEY VALUE, KEY = VALUE, or a KEY alone, whose value is asked for."""
    key = words[0].partition("=")[0]
    if words == (key,):
        value = read_value(key)
        if not value and not secret:
            raise BadRequest(f"{key} was given no value.", f"For an empty one, write {key}=")
        return {key: value}
    if secret:
        raise secret_in_argv(f"runeya env set {quote(key)} --secret")
    if words[0] == key and words[1:-1] in ((), ("=",)):
        return {key: words[-1]}
    return read_pairs(words, "KEY")
