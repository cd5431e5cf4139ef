"""The README and the pages of docs/ lead somewhere, and leave no command out."""

import re
from pathlib import Path

import click

from runeya.cli.command_tree import runeya

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_page_of_commands_names_each_one():
    rows = re.findall(r"^\| (`.*?) \| ", prose(ROOT / "docs/cli.md"), re.MULTILINE)
    named = {word for row in rows for word in re.findall(r"(?:^|, )`([a-z]+)", row)}
    commands = set(runeya.list_commands(click.Context(runeya)))
    assert commands and not commands - named
