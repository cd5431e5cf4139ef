"""runeya doctor"""

import os

import click

from ...core.wording import counted
from ..arguments.options import json_option
from ..views.output import pad, print_json, result

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "problem": ("✗", "red")}
_AREA_WIDTH = 11


@click.command()
@json_option
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Check the whole set-up, and change nothing.

    It looks at the state files, programs, folders, ports, the key, agents, permissions and git.
    The exit code is 1 if there is a problem; warnings leave it at 0.

    \b
    Examples:
      runeya doctor
      runeya doctor --json | jq -r '.findings[] | select(.level != "ok") | .fix'
    """
    from ...controller.observe.diagnosis.doctor.checks import examine
    from ...core.process.runtime import RuntimeDir
    from ..client.passive import get_if_running
    from .editing import open_store

    store = open_store()
    rows = get_if_running(RuntimeDir.of(store.data), "/services")
    running = None if rows is None else {row["id"]: row["pid"] for row in rows if row["pid"]}
    findings = examine(store, os.environ, running)
    levels = [finding.level.value for finding in findings]
    if as_json:
        print_json({"ok": "problem" not in levels, "findings": [f.to_json() for f in findings]})
    else:
        for finding in findings:
            mark, colour = _MARKS[finding.level]
            area = pad(finding.area, _AREA_WIDTH)
            result(f"{click.style(mark, fg=colour)} {area}  {finding.message}")
            if finding.fix:
                result(f"{'':{_AREA_WIDTH + 4}}{click.style('fix:', fg='cyan')} {finding.fix}")
        counts = ((levels.count(level), level) for level in ("problem", "warning"))
        said = [counted(count, level) for count, level in counts if count]
        result(f"\n{' and '.join(said) or 'No problems'}.")
    context.exit(1 if "problem" in levels else 0)
