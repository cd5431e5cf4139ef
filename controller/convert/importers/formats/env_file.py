"""`.env` files. One that git ignores is private, and is referred to. Any other is copied."""

import re
from pathlib import Path

from .....core.errors import InvalidState
from .....core.fswatch.gitignore import IGNORE_FILE, rules_above
from ....state.config.dotenv import Assignment, evaluate, parse_dotenv
from ....state.config.references import join_within_limit
from ....state.models.process_fields import EnvDialect
from ..proposal import Reading
from ..source import Source
from ..variables import Variable, fill_in, mark_dollars, replace_variables, stand_in

_SETS_A_VALUE = re.compile(
    r"^[ \t]*+(?:export[ \t]++)?([A-Z_][A-Z0-9_]*+)[ \t]*+=[ \t]*+[^\s=]", re.M
)
_DISPUTED = {
    "a # that follows no space": re.compile(r"""^[^'"`#]*[^\s'"`#]#"""),
    "a $": re.compile(r"""^[^#'`]*\$[\w{($]|^'[^']*\$\{"""),
    "a backslash": re.compile(r"""^"[^"]*\\[^n]|^'[^']*\\'|^[^'"`#]*\\"""),
    "backticks": re.compile("^`"),
}


def read(source: Source) -> Reading:
    reading = Reading(source)
    assignments = check_dialect(source, reading)
    if is_ignored(source.path, source.root):
        reading.shared_env_file = True
        return reading
    known = reading.variables

    def earlier(variable: Variable) -> str:
        operand = replace_variables(variable.operand, earlier)
        flat = stand_in(variable.key, variable.operator, operand)
        return fill_in(flat, known) if variable.key in known else flat

    for assignment in assignments:
        text = assignment.text
        if assignment.expands:
            text = join_within_limit([replace_variables(mark_dollars(text), earlier)])
        known[assignment.key] = text
    if not known:
        raise InvalidState(f"{source.label} sets no variable.", "Write lines of KEY=value.")
    return reading


def beside(
    source: Source, reading: Reading, name: str = ".env", dialect: EnvDialect = EnvDialect.COMPOSE
) -> list[Source]:
    """Find the env file that a tool loads by itself, if it is there."""
    file = source.beside(name)
    if file and dialect is EnvDialect.COMPOSE:
        check_dialect(file, reading)
    elif file:
        taken = {each.key: each for each in parse_dotenv(file.text, file.label, dialect)}
        for each in taken.values() if dialect is EnvDialect.FOREMAN else ():
            if " #" in each.text and f"={each.text}" in file.text:
                reading.warn(each.place, f"foreman keeps the comment as a part of {each.key}.")
        if skipped := [key for key in _SETS_A_VALUE.findall(file.text) if key not in taken]:
            message = (
                f"{dialect} does not read the lines for {', '.join(skipped)}, so they are skipped."
            )
            reading.warn(file.label, message)
    return [file] if file else []


def check_dialect(file: Source, reading: Reading) -> list[Assignment]:
    assignments, lines = parse_dotenv(file.text, file.label), file.text.split("\n")
    disputed: dict[str, list[Assignment]] = {}
    for assignment in assignments:
        evaluate(assignment, {})
        written = re.split("[=:]", lines[assignment.line - 1], maxsplit=1)[-1].strip()
        for what, pattern in _DISPUTED.items():
            if pattern.search(written):
                disputed.setdefault(what, []).append(assignment)
    for what, found in disputed.items():
        keys = ", ".join(assignment.key for assignment in found)
        reading.warn(
            found[0].place,
            f"dotenv libraries disagree about {what}, as in {keys}. "
            "See what a service gets with: runeya env show SERVICE",
        )
    return assignments


def is_ignored(path: Path, root: Path) -> bool:
    top = root if path.is_relative_to(root) else path.parent
    rules, folder = rules_above(top)[0], top
    for name in path.relative_to(top).parts:
        rules, folder = rules.with_file(folder / IGNORE_FILE), folder / name
        if rules.ignores(name, is_folder=folder != path):
            return True
        rules = rules.inside(name)
    return False
