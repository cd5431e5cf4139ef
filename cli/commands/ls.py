"""runeya ls"""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import RuneyaError, unknown_name
from ..arguments.options import json_option, kill_option
from ..client.connection import Client
from ..client.passive import get_if_running
from ..views.output import note, print_json, print_table, show_error

if TYPE_CHECKING:
    from ...controller.state.checkouts.stacks import KnownStack

Row = dict[str, Any]
_MOST_PORTS = 4
_COLOURS = {"running": "green", "unattended": "yellow"}


@click.command()
@click.option("--stop", "folders", multiple=True, metavar="FOLDER", help="Take this stack down.")
@click.option("--stop-gone", is_flag=True, help="Take down every stack whose folder is gone.")
@kill_option
@json_option
@click.pass_context
def ls(
    context: click.Context, folders: tuple[str, ...], stop_gone: bool, kill: bool, as_json: bool
) -> None:
    """List your stacks on this machine, from any folder.

    It can also take one down, even if its folder was deleted or moved while it ran.

    \b
    Examples:
      runeya ls
      runeya ls --stop ~/src/shop-fix
      runeya ls --stop-gone
    """
    from ...controller.state.checkouts.stacks import known_stacks

    if kill and not (folders or stop_gone):
        raise click.UsageError("--kill goes with --stop or --stop-gone.")
    stacks = known_stacks()
    chosen = [_find(stacks, folder) for folder in folders]
    chosen += [stack for stack in stacks if stop_gone and stack.is_gone and stack not in chosen]
    stopped = [stop_stack(stack, kill) for stack in chosen]
    if stop_gone and not chosen:
        note("No stack runs without its folder.")
    if as_json:
        print_json([_row(stack) for stack in known_stacks()])
    elif not (folders or stop_gone):
        _print([_row(stack) for stack in stacks])
    context.exit(0 if all(stopped) else 1)


def _find(stacks: list["KnownStack"], folder: str) -> "KnownStack":
    path = Path(os.path.realpath(os.path.expanduser(folder)))
    by_path = {each: stack for stack in stacks for each in (stack.data.root, stack.data.path)}
    if path not in by_path:
        roots = [str(stack.data.root) for stack in stacks]
        raise unknown_name("checkout", str(path), roots, "See them with: runeya ls")
    return by_path[path]


def stop_stack(stack: "KnownStack", kill: bool) -> bool:
    from ...controller.state.checkouts.registry import forget
    from ..client.operations import take_down
    from ..views.screen import Screen

    client = Client(stack.data)
    try:
        if client.runtime.is_live() or client.resume_for_other_machines():
            take_down(client, Screen(), kill)
    except RuneyaError as error:
        show_error(error)
        return False
    if stack.is_gone and not stack.runtime.is_live():
        stack.runtime.clear()
        shutil.rmtree(stack.runtime.path, ignore_errors=True)
        forget(stack.data)
    note(f"The stack in {stack.data.root} is down.")
    return True


def _row(stack: "KnownStack") -> Row:
    from ...controller.state.checkouts.git import branch_of

    address = stack.runtime.controller.holder()
    services = get_if_running(stack.runtime, "/services")
    info = get_if_running(stack.runtime, "/info") or {} if services else {}
    alive = [row for row in services or () if row["pid"]]
    ports = [port for row in alive for port in row["ports"]]
    return {
        "root": str(stack.data.root),
        "dataDir": str(stack.data.path),
        "status": "running" if address else "unattended" if stack.runtime.has_remains() else "down",
        "gone": stack.is_gone,
        "branch": None if stack.is_gone else branch_of(stack.data.root),
        "url": (address and address.url) or None,
        "namedUrl": info.get("namedUrl"),
        "addresses": {
            row["label"]: row["namedUrl"] for row in services or () if row.get("namedUrl")
        },
        "services": None if services is None else len(services),
        "running": None if services is None else len(alive),
        "ports": list(stack.registration.assigned) if services is None else ports,
    }


def _print(rows: list[Row]) -> None:
    if not rows:
        return note("You have no stacks on this machine yet. In a project, run: runeya init")
    columns = {
        "FOLDER": lambda row: row["root"] + click.style(" (gone)", fg="red") * row["gone"],
        "STATUS": lambda row: click.style(row["status"], fg=_COLOURS.get(row["status"])),
        "BRANCH": lambda row: row["branch"] or "",
        "SERVICES": lambda row: f"{row['running']}/{row['services']}" if row["services"] else "",
        "PORTS": lambda row: _some(row["ports"]),
        "DASHBOARD": lambda row: row["namedUrl"] or row["url"] or "",
        "ADDRESSES": lambda row: " ".join(dict.fromkeys(row["addresses"].values())),
    }
    cells = {title: [cell(row) for row in rows] for title, cell in columns.items()}
    shown = {title: column for title, column in cells.items() if any(column)}
    print_table(list(shown), list(zip(*shown.values(), strict=True)))
    if any(row["status"] == "unattended" for row in rows):
        note("An unattended stack has lost its controller. 'runeya status' there brings it back.")
    if any(row["gone"] for row in rows):
        note("To stop those whose folder is gone: runeya ls --stop-gone")
    return None


def _some(ports: list[int]) -> str:
    more = f",+{len(ports) - _MOST_PORTS}" if len(ports) > _MOST_PORTS else ""
    return ",".join(map(str, ports[:_MOST_PORTS])) + more
