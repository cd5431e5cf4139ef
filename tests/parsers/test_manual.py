"""The examples in the pages on parsers do what the tables beside them say."""

import re
from pathlib import Path

import pytest

from runeya.core.logs.levels import HIDDEN_MARKS, LEVEL_OF_MARK
from runeya.core.protocol.spec import ParserSource
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.sandbox.host import Batch, ParserHost

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "\n".join((DOCS / part / "parsers.md").read_text() for part in ("guide", "reference"))


def table_after(position):
    rows = re.compile(r"(?:^\|.*\n)+", re.MULTILINE).search(MANUAL, position)[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in rows]


@pytest.mark.parametrize("version", [1, 2])
async def test_the_example_parser_gives_its_table(version):
    example = re.search(rf"```js\n(// Version {version}\n.*?)```", MANUAL, re.DOTALL)
    table = table_after(example.end())
    text = "".join(f"{row[0]}\n" for row in table).encode()
    async with ParserHost() as host:
        parser = ParserSource("p", "p", example[1], version)
        parsed = await host.parse(Batch("web", "web", "stdout", 0, 0, text), [parser])
    columns = (
        text.decode().splitlines(),
        (parsed.text or text).decode().splitlines(),
        parsed.marks,
        parsed.fields.decode().splitlines() or [""] * len(table),
    )
    assert table == [
        [before, "hidden" if mark in HIDDEN_MARKS else after, LEVEL_OF_MARK.get(mark, ""), fields]
        for before, after, mark, fields in zip(*columns, strict=True)
    ]


def test_the_example_lines_have_their_levels():
    table = table_after(MANUAL.index("### Lines that state no level"))
    assert table == [[line, Classifier().read(line).level or "none"] for line, _ in table]
