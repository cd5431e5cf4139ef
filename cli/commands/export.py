"""runeya export"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import BadRequest
from ..client.names import complete_names
from ..views.output import note, result, warn
from .editing import one_line, open_store

if TYPE_CHECKING:
    from ...controller.convert.exporters.export import Exporter


@click.command()
@click.argument("target", type=click.Choice(["nomad", "systemd", "procfile"], case_sensitive=False))
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete_names)
@click.option(
    "--env", "-e", "environment", metavar="ENV", help="This environment, not the active one."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Write this file, or for systemd into this folder.",
)
@click.option("--name", metavar="NAME", help="Of the job or the target.  [default: the project's]")
@click.option("--root", metavar="PATH", help="Where the checkout is on the machine that runs it.")
@click.option("--secrets", is_flag=True, help="Give the secrets that the export needs, instead.")
@click.option("--force", is_flag=True, help="Replace files that are not as an export left them.")
def export(
    target: str,
    names: tuple[str, ...],
    environment: str | None,
    output: Path | None,
    name: str | None,
    root: str | None,
    secrets: bool,
    force: bool,
) -> None:
    """Write the stack for Nomad, systemd or a Procfile runner.

    With names, it exports those and what they need. The result holds no secret. What could not
    be carried over is listed on stderr, with the commands to run next.

    \b
    Examples:
      runeya export nomad --env staging -o shop.nomad.hcl
      runeya export nomad --env staging --secrets | nomad var put -in=json -out=none -force -
      runeya export systemd -o ~/.config/systemd/user
      runeya export procfile api -o Procfile
    """
    from ...controller.convert.exporters.export import Exporter, Request, Target

    output = None if output == Path("-") else output
    if secrets and not output and target == Target.SYSTEMD:
        raise BadRequest("systemd's secrets are files.", "Give their folder with -o.")
    if secrets and not output and sys.stdout.isatty():
        raise BadRequest("Secrets are not printed on a terminal.", "Pipe them, or give -o PATH.")
    exporter = Exporter(open_store(), Request(Target(target), names, environment, name, root))
    written = exporter.save(output, secrets=secrets, force=force) if output else []
    if not output:
        _print(exporter.secret_files() if secrets else exporter.files())
    for path in written:
        result(f"Wrote {path}")
    if not secrets:
        _explain(exporter, written)


def _print(files: dict[str, str]) -> None:
    titled = (
        f"# ==> {name} <==\n{text}" if len(files) > 1 else text for name, text in files.items()
    )
    # As bytes, or click would take what looks like a colour code out of a value.
    click.echo("\n".join(titled).encode(errors="surrogateescape"), nl=False)


def _explain(exporter: "Exporter", written: list[Path]) -> None:
    for warning in exporter.warnings:
        warn(warning)
    note(click.style("Not carried over:", bold=True))
    for loss in exporter.losses():
        note(one_line(f"  {loss.service or '(all)'}: {loss.field}: {loss.why}"))
    if exporter.secrets:
        note(f"{click.style('Secrets left out:', bold=True)} {', '.join(exporter.secrets)}")
    note(click.style("To run it:", bold=True))
    for step in exporter.steps(written):
        note(f"  {step}")
