"""The persona and heartbeat prompts: shipped as defaults, and the user's own once copied."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ....core.errors import BadRequest, Conflict, InvalidState, RuneyaError
from ....core.logs.masking import MASK
from ...state.models.memory import LONGEST_PROMPT, Prompt, PromptName
from ...state.secrets.known_secrets import masker_of
from ...state.store.document import refuse_unknown_schema
from ...state.store.state_store import StateStore
from ...state.store.text_files import decode_text

HEARTBEAT_OK = "HEARTBEAT_OK"
# Not part of the file, so that no edit can make every quiet heartbeat speak.
_HEARTBEAT_RULE = (
    f"If nothing is wrong, end your reply with a last line that is exactly {HEARTBEAT_OK}. "
    "Otherwise, leave that word out."
)


def system_prompt(store: StateStore) -> str:
    return _in_use(store, PromptName.PERSONA)


def heartbeat_prompt(store: StateStore) -> str:
    return f"{_in_use(store, PromptName.HEARTBEAT)}\n\n{_HEARTBEAT_RULE}"


def read_prompt(store: StateStore, name: PromptName) -> Prompt:
    """It writes nothing. A file that can't be used comes with its problem, to be replaced."""
    with store.folder.locked(writing=False):
        refuse_unknown_schema(store.folder)
        content = store.folder.read(name.file)
    text, problem = "", None
    try:
        text = decode_text(content or b"", name.file)
        if fault := _fault_in(text):
            problem = f"{name.file} {fault}"
    except InvalidState as error:
        problem = str(error)
    default = _default(name)
    if not (problem or text.strip()):
        text = default
    shown = text if text == default else masker_of(store).mask_text(text)
    # Being copied on first use is no change to someone who has the editor open.
    revision = hashlib.sha256((content or b"") if problem else text.encode()).hexdigest()[:16]
    return Prompt(name, name.file, shown, default, revision, problem)


def save_prompt(store: StateStore, name: PromptName, text: str, revision: str | None) -> Prompt:
    """With a `revision`, only if the file still has it."""
    if fault := _fault_in(text):
        raise BadRequest(f"The prompt {fault}", field="text")
    with store.folder.locked(writing=True):
        current = read_prompt(store, name)
        if revision is not None and revision != current.revision:
            raise Conflict(
                f"{name.file} has changed since you opened it, so nothing was saved.",
                "Look at the new version, then save again.",
            )
        if text != current.default and _writes_back_a_mask(store, current, text):
            raise BadRequest(
                f"This would store {MASK} in place of the secret that it hides.",
                "Take it out: a model is never shown a secret.",
                field="text",
            )
        store.folder.write({name.file: text.encode()})
        return read_prompt(store, name)


def _in_use(store: StateStore, name: PromptName) -> str:
    if store.data.path.is_dir() and store.folder.read(name.file) is None:
        # The default serves just as well where no copy can be written.
        with suppress(OSError, RuneyaError), store.folder.locked(writing=True):
            if store.folder.read(name.file) is None:
                store.folder.write({name.file: _default(name).encode()})
    prompt = read_prompt(store, name)
    if prompt.problem:
        raise InvalidState(prompt.problem, "Or delete the file to go back to the default.")
    return prompt.text.strip()


def _default(name: PromptName) -> str:
    return Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")


def _writes_back_a_mask(store: StateStore, current: Prompt, text: str) -> bool:
    """Some masks are the file's own text: a row of asterisks is also a rule in Markdown."""
    if MASK not in current.text:
        return False
    stored = decode_text(store.folder.read(current.file) or b"", current.file)
    own = (stored.strip() or current.default).count(MASK)
    return current.text.count(MASK) > own and text.count(MASK) > own


def _fault_in(text: str) -> str | None:
    """A prompt is passed on a command line, which limits what it can hold."""
    if len(text) > LONGEST_PROMPT:
        return f"is over the limit of {LONGEST_PROMPT:,} characters. Shorten it."
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        return "holds a NUL or half of a surrogate pair. Remove it."
    return None
