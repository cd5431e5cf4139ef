"""Reading the tasks that a manager's reply hands out: <delegate to="NAME">TASK</delegate>."""

import html
import re
from dataclasses import dataclass

_TAG = re.compile(r"<[ \t]*(/?)[ \t]*delegate(?![\w-])([^<>]{0,600})>", re.IGNORECASE)
_BEGINS_A_LINE = re.compile(r"^[ \t]*<[ \t]*delegate(?![\w-])", re.IGNORECASE | re.MULTILINE)
_QUOTED = r""""([^"]*)"|'(.*?)'(?!\w)|[\u201c\u201d]([^\u201c\u201d]*)[\u201c\u201d]"""
_TO = re.compile(rf"\b(?:to|name|person|id)\s*[=:]\s*(?:{_QUOTED}|(.*))", re.IGNORECASE | re.DOTALL)
_EMPTY_FENCE = re.compile(r"^```\w*\s*^```[ \t]*$", re.MULTILINE)
_LAST_FENCE = re.compile(r"^```\w*\Z", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Delegation:
    to: str  # as written
    task: str


@dataclass(frozen=True, slots=True)
class Reading:
    delegations: tuple[Delegation, ...]
    rest: str  # what was said around them
    garbled: bool  # it tries to delegate, in a way that can't be read


def read_reply(text: str) -> Reading:
    """A block that is never closed ends at the next one, or with the reply."""
    tags = [tag for tag in _TAG.finditer(text) if not _is_mentioned(text, tag)]
    found: list[Delegation] = []
    around, at = [], 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        if tag[1]:
            continue
        end = following.start() if following else len(text)
        closed = following is not None and bool(following[1])
        if not (closed or _begins_a_line(text, tag)):
            continue  # prose about the format
        task = text[tag.end() : end].strip()
        if not closed and task.count("```") % 2:
            task = _LAST_FENCE.sub("", task).strip()
        found.append(Delegation(_name_in(tag[2]), task))
        around.append(text[at : tag.start()])
        at = following.end() if following and closed else end
    rest = "".join([*around, text[at:]])
    if found:
        rest = re.sub(r"\n{3,}", "\n\n", _EMPTY_FENCE.sub("", rest))
    return Reading(tuple(found), rest.strip(), bool(_BEGINS_A_LINE.search(rest)))


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]


def _begins_a_line(text: str, tag: re.Match[str]) -> bool:
    before = text[max(0, tag.start() - 40) : tag.start()].rpartition("\n")[2]
    return not before.strip(" \t-*>`.0123456789")


def _name_in(attributes: str) -> str:
    given = _TO.search(attributes)
    written = next(filter(None, given.groups()), "") if given else attributes
    return html.unescape(written.strip().strip('"/ '))
