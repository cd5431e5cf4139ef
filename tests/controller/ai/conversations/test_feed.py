import random
from dataclasses import replace

import pytest

from runeya.controller.ai.conversations.feed import Feed
from runeya.controller.ai.conversations.live import new_message
from runeya.core.protocol.conversation import ConversationRow, MessageType

ROW = ConversationRow("c")


def apply(shown, update):
    shown = {m.uuid: m for m in shown[: update.keep]} | {m.uuid: m for m in update.messages}
    for delta in update.deltas:
        shown[delta.uuid] = replace(shown[delta.uuid], text=shown[delta.uuid].text + delta.text)
    return list(shown.values())


@pytest.mark.parametrize("seed", range(20))
def test_a_reader_who_lags_and_reconnects_sees_no_gap_or_duplicate(seed):
    chance, messages, shown, feed, cursor = random.Random(seed), [], [], Feed(None), None
    for step in range(300):
        growing = [at for at, message in enumerate(messages) if message.partial]
        if chance.random() < 0.01:
            del messages[chance.randint(0, len(messages)) :]  # a backup is restored
        elif growing and chance.random() < 0.8:
            old = messages[at := chance.choice(growing)]
            messages[at] = replace(old, text=f"{old.text} {step}", partial=chance.random() < 0.7)
        else:
            messages.append(new_message(MessageType.ASSISTANT, "", partial=chance.random() < 0.6))
        if chance.random() < 0.1:
            feed = Feed(cursor)
        if chance.random() < 0.4:
            if update := feed.catch_up(ROW, messages):
                shown, cursor = apply(shown, update), update.cursor
            assert shown == messages
            assert feed.catch_up(ROW, messages) is None


def test_only_what_is_new_is_sent():
    old = new_message(MessageType.USER, "Hi")
    growing = new_message(MessageType.ASSISTANT, "He", partial=True)
    feed = Feed(old.uuid)
    first = feed.catch_up(ROW, [old, growing])
    assert (first.keep, first.messages, first.cursor) == (1, (growing,), old.uuid)
    second = feed.catch_up(ROW, [old, replace(growing, text="Hello")])
    assert (second.conversation, second.messages, second.deltas[0].text) == (None, (), "llo")
