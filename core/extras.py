"""Optional libraries, which are too heavy to install for everyone."""

from importlib.util import find_spec

from .errors import RuneyaError

_MODULES = {"keyring": "keyring", "mcp": "mcp", "s3": "boto3"}


def has_extra(extra: str) -> bool:
    return find_spec(_MODULES[extra]) is not None


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise RuneyaError(
            f"{purpose} needs runeya's '{extra}' extra, which is not installed.",
            f"In runeya's source folder, run: pip install '.[{extra}]'",
        )
