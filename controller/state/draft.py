"""The state files while they are being changed."""

from typing import TYPE_CHECKING, Any

from ...core.errors import BadRequest, InvalidState
from ...core.models.ciphertext import is_ciphertext
from .agent_records import local_record
from .cipher import encrypt
from .document import Document, read_document
from .folder import StateFolder
from .json_reader import DEEPEST, parse_json
from .keyring import Keyring
from .layout import AGENTS, COMMITTED_FILES, ENVIRONMENTS, LOCAL, PROJECTS, SERVICES, SETTINGS

if TYPE_CHECKING:
    from .assembly import Inspection
    from .stack import Stack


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

    def seal(self, secret: str, *, replacing: object = None) -> str:
        """The ciphertext to store for `secret`, in place of the stored value `replacing`."""
        keyring = Keyring(self._folder)
        old = [replacing] if isinstance(replacing, str) else []
        try:
            disposable = [(local_record(self.agents) or {}).get("passphrase", "")]
        except InvalidState:
            disposable = []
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
        """Files that were already invalid may be mended one step at a time."""
        from .assembly import inspect
        from .problems import refusal, worsened

        if not any(document.changed for document in self._documents.values()):
            return
        after, before = inspect(self._document), self._inspect_original()
        if worse := worsened(before.problems, after.problems):
            raise refusal(worse, of_a_change=True)
        seen = set(before.stack.warnings)
        self.warnings += [warning for warning in after.stack.warnings if warning not in seen]
        self.warnings += [f"Still to mend: {p}" for p in after.problems[:5] if p.blocking]

    def save(self) -> None:
        changed = [document for document in self._documents.values() if document.changed]
        files = {document.name: _readable(document) for document in changed}
        committed = [document for document in changed if document.name in COMMITTED_FILES]
        for document in changed:
            if document.lost_on_rewrite and document.name not in COMMITTED_FILES:
                self._keep_old_text(document)
        if committed:
            self._commit(files, committed)
        else:
            self._folder.write(files)

    def _commit(self, files: dict[str, bytes], committed: list[Document]) -> None:
        from ..history.recording import write_with_commit

        secrets = [value for value in self._exposed if not is_ciphertext(value)]
        before, warnings = write_with_commit(self._folder, self.message, files, secrets=secrets)
        kept = f" The old text is in the history: 'runeya undo {before}' brings it back."
        self.warnings += warnings
        self.warnings += (
            f"Rewriting {document.name} dropped its {document.lost_on_rewrite}."
            + (kept if before else "")
            for document in committed
            if document.lost_on_rewrite
        )

    def _keep_old_text(self, document: Document) -> None:
        """For a private file, which has no commits."""
        from ...core.logs.masking import Masker
        from .stored_secrets import stored_secrets

        if self._original:
            self.hide(*(secret.value for secret in stored_secrets(self.before)))
        masker = Masker(value for value in self._exposed if not is_ciphertext(value))
        path = self._folder.keep_in_history(document.name, masker.mask(document.text.encode()))
        self.warnings.append(
            f"Rewriting {document.name} dropped its {document.lost_on_rewrite}. "
            f"The old text is in {path}."
        )

    def _inspect_original(self) -> "Inspection":
        from .assembly import inspect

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
    content = document.render()
    try:
        parse_json(content.decode(), document.name)
    except InvalidState:
        raise BadRequest(
            f"{document.name} can't hold NaN, Infinity or more than {DEEPEST} levels of nesting.",
            "Nothing was changed. Give a plainer value, or put it in quotes.",
        ) from None
    return content
