"""The state files while they are being changed."""

import re
from typing import TYPE_CHECKING, Any

from ....core.errors import BadRequest, InvalidState
from ..config.agent_records import local_record
from ..models.ciphertext import is_ciphertext
from ..secrets.cipher import encrypt
from ..secrets.keyring import Keyring
from .document import Document, read_document, texts_in
from .folder import StateFolder
from .json_reader import DEEPEST, parse_json
from .layout import (
    AGENTS,
    COMMITTED_FILES,
    ENVIRONMENTS,
    LOCAL,
    PERSONAL,
    PROJECTS,
    SERVICES,
    SETTINGS,
    TEMPORARY,
)
from .text_files import decode_text

if TYPE_CHECKING:
    from ..config.assembly import Inspection
    from ..config.stack import Stack


class Draft:
    """Each file as plain JSON values, just as its author wrote it, to be changed in place.

    `before` is the validated view of the files as they were. Its lists run parallel to these.
    """

    def __init__(self, folder: StateFolder, message: str) -> None:
        self.message = message
        self.warnings: list[str] = []
        self._folder = folder
        self._documents: dict[str, Document] = {}
        self._exposed: list[str] = []
        self._original: Inspection | None = None

    @property
    def projects(self) -> list[Any]:
        return self._editable(PROJECTS)

    @property
    def services(self) -> list[Any]:
        return self._editable(SERVICES)

    @property
    def service_lists(self) -> list[list[Any]]:
        """List the arrays that hold services: the shared one, then the personal ones."""
        try:
            personal = map(self.local.get, (PERSONAL, TEMPORARY))
        except InvalidState:
            personal = ()
        return [self.services, *(each for each in personal if isinstance(each, list))]

    @property
    def all_services(self) -> list[Any]:
        """List the records of `before.services`. Change the records, not the list."""
        return [record for each in self.service_lists for record in each]

    @property
    def environments(self) -> list[Any]:
        return self._editable(ENVIRONMENTS)

    @property
    def agents(self) -> list[Any]:
        return self._editable(AGENTS)

    @property
    def settings(self) -> dict[str, Any]:
        return self._editable(SETTINGS)

    @property
    def local(self) -> dict[str, Any]:
        return self._editable(LOCAL)

    @property
    def before(self) -> "Stack":
        return self._inspect_original().stack

    @property
    def after(self) -> "Stack":
        from ..config.assembly import inspect

        return inspect(self._document).stack

    def seal(self, secret: str, *, replacing: object = None, personal: bool = False) -> str:
        """The ciphertext to store for `secret`, in place of the stored value `replacing`."""
        self._refuse_masks(secret, "value")
        keyring = Keyring(self._folder)
        old = [replacing] if isinstance(replacing, str) else []
        try:
            disposable = [(local_record(self.agents) or {}).get("passphrase", "")]
        except InvalidState:
            disposable = []
        if personal and keyring.committed() and not keyring.key_of_the_team():
            key = keyring.personal_key()
        else:
            key = keyring.key_for_writing(replacing=old, disposable=disposable)
        if old and keyring.open(old[0]) == secret:
            return old[0]  # the same secret makes no diff
        self.hide(secret, *old)
        return encrypt(key, secret)

    def hide(self, *values: str) -> None:
        """Keep these out of any old text that goes to history."""
        self._exposed += values

    def require_readable(self, name: str) -> None:
        """Raise the file's own error, rather than act on the defaults that `before` shows."""
        self._document(name)

    def refuse_new_problems(self) -> None:
        """Files that were already invalid may be fixed one step at a time."""
        from ..config.assembly import inspect
        from ..config.problems import refusal, worsened

        if not any(document.changed for document in self._documents.values()):
            return
        for name in (SERVICES, ENVIRONMENTS, PROJECTS, LOCAL):
            if (document := self._documents.get(name)) and document.changed:
                for key, text in document.new_texts():
                    self._refuse_masks(text, key)
        after, before = inspect(self._document), self._inspect_original()
        if worse := worsened(before.problems, after.problems):
            raise refusal(worse, of_a_change=True)
        seen = set(before.stack.warnings)
        self.warnings += [warning for warning in after.stack.warnings if warning not in seen]
        self.warnings += [f"Still to fix: {p}" for p in after.problems[:5] if p.blocking]

    def save(self) -> None:
        changed = [document for document in self._documents.values() if document.changed]
        files = {document.name: _readable(document) for document in changed}
        if files.keys() & COMMITTED_FILES:
            from ..history.recording import write_with_commit

            secrets = [value for value in self._exposed if not is_ciphertext(value)]
            self.warnings += write_with_commit(self._folder, self.message, files, secrets=secrets)
        else:
            self._folder.write(files)

    def _refuse_masks(self, text: str, field: str) -> None:
        """Refuse a text that was shown with a secret masked in it. Other stars pass."""
        if "****" not in text:
            return
        from ....core.logs.masking import MASK, Masker
        from ..secrets.stored_secrets import stored_secrets

        stored = (secret.value for secret in stored_secrets(self.before))
        masker = Masker(filter(None, map(Keyring(self._folder).open, stored)))
        written = (
            each
            for name in (SERVICES, ENVIRONMENTS, PROJECTS, LOCAL)
            for _, each in texts_in(read_document(self._folder, name).value)
        )
        shown = {masked for each in written if (masked := masker.mask_text(each)) != each}
        has_mask = MASK in re.findall(r"\*+", text)
        is_variable = not {"env", "value"}.isdisjoint(field.split("."))  # env files mask these too
        if text in shown or (has_mask and (shown or is_variable)):
            raise BadRequest(
                f"This would store {MASK} in place of the secret that it hides.",
                "Give the value itself, or refer to the secret's variable, as in {{API_TOKEN}}.",
                field=field,
            )

    def _inspect_original(self) -> "Inspection":
        from ..config.assembly import inspect

        self._original = self._original or inspect(lambda name: read_document(self._folder, name))
        return self._original

    def _document(self, name: str) -> Document:
        if name not in self._documents:
            self._documents[name] = read_document(self._folder, name)
        return self._documents[name]

    def _editable(self, name: str) -> Any:
        document = self._document(name)
        document.watch_for_changes()
        return document.value


def _readable(document: Document) -> bytes:
    """Validation sees values, not text, and lets through some that no reader would take."""
    try:
        content = document.render()
        parse_json(decode_text(content, document.name), document.name)
    except InvalidState:
        raise BadRequest(
            f"{document.name} can't hold NaN, Infinity or more than {DEEPEST} levels of nesting.",
            "Nothing was changed. Give a plainer value, or put it in quotes.",
        ) from None
    return content
