"""The state files in memory, while the steps of a migration change them."""

from typing import Any

from ...state.store.document import Document, read_document
from ...state.store.folder import StateFolder


class Workspace:
    def __init__(self, folder: StateFolder) -> None:
        self.notes: list[str] = []
        self.removed: list[str] = []
        self._folder = folder
        self._documents: dict[str, Document] = {}

    def document(self, name: str) -> Document:
        if name not in self._documents:
            self._documents[name] = read_document(self._folder, name)
            self._documents[name].watch_for_changes()
        return self._documents[name]

    def value(self, name: str) -> Any:
        return self.document(name).value

    def take(self, name: str) -> Any:
        """The content of a file that is to go, or None if there is none."""
        if not self._folder.current(name):
            return None
        self.removed.append(name)
        return read_document(self._folder, name).value

    def changed(self) -> list[Document]:
        return [document for document in self._documents.values() if document.changed]
