"""The prompt that a node is run with."""

from collections.abc import Sequence

from ....core.conversation import Message, MessageType
from ..conversations.prompts import untrusted
from .graph import Graph, Step
from .routing import instruction, without_token

MOST_CONTEXT = 200_000  # characters, shared among the outputs


def prompt_of(graph: Graph, step: Step, messages: Sequence[Message], previous: Step | None) -> str:
    """`messages` are the run's so far. An answer always reaches the step that it leads to."""
    wanted = graph.context_of(step) | ({previous.id} if previous and previous.asks else set())
    outputs = [(graph.step(key), m) for key, m in _outputs(messages).items() if key in wanted]
    texts = _fit([_text(source, message) for source, message in outputs], MOST_CONTEXT)
    given = (m.text for m in messages if m.type is MessageType.USER and not m.speaker)
    parts = [f"## What the user asked for\n{text}" for text in given]
    for (source, _), text in zip(outputs, texts, strict=True):
        label = source.speaker.label
        if source.asks:  # the user's own words are to be followed
            parts.append(f'## What the user was asked at the step "{label}"\n{text}')
        else:
            parts.append(f'## The output of the step "{label}"\n{untrusted(text)}')
    task = step.prompt.strip() or step.speaker.label
    parts.append(f"## Your task\n{task}" if parts else task)
    parts.append(instruction([graph.describe(way) for way in graph.ways_from(step)]))
    return "\n\n".join(filter(None, parts))


def _outputs(messages: Sequence[Message]) -> dict[str, Message]:
    """By node, the last thing said in its latest visit, in the order of those visits."""
    latest: dict[str, Message] = {}
    for message in messages:
        if message.speaker and message.type in (MessageType.ASSISTANT, MessageType.USER):
            latest.pop(message.speaker.id, None)
            latest[message.speaker.id] = message
    return latest


def _text(source: Step, message: Message) -> str:
    if source.asks:
        return f"{source.prompt.strip()}\n\nTheir answer: {message.text}".strip()
    return without_token(message.text)


def _fit(texts: Sequence[str], room: int) -> list[str]:
    """Short ones stay whole, and long ones share the rest, each losing its middle."""
    fitted = list(texts)
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        text, share = texts[at], room // (len(texts) - done)
        if len(text) > share:
            gap = f"\n[{len(text) - share // 2 * 2:,} characters left out]\n"
            fitted[at] = text[: share // 2] + gap + text[len(text) - share // 2 :]
        room -= min(len(text), share)
    return fitted
