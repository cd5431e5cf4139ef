"""What one follower has yet to be told. It holds no queue, so a slow one costs nothing."""

from collections.abc import Sequence

from ....core.protocol.conversation import ConversationRow, ConversationUpdate, Delta, Message


class Feed:
    def __init__(self, after: str | None) -> None:
        self._cursor = after  # the last of the leading messages that can't change any more
        self._settled: int | None = None  # how many those are
        self._sent: dict[str, Message] = {}  # of the others
        self._row: ConversationRow | None = None

    def catch_up(
        self, row: ConversationRow, messages: Sequence[Message]
    ) -> ConversationUpdate | None:
        keep = None
        if self._settled is None or not self._still_fits(messages):
            places = (at for at, each in enumerate(messages, 1) if each.uuid == self._cursor)
            self._settled = keep = next(places, 0)
            self._sent = {}
        rest, whole, deltas = messages[self._settled :], [], []
        for message in rest:
            before = self._sent.get(message.uuid)
            if before == message:
                continue
            if before and message.partial and message.text.startswith(before.text):
                deltas.append(Delta(message.uuid, message.text[len(before.text) :]))
            else:
                whole.append(message)
        final = next((at for at, message in enumerate(rest) if message.partial), len(rest))
        self._settled += final
        self._sent = {message.uuid: message for message in rest[final:]}
        self._cursor = messages[self._settled - 1].uuid if self._settled else None
        changed, self._row = (row if row != self._row else None), row
        if keep is None and not (changed or whole or deltas):
            return None
        return ConversationUpdate(changed, keep, tuple(whole), tuple(deltas), self._cursor)

    def _still_fits(self, messages: Sequence[Message]) -> bool:
        """Messages are only ever added, unless a backup is restored."""
        settled = self._settled or 0
        if len(messages) < settled or (settled and messages[settled - 1].uuid != self._cursor):
            return False
        return self._sent.keys() <= {message.uuid for message in messages[settled:]}
