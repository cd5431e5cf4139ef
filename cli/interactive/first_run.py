"""`runeya up` where there is no .runeya yet: offer what the repository already describes."""

import os
import sys
from pathlib import Path

import click

from ...core.errors import BadRequest, RuneyaError
from ...core.paths import FOLDER_NAME, DataDir
from ..commands.editing import open_store
from ..views.imports import show_outcome
from ..views.output import note


def adopt_repository(*, agreed: bool) -> DataDir:
    """Nothing is written before the user agrees."""
    from ...controller.convert.importers.discovery import discover
    from ...controller.convert.importers.merging import Import

    data = DataDir.here()
    readings = discover(Path.cwd().resolve(), data.root)
    if not readings:
        return DataDir.find()  # whose error says how to begin
    job = Import(open_store(data), readings, os.environ.keys())
    outcome = job.rehearse()
    labels = " and ".join(reading.source.label for reading in readings)
    note(f"There is no {FOLDER_NAME} folder yet. Found in {labels}:")
    show_outcome(outcome, is_offer=True)
    if not agreed:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise BadRequest(
                "Nothing was run or written, as there is no terminal to ask on.",
                "Run 'runeya up --yes' to import and start it, or 'runeya import' to import it.",
            )
        if not click.confirm(f"Save this in {FOLDER_NAME}/ and run it?", default=True, err=True):
            raise RuneyaError(
                "Nothing was run or written.", "To use another file: runeya import FILE"
            )
    job.carry_out()
    note(f"Saved in {data.path}. Commit it to share the stack.")
    return data
