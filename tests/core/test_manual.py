"""The README and the pages of docs/ lead somewhere, and agree with the code."""

import re
import runpy
import shlex
from pathlib import Path

import click
import pytest

from runeya.cli.command_tree import runeya

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page.name, target, anchor) for page in PAGES for target, anchor in links(page)]
    broken = [
        (name, target.name, anchor)
        for name, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert found and not broken


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert not set(PAGES[1:]) - linked


def test_the_index_lists_every_page_of_the_guide_and_the_reference():
    listed = {target for target, _ in links(ROOT / "docs/README.md")}
    assert not {page for page in PAGES if page.parent.name in ("guide", "reference")} - listed


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs/tools/generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text() != text]
    assert pages and not stale, "Run: make docs"


def test_every_source_path_that_a_page_names_exists():
    pattern = r"`((?:agent|cli|controller|core|parsers|tests|docs)/[\w./-]*)`"
    named = {path for page in PAGES for path in re.findall(pattern, page.read_text())}
    assert named and not [path for path in named if not (ROOT / path).exists()]


def test_every_page_that_the_source_names_exists():
    parts = ("agent", "bench", "chaos", "cli", "controller", "core", "parsers")
    texts = (path.read_text() for part in parts for path in (ROOT / part).rglob("*.py"))
    named = {page for text in texts for page in re.findall(r"\bdocs/\S+\.md", text)}
    assert named and not [page for page in named if not (ROOT / page).exists()]


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/guide"], ids=lambda p: p.name)
def test_the_examples_use_commands_and_options_that_exist(page):
    text = "".join(path.read_text() for path in PAGES if path.is_relative_to(page))
    examples = re.findall(r"^runeya (.*?)(?: [|&<>#].*)?$", text, re.MULTILINE)
    assert examples
    for example in examples:
        command, words = runeya, shlex.split(example)
        if words[0].startswith("-"):
            words = runeya.make_parser(click.Context(runeya)).parse_args(words)[1]
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, example
        command.make_parser(click.Context(command)).parse_args(words)
