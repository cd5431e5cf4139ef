import html
import re

import pytest

from runeya.controller.observe.notifications.messages import post_for
from runeya.controller.observe.notifications.notice import Notice
from runeya.controller.state.models.channel import ChannelKind
from runeya.controller.state.notifications.destination import Destination

HOSTILE = (
    "@everyone @here <!channel> <@U1> <@&2> @someone /start *bold* __it__ ````` ||spoiler|| "
    "[click](http://127.0.0.1/) <http://127.0.0.1|click> <b>&amp;</b> 🔥\\"
)
LONG = ["x" * 9000, "🔥" * 9000, "&" * 9000, "`" * 9000, "*" * 9000, HOSTILE * 99]


def body(kind, text, title=None):
    bot = {"token": "1:abc", "chat_id": "5"} if kind == "telegram" else {}
    destination = Destination(ChannelKind(kind), "http://127.0.0.1:1", **bot)
    return post_for(destination, Notice("test", title or text, text)).body


def length(text):
    return len(text.encode("utf-16-le")) // 2


def test_slack_gets_escaped_plain_text_and_unfurls_nothing():
    sent = body("slack", HOSTILE[:60])
    assert [sent[flag] for flag in ("mrkdwn", "unfurl_links", "unfurl_media")] == [False] * 3
    assert {block["text"]["type"] for block in sent["blocks"]} == {"plain_text"}
    for text in (sent["text"], *(block["text"]["text"] for block in sent["blocks"])):
        assert not re.search("[<>]|@everyone|@here", text)
        assert html.unescape(text).replace("\u200b", "") == HOSTILE[:60]


def test_text_cannot_leave_its_code_block_or_mention_anyone_on_discord():
    sent = body("discord", HOSTILE)
    assert (sent["allowed_mentions"], sent["flags"]) == ({"parse": []}, 4)
    title, code, after = sent["content"].split("```")
    assert (code.replace("\u200b", ""), after) == (f"\n{HOSTILE}\n", "")
    assert not re.search("@everyone|@here", sent["content"])
    assert re.fullmatch(r"\*\*(\\.|[^\\*_`|<\[:])+\*\*\n", title)


def test_all_of_a_telegram_message_is_code_so_nothing_in_it_is_live():
    sent = body("telegram", HOSTILE, title="🔥 @web")
    assert "parse_mode" not in sent and sent["link_preview_options"] == {"is_disabled": True}
    data = sent["text"].encode("utf-16-le")
    covered = [
        (e["type"], data[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le"))
        for e in sent["entities"]
    ]
    assert covered == [("code", "🔥 @web"), ("pre", HOSTILE)]
    assert sent["text"] == f"🔥 @web\n{HOSTILE}"


@pytest.mark.parametrize("text", LONG, ids=range(len(LONG)))
def test_long_text_is_cut_to_each_limit_after_escaping_and_says_so(text):
    header, section = (block["text"]["text"] for block in body("slack", text)["blocks"])
    discord, telegram = body("discord", text)["content"], body("telegram", text)["text"]
    for sent, limit in ((header, 150), (section, 3000), (discord, 2000), (telegram, 4096)):
        assert limit - 6 < length(sent) <= limit
        assert sent.removesuffix("\n```").endswith("…")
    assert not re.search("&(?!amp;|lt;|gt;)", header + section)
    assert discord.count("```") == 2


def test_no_empty_block_is_sent_since_the_services_refuse_one():
    assert len(body("slack", "", title="t")["blocks"]) == 1
    assert len(body("telegram", "", title="t")["entities"]) == 1
