"""runeya init"""

import click

from ...core.paths import DataDir
from ..views.output import note, result
from .editing import open_store


@click.command()
@click.option("--example", is_flag=True, help="Fill it with a small stack that needs only Python.")
def init(example: bool) -> None:
    """Create the .runeya folder here.

    Files that exist are left as they are.

    \b
    Examples:
      runeya init
      runeya init --example && runeya up
    """
    data = DataDir.here()
    existed, store = data.path.exists(), open_store(data)
    if example:
        from ...controller.state.edits.example import install_example

        install_example(store)
        result(f"Created the example stack in {data.path}.")
        note("Run it with: runeya up")
        return
    store.seed()
    if existed:
        result(f"{data.path} is complete.")
    else:
        result(f"Created {data.path}.")
        note('Add a service with: runeya service add web "npm run dev" --port 3000')
