"""runeya recall"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..arguments.options import json_option
from ..group import Group
from ..views.output import print_json, result, warn
from .editing import open_store


@click.group(cls=Group, invoke_without_command=True)
@json_option
@click.pass_context
def recall(context: click.Context, as_json: bool) -> None:
    """Search conversations and facts by meaning, as well as by words.

    It needs the 'semantic' extra and a sentence model, which runs on this machine and serves all
    your checkouts. With no command, it shows the model in use.

    \b
    Examples:
      runeya recall download
      runeya conversation search database refused connections
    """
    if context.invoked_subcommand is None:
        _show(as_json)


@recall.command()
@click.argument("name", required=False)
def download(name: str | None) -> None:
    """Download a model from Hugging Face, and use it: by default Xenova/all-MiniLM-L6-v2 (24 MB).

    \b
    Example:
      runeya recall download
    """
    from ...controller.ai.recall import model

    model.download(name or model.DEFAULT_MODEL)
    _show()


@recall.command()
@click.argument("folder", type=click.Path(path_type=Path))
def use(folder: Path) -> None:
    """Use the model in a folder: tokenizer.json, and model.onnx or onnx/model.onnx.

    \b
    Example:
      runeya recall use ~/models/all-MiniLM-L6-v2
    """
    from ...controller.ai.recall.model import use_folder

    use_folder(folder)
    _show()


@recall.command()
def off() -> None:
    """Search by words alone. The model's files stay.

    \b
    Example:
      runeya recall off
    """
    from ...controller.ai.recall.model import turn_off

    turn_off()
    _show()


@recall.command("clear-cache")
def clear() -> None:
    """Remove this checkout's cached embeddings and generated titles.

    \b
    Example:
      runeya recall clear-cache
    """
    from ...controller.ai.cache import clear_cache

    clear_cache(open_store())
    result("The cache is empty.")


@contextmanager
def searching() -> Iterator[None]:
    """Show a terminal that a search by meaning is under way, or warn that there can be none."""
    from ...controller.ai.recall.model import model_status
    from ..views.screen import Screen

    status, screen = model_status(), Screen()
    if status.problem:
        warn(f"This search goes by words alone. {status.problem}")
    elif status.model and screen.is_live:
        screen.show(["Searching by meaning… The first search takes the longest."])
    try:
        yield
    finally:
        screen.show([])


def _show(as_json: bool = False) -> None:
    from ...controller.ai.recall.model import model_status

    status = model_status()
    if as_json:
        print_json(status.to_json())
    elif status.model and not status.problem:
        result(f"Searches go by meaning and words, with {status.model}.")
    else:
        fix = status.problem or "To search by meaning too, run: runeya recall download"
        result(f"Searches go by words alone. {fix}")
