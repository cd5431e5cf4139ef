import pytest

from runeya.controller.api.markdown import Markdown, parse_markdown


def leaves(nodes):
    return [leaf for n in nodes for leaf in leaves(n.children) or [(n.type, n.text)]]


async def test_entities_and_indented_code_are_read_and_html_stays_text():
    tree = await parse_markdown(Markdown("a &amp; <b>\n\n    code"))
    assert leaves(tree) == [("text", "a & <b>"), ("code_block", "code\n")]


@pytest.mark.parametrize(
    "text",
    ["| a |\n|---|\n| b | lost |", "> " * 50 + "lost", "*" * 999 + "a" + "*" * 999, "a" * 100_001],
    ids=["extra cell", "deep quote", "deep emphasis", "long"],
)
async def test_a_text_that_cannot_be_drawn_whole_is_left_unparsed(text):
    assert await parse_markdown(Markdown(text)) == []
