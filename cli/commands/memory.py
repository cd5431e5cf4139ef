"""runeya memory"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ...core.clock import describe_seconds, epoch_ms
from ...core.errors import BadRequest
from ...core.files import decode
from ...core.wording import counted
from ..arguments.options import json_option
from ..group import Group
from ..views.output import note, print_json, print_table, result
from .editing import open_store
from .recall import searching

if TYPE_CHECKING:
    from ...controller.ai.memory.facts import Facts
    from ...controller.state.models.memory import Fact

_SURE = "How sure it is, from 0 to 1."


@click.group(cls=Group)
def memory() -> None:
    """See and edit what the AI remembers about this stack.

    Facts are kept encrypted, with secrets masked, and are private to this checkout. The AI's
    persona is in .runeya/persona.private.md.

    \b
    Examples:
      runeya memory add "The api needs 20 s to warm its cache after a restart"
      runeya memory search slow start
    """


@memory.command("list")
@json_option
def list_facts(as_json: bool) -> None:
    """List the facts, the newest first.

    \b
    Example:
      runeya memory list --json
    """
    _print(_facts().all(), as_json, 'Nothing is remembered yet. Add a fact: runeya memory add "…"')


@memory.command()
@click.argument("words", nargs=-1, required=True)
@json_option
def search(words: tuple[str, ...], as_json: bool) -> None:
    """List the facts that the AI would recall for these words, the best first.

    \b
    Example:
      runeya memory search slow queries
    """
    with searching():
        facts = _facts().search(" ".join(words))
    _print(facts, as_json, "No fact matches.")


@memory.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--source", default="user", show_default=True, help="Where it comes from.")
@click.option("--confidence", type=float, default=1.0, show_default=True, help=_SURE)
@json_option
def add(text: tuple[str, ...], source: str, confidence: float, as_json: bool) -> None:
    """Remember a fact. With '-', it is read from stdin.

    \b
    Example:
      runeya memory add "The worker needs a minute to warm its cache."
    """
    remembered = _facts().remember(_text_of(text), source, confidence)
    if as_json:
        return print_json(remembered.to_json())
    fact = remembered.fact
    verb = "Already known as" if remembered.merged else "Remembered as"
    return result(f"{verb} {fact.id}: {fact.content}")


@memory.command("set")
@click.argument("fact_id", metavar="ID")
@click.argument("text", nargs=-1)
@click.option("--source", help="Where it comes from.")
@click.option("--confidence", type=float, help=_SURE)
@json_option
def change(
    fact_id: str, text: tuple[str, ...], source: str | None, confidence: float | None, as_json: bool
) -> None:
    """Change a fact's text, source or confidence.

    \b
    Examples:
      runeya memory set 3fa2b1c9 "The api warms its cache in 5 s"
      runeya memory set 3fa2b1c9 --confidence 0.5
    """
    fact = _facts().change(fact_id, _text_of(text) if text else None, source, confidence)
    if as_json:
        return print_json(fact.to_json())
    return result(f"Changed {fact.id}: {fact.content}")


@memory.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
def rm(ids: tuple[str, ...], as_json: bool) -> None:
    """Forget facts.

    \b
    Example:
      runeya memory rm 3f2a
    """
    gone = _facts().forget(ids)
    if as_json:
        return print_json([fact.to_json() for fact in gone])
    return result("\n".join(f"Forgot {fact.id}: {fact.content}" for fact in gone))


@memory.command()
@click.option("-y", "--yes", is_flag=True, help="Don't ask.")
@json_option
def clear(yes: bool, as_json: bool) -> None:
    """Forget everything. The prompts stay.

    \b
    Example:
      runeya memory clear --yes
    """
    facts = _facts()
    if not (yes or sys.stdin.isatty()):
        raise BadRequest("This would forget every fact for good.", "To do so, add --yes.")
    if not (yes or click.confirm("Forget every fact for good?", err=True)):
        sys.exit(1)
    count = facts.clear()
    if as_json:
        print_json({"forgotten": count})
    elif count is None:
        result("Removed the memory, which could not be read.")
    else:
        result(f"Forgot {counted(count, 'fact')}.")


def _facts() -> "Facts":
    from ...controller.ai.memory.facts import Facts

    return Facts(open_store())


def _text_of(words: tuple[str, ...]) -> str:
    if words == ("-",):
        return decode(sys.stdin.buffer.read(), "replace")
    return " ".join(words)


def _print(facts: Sequence["Fact"], as_json: bool, if_none: str) -> None:
    if as_json:
        return print_json([fact.to_json() for fact in facts])
    if not facts:
        return note(if_none)
    rows = [(f.id, f"{f.confidence:g}", _last_use(f), _short(f.source), f.content) for f in facts]
    return print_table(("ID", "CONFIDENCE", "LAST USED", "SOURCE", "FACT"), rows)


def _short(source: str) -> str:
    return source if len(source) <= 24 else f"{source[:23]}…"


def _last_use(fact: "Fact") -> str:
    if fact.last_used_at is None:
        return "never"
    return f"{describe_seconds(max(1, (epoch_ms() - fact.last_used_at) // 1000))} ago"
