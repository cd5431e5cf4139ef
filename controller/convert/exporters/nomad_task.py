"""How a Nomad task starts: directly where it can, and else through a short script.

Nomad reads arguments and variables a second time when it starts a task, with no escape that holds
for both. It leaves a template's text alone, so whatever has a `${` or a `%{` goes into the script.
"""

import os
import re

from .description import Description, Inherited, Port, Process, Text, Words
from .hcl import Block, Expression, Heredoc, escape
from .names import slug, unused
from .nomad_order import Order
from .shell import PAUSE, Shell, arrives_as_it_is, literal, with_preamble

_SHELL = Shell(lambda port: Inherited(f"NOMAD_PORT_{port.label}"))
READ_AGAIN = re.compile(r"[$%]\{")
_REPLICA = "RUNEYA_REPLICA"
_METHODS = ("Keys", "Values", "Tuples", "Metadata", "Parent", "ItemsMap")  # they hide an item


def write_launch(
    task: Block, stack: Description, process: Process, order: Order, *, counted: bool
) -> None:
    plain, composed = {}, []
    for key, text in process.env.items():
        if arrives_as_it_is(process, key) or (counted and key == _REPLICA):
            continue
        if (value := _interpolated(text)) is None or key in process.secrets:
            composed.append(key)
        else:
            plain[key] = value
    setup = _SHELL.exports(process, composed)
    if counted:
        setup.append(f"export {_REPLICA}=$((NOMAD_ALLOC_INDEX + 1))")
    folder = _folder(process.cwd)
    if folder is None:
        setup.append(f"{_SHELL.enter(process.cwd)} || exit")

    config = task.add("config")
    script = [*_waiting(process, order), *setup, *_running(process, order)]
    program = literal(process.words[0]) or ""
    # Nomad looks for a relative program in the task's own folder, and not in work_dir.
    findable = "/" not in program or os.path.isabs(program)
    direct = len(script) == 1 and script[0].startswith("exec ") and findable
    if not (direct and "PATH" not in process.env and _set_command(config, process.words)):
        config.set(command="/bin/sh", args=[Expression('"${NOMAD_TASK_DIR}/start.sh"')])
        inert = [re.sub(r"\{\{+", r'{{"\g<0>"}}', line) for line in with_preamble(script)]
        task.add("template").set(destination="local/start.sh", data=Heredoc(inert))
    start_in = folder or Expression("var.root")
    config.set(work_dir=start_in)
    if plain:
        task.add("env").attributes.update(plain)
    if process.secrets:
        _add_secrets(task, stack, process.secrets)
    taken: set[str] = set()
    for name, words in process.shortcuts.items():
        # An action is not started in work_dir, and nothing is filled in for it at run time.
        lines = with_preamble(['cd "$0" || exit', *setup, f"exec {_SHELL.command(words)}"])
        action = task.add("action", unused(slug(name, "shortcut"), taken))
        action.set(command="/bin/sh", args=["-c", "; ".join(lines), start_in])


def _waiting(process: Process, order: Order) -> list[str]:
    return [f"until [ -e {_marker(name)} ]; do {PAUSE}; done" for name in order.awaits(process)]


def _running(process: Process, order: Order) -> list[str]:
    command, lines = _SHELL.command(process.words), []
    if started := order.announces(process, "started"):
        lines.append(f"touch {_marker(started)}")
    if ready := order.announces(process, "ready"):
        if process.is_task:
            return [*lines, f"{command} && touch {_marker(ready)}"]
        steps = [*_SHELL.wait_until_ready(process), f"touch {_marker(ready)}"]
        lines.append(f"({'; '.join(steps)}) &")
    return [*lines, f"exec {command}"]


def _marker(name: str) -> str:
    return f'"$NOMAD_ALLOC_DIR/{name}"'


def _folder(cwd: str) -> Expression | None:
    if cwd.startswith("~") or READ_AGAIN.search(cwd):
        return None
    if cwd == ".":
        return Expression("var.root")
    return Expression(f'"{"" if os.path.isabs(cwd) else "${var.root}/"}{escape(cwd)}"')


def _interpolated(text: Text) -> Expression | None:
    """None for what only a shell can put together."""
    pieces = []
    for part, following in zip(text, [*text[1:], None], strict=False):
        if isinstance(part, Port):
            pieces.append(f"${{NOMAD_PORT_{part.label}}}")
        elif isinstance(part, str) and not READ_AGAIN.search(part + "{" * bool(following)):
            pieces.append(escape(part))
        else:
            return None
    return Expression(f'"{"".join(pieces)}"')


def _set_command(block: Block, words: Words) -> bool:
    found = [value for word in words if (value := _interpolated(word))]
    if len(found) == len(words):
        block.set(command=found[0], args=found[1:] or None)
    return len(found) == len(words)


def _add_secrets(task: Block, stack: Description, names: list[str]) -> None:
    items = {name: f'(index . "{name}")' if name in _METHODS else f".{name}" for name in names}
    lines = [
        f'{{{{ with nomadVar "nomad/jobs/{stack.name}" }}}}',
        *(f"{name}={{{{ {item}.Value | toJSON }}}}" for name, item in items.items()),
        "{{ end }}",
    ]
    template = task.add("template").set(destination="secrets/secrets.env", env=True)
    template.set(error_on_missing_key=True, data=Heredoc(lines))
