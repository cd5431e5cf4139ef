"""The tools that keep facts from one conversation to the next."""

from typing import TYPE_CHECKING

from ...controller.state.models.memory import Fact
from ...core.clock import describe_seconds, epoch_ms
from ..commands.editing import open_store
from .answers import Setting, fitting, paragraphs
from .arguments import ForgetArguments, RecallArguments, RememberArguments

if TYPE_CHECKING:
    from ...controller.ai.memory.facts import Facts


def remember(setting: Setting, given: RememberArguments) -> str:
    asker = f"conversation {setting.conversation_id}" if setting.conversation_id else "mcp"
    facts = _facts(setting)
    stored = facts.remember(given.content, given.source.strip() or asker, given.confidence)
    return f"{'Already known' if stored.merged else 'Remembered'}: {_line(stored.fact)}"


def recall(setting: Setting, given: RecallArguments) -> str:
    facts, matching = _facts(setting).recall(given.query, given.limit)
    lines = fitting(map(_line, facts))
    none = "No fact matches. Try other words, or none." if given.query else "Nothing is remembered."
    cut = matching - len(lines)
    return paragraphs(
        "\n".join(lines) or none,
        cut > 0 and f"[{cut} less relevant facts were cut. Raise limit, or be more specific.]",
    )


def forget(setting: Setting, given: ForgetArguments) -> str:
    return f"Forgot: {_line(_facts(setting).forget([given.id])[0])}"


def _facts(setting: Setting) -> "Facts":
    from ...controller.ai.memory.facts import Facts

    return Facts(open_store(setting.data))


def _line(fact: Fact) -> str:
    age = describe_seconds(max(1, (epoch_ms() - fact.updated_at) // 1000))
    about = f"confidence {fact.confidence:g}, from {fact.source}, {age} ago"
    return f"[{fact.id}] {fact.content} ({about})"
