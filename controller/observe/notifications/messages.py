"""A notification in each service's own format: within its limits, and as nothing but text."""

import html
import re
from dataclasses import dataclass, field
from typing import Any

from ...state.models.channel import ChannelKind
from ...state.notifications.destination import Destination
from .notice import Notice, fit, units

_TELEGRAM_API = "https://api.telegram.org"
_SLACK_HEADER, _SLACK_SECTION = 150, 3000
_DISCORD_CONTENT, TELEGRAM_TEXT, _TITLE = 2000, 4096, 300
_DISCORD_SUPPRESS_EMBEDS = 1 << 2
_NO_WIDTH = "\u200b"


@dataclass(frozen=True, slots=True)
class Post:
    url: str = field(repr=False)
    body: dict[str, Any]


def post_for(destination: Destination, notice: Notice) -> Post:
    match destination.kind:
        case ChannelKind.SLACK:
            return Post(destination.url, _slack(notice))
        case ChannelKind.DISCORD:
            # Without a version, Discord's oldest API answers, whose pauses are in milliseconds.
            url = re.sub(r"/api(/v\d+)?/webhooks/", "/api/v10/webhooks/", destination.url, count=1)
            return Post(url, _discord(notice))
        case ChannelKind.TELEGRAM:
            body = {"chat_id": destination.chat_id} | _telegram(notice)
            return telegram_call(destination, "sendMessage", body)
        case _:
            return Post(destination.url, notice.payload())


def telegram_call(destination: Destination, method: str, body: dict[str, Any]) -> Post:
    server = (destination.url or _TELEGRAM_API).rstrip("/")
    return Post(f"{server}/bot{destination.token}/{method}", body)


def _slack(notice: Notice) -> dict[str, Any]:
    def block(kind: str, text: str, limit: int) -> dict[str, Any]:
        text = fit(text, limit, _for_slack)
        return {"type": kind, "text": {"type": "plain_text", "text": text, "emoji": False}}

    blocks = [block("header", notice.title, _SLACK_HEADER)]
    blocks += [block("section", notice.text, _SLACK_SECTION)] if notice.text else []
    return {
        "text": fit(notice.title, _TITLE, _for_slack),  # what a phone's banner shows
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _discord(notice: Notice) -> dict[str, Any]:
    content = f"**{fit(notice.title, _TITLE, _for_discord_prose)}**"
    if notice.text:
        room = _DISCORD_CONTENT - units(content + "\n```\n\n```")
        content += f"\n```\n{fit(notice.text, room, _for_discord_code)}\n```"
    return {
        "content": content,
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_SUPPRESS_EMBEDS,
    }


def _telegram(notice: Notice) -> dict[str, Any]:
    """Telegram finds @names, /commands and links even in plain text, but not inside code."""
    text = fit(notice.title, _TITLE)
    entities = [{"type": "code", "offset": 0, "length": units(text)}]
    if notice.text:
        offset = units(text) + 1
        rest = fit(notice.text, TELEGRAM_TEXT - offset)
        entities.append({"type": "pre", "offset": offset, "length": units(rest)})
        text += f"\n{rest}"
    return {"text": text, "entities": entities, "link_preview_options": {"is_disabled": True}}


def _for_slack(text: str) -> str:
    return html.escape(_without_broadcasts(text), quote=False)


def _for_discord_prose(text: str) -> str:
    return re.sub(r"[\\*_~`|<>\[\]:#]", r"\\\g<0>", _without_broadcasts(text))


def _for_discord_code(text: str) -> str:
    """Nothing is markup in a code block, except the three backticks that would end it."""
    return re.sub("`(?=`)", f"`{_NO_WIDTH}", _without_broadcasts(text))


def _without_broadcasts(text: str) -> str:
    """For servers that take these formats and ignore the flags that forbid mentions."""
    return re.sub(r"(?i)@(?=everyone|here|channel|all\b)", f"@{_NO_WIDTH}", text)
