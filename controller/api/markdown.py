"""The route that parses Markdown for the dashboard, which has no libraries of its own."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...core.protocol.wire import Wire
from .routing import Routes

routes = Routes("conversations")
_LONGEST, _DEEPEST = 100_000, 40
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Markdown(Wire):
    text: str


@dataclass(frozen=True)
class Markup(Wire):
    type: str
    tag: str
    text: str
    info: str
    attrs: dict[str, Any]
    children: "list[Markup]"


@routes.add("POST", "/markdown", internal=True)
async def parse_markdown(body: Markdown) -> list[Markup]:
    """A text's syntax tree. It is empty if the text is too long or deep, or would lose words."""
    with suppress(RecursionError):
        return await asyncio.to_thread(parse, body.text) if len(body.text) <= _LONGEST else []
    return []


def parse(text: str) -> list[Markup]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    tokens = MarkdownIt("js-default", {"maxNesting": 20, "inline_definitions": True}).parse(text)
    lines = re.split(r"\r\n?|\n", text)
    kept = [f"{token.content} {token.info}" for token in tokens]
    kept += [" ".join(lines[slice(*t.map)]) for t in tokens if t.map and t.type == "definition"]
    # The parser drops what is nested too deep, and the cells of a row that outnumber the header's.
    if set(_WORD.findall(text)) - set(_WORD.findall(" ".join(kept))):
        return []
    if any(child.level > _DEEPEST for token in tokens for child in token.children or ()):
        return []

    def markup(node: SyntaxTreeNode) -> Markup:
        inner = [] if node.type == "image" else list(map(markup, node.children))
        content = "" if inner else node.content
        return Markup(node.type, node.tag, content, node.info, node.attrs, inner)

    return list(map(markup, SyntaxTreeNode(tokens).children))
