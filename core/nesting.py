"""How deep parsed JSON goes, found without recursion."""

from typing import Any


def nests_deeper_than(levels: int, value: Any) -> bool:
    layer = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        layer = [
            child
            for parent in layer
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(layer)
