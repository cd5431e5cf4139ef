"""One turn of a chat: in the tool's own session if it has one, and else from our history."""

from collections.abc import Sequence
from contextlib import suppress

from ....core.protocol.conversation import Message, MessageType
from ..tools.stream import SessionLost, ToolFailed
from .attachments import Attached, fit, with_attached
from .caller import Call
from .prompts import after, in_effect, prompt_for, retold
from .records import Session
from .run import Run

_NEARLY_FULL = 0.8
MOST_RETOLD = 300_000  # characters, which any current model's context holds with room to spare
_KEPT_MESSAGES, _KEPT_CHARACTERS = 4, 20_000
_SUMMARISE = (
    "Summarise the conversation below for an assistant that will carry it on without it. Keep "
    "the user's goals and requests, what was found, decided and changed, exact names, paths and "
    "errors, and what is still open. Reply with the summary alone.\n\n"
)


async def chat_turn(run: Run) -> None:
    """Answer the user's last message."""
    question = next(m for m in reversed(run.messages) if m.type is MessageType.USER)
    usage = run.conversation.context_usage
    if usage and usage.input_tokens >= usage.context_window * _NEARLY_FULL > 0:
        await _compact(run, question)
    if (session := run.session) and session.tool is run.caller.tool:
        told = _before(after(run.messages, session.heard), question)
        unheard = [m for m in told if m.type in (MessageType.USER, MessageType.CONTEXT)]
        with suppress(SessionLost):
            await _ask(run, unheard, question, session)
            return
        gone = f"{session.tool.program} can't resume its session, so it is given our history."
        run.say(MessageType.NOTICE, gone)
    run.forget_session()
    if sum(len(retold(message)) for message in _history(run, question)) > MOST_RETOLD:
        await _compact(run, question)
    await _ask(run, _history(run, question), question, None)


async def _ask(
    run: Run, earlier: list[Message], question: Message, session: Session | None
) -> None:
    """Send the question's attachments, and as many of the latest others as a message takes."""
    files: list[Attached] = []
    for each in dict.fromkeys(a for m in (question, *earlier[::-1]) for a in m.attachments[::-1]):
        if not fit([each, *(file.attachment for file in files)]):
            run.say(MessageType.NOTICE, f"There is no room to send '{each.name}' again.")
        elif content := await run.content(each):
            files.insert(0, Attached(each, content))
        else:
            run.say(MessageType.NOTICE, f"'{each.name}' is missing or damaged, so it is not sent.")
    prompt, images = with_attached(prompt_for(earlier, question), files)
    await run.call(Call(prompt, session=session, images=images), remember=True)


def _before(messages: Sequence[Message], question: Message) -> list[Message]:
    return [message for message in messages if message.uuid != question.uuid]


def _history(run: Run, question: Message) -> list[Message]:
    return _before(in_effect(run.messages), question)


async def _compact(run: Run, question: Message) -> None:
    """All but the last few messages become a summary, which a fresh session begins with."""
    older, kept = _history(run, question), 0
    for _ in range(min(_KEPT_MESSAGES, len(older) // 2)):
        if (kept := kept + len(older[-1].text)) <= _KEPT_CHARACTERS:
            older.pop()
    if not older:
        return
    text, summary = "\n\n".join(map(retold, older)), ""
    try:
        for start in range(0, len(text), MOST_RETOLD):
            so_far = f"## Summary of what came before\n{summary}\n\n" if summary else ""
            piece = _SUMMARISE + so_far + text[start : start + MOST_RETOLD]
            summary = (await run.call(Call(piece, bare=True))).text
    except ToolFailed as error:
        run.say(MessageType.NOTICE, f"The older messages could not be summarised. {error.message}")
        return
    covers = older[-1].covers or older[-1].uuid
    run.say(MessageType.SUMMARY, summary, covers=covers, provider=run.caller.tool)
    run.forget_session()
