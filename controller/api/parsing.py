"""From what a client sent to a typed value, or else an error that names the parameter."""

import json
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from ...core.errors import BadRequest, nearest
from ...core.nesting import nests_deeper_than
from ...core.protocol.wire import camel

_DEEPEST = 64


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def parse(kind: Any, data: bytes | dict[str, Any]) -> Any:
    try:
        # Through `json` first, which unlike pydantic's parser takes the bytes of any environment.
        value = json.loads(data) if isinstance(data, bytes) else data
        if nests_deeper_than(_DEEPEST, value):
            raise BadRequest(f"The body is nested past the limit of {_DEEPEST}.", "Flatten it.")
        return adapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]  # the input may be a secret
        field = ".".join(map(str, first["loc"])) or None
        if first["type"] == "unexpected_keyword_argument":
            guess = nearest(str(first["loc"][-1]), map(camel, get_type_hints(kind)))
            fix = f"Did you mean '{guess}'?" if guess else "Leave it out."
            raise BadRequest(f"There is no parameter '{field}'.", fix, field=field) from None
        raise BadRequest(f"{field or 'The body'}: {first['msg']}.", field=field) from None
    except (ValueError, RecursionError):
        raise BadRequest("The body is not JSON.", "Send a JSON object.") from None
