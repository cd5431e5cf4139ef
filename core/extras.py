"""Optional libraries, which are too heavy to install for everyone."""

from importlib.util import find_spec

from .errors import RuneyaError

_MODULES = {"keyring": "keyring", "s3": "boto3", "semantic": "onnxruntime"}


def has_extra(extra: str) -> bool:
    return find_spec(_MODULES[extra]) is not None


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise RuneyaError(
            f"{purpose} needs runeya's '{extra}' extra, which is not installed.",
            _how_to_install(extra),
        )


def _how_to_install(extra: str) -> str:
    """From where this copy came, since whoever used a wheel or a URL has no source folder."""
    import json
    import shlex
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="runeya"))
    origin = json.loads(next(filter(None, records), "{}"))
    if "url" not in origin or "dir_info" in origin:
        return f"In runeya's source folder, run: pip install '.[{extra}]'"
    url = origin["url"]
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return f"Where runeya is installed, run: pip install {shlex.quote(f'runeya[{extra}] @ {url}')}"
