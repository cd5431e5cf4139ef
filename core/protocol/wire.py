"""Typed messages as camelCase JSON.

These are plain dataclasses, because importing pydantic would cost the agent and every command a
quarter of a second. Unknown keys are skipped and missing ones take their defaults, so a message
can gain a field without a new protocol version.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, Union, get_args, get_origin, get_type_hints

from ..errors import BadRequest

_PLAIN = frozenset({str, int, float, bool, NoneType})
_UNIONS = (UnionType, Union)


@cache
def camel(name: str) -> str:
    head, *rest = name.split("_")
    return head + "".join(word.title() for word in rest)


class Wire:
    """The base of every dataclass that crosses a socket or is kept in a runtime file."""

    __slots__ = ()
    # The API validates and describes these classes with pydantic, which reads this.
    __pydantic_config__: ClassVar[Any] = {"alias_generator": camel, "extra": "forbid"}

    def to_json(self) -> dict[str, Any]:
        return encode(_members(self))

    def dumps(self) -> str:
        return dumps(self)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        try:
            return _decoder(cls)(data)
        except (TypeError, ValueError, AttributeError) as error:
            raise BadRequest(f"A {cls.__name__} message is malformed: {error}.") from None

    @classmethod
    def loads(cls, text: str | bytes) -> Self:
        try:
            return cls.from_json(json.loads(text))
        except (ValueError, RecursionError):
            raise BadRequest(f"A {cls.__name__} message is not JSON.") from None


def encode(value: Any) -> Any:
    """`value` as something that `json.dumps` takes."""
    if isinstance(value, Wire):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [item if type(item) in _PLAIN else encode(item) for item in value]
    if isinstance(value, dict):
        return {key: item if type(item) in _PLAIN else encode(item) for key, item in value.items()}
    return value


def dumps(value: Any) -> str:
    """Compact JSON of any value that holds messages. The walk is left to `json`, which is in C."""
    return _ENCODER.encode(value)


def _members(message: Any) -> dict[str, Any]:
    keys, values_of = _shape(type(message))
    return dict(zip(keys, values_of(message)))  # noqa: B905 - a keyword costs a third more


@cache
def _shape(kind: Any) -> tuple[list[str], Callable[[Any], Iterable[Any]]]:
    if not issubclass(kind, Wire):
        raise TypeError(f"a {kind.__name__} is not JSON")
    names, keys = [name for name, _ in _keys(kind)], [key for _, key in _keys(kind)]
    if len(names) > 1:  # for one name, attrgetter gives no tuple
        return keys, attrgetter(*names)
    return keys, lambda message: [getattr(message, name) for name in names]


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=_members, check_circular=False)


@cache
def _keys(kind: Any) -> list[tuple[str, str]]:
    return [(field.name, camel(field.name)) for field in dataclasses.fields(kind)]


@cache
def _decoder(hint: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin in _UNIONS:
        (present,) = (_decoder(argument) for argument in arguments if argument is not NoneType)
        return lambda value: None if value is None else present(value)
    if origin in (tuple, list):
        item = _decoder(arguments[0])
        return lambda value: origin(map(item, _expect(list, value)))
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda value: {key: item(each) for key, each in _expect(dict, value).items()}
    if issubclass(hint, Wire):
        return _message_decoder(hint)
    if issubclass(hint, Enum):
        members = {member.value: member for member in hint}
        return lambda value: members.get(value) or hint(value)
    accepted = (int, float) if hint is float else hint
    return lambda value: _expect(accepted, value)


def _message_decoder(kind: Any) -> Callable[[Any], Any]:
    hints = get_type_hints(kind)
    readers = {
        key: (name, _taken_as_is(hints[name]), _decoder(hints[name])) for name, key in _keys(kind)
    }

    def decode(value: Any) -> Any:
        given = {}
        for key, each in _expect(dict, value).items():
            if key in readers:
                name, as_is, read = readers[key]
                given[name] = each if type(each) in as_is else read(each)
        return kind(**given)

    return decode


def _taken_as_is(hint: Any) -> frozenset[type]:
    return _PLAIN.intersection(get_args(hint) if get_origin(hint) in _UNIONS else [hint])


def _expect(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"unexpected {type(value).__name__}")  # never the value: it may be secret
    return value
