"""A run's folder under enterprise-runs/: making it, logging in it and reading it."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from ....core.errors import NotFound
from ....core.files import write_atomically
from ...state.store.folder import StateFolder
from ..conversations.store import workspace_of
from .chart import README, REQUEST, Chart, Member
from .requests import EnterpriseRequest, WorkspaceFile, WorkspaceListing, WorkspaceText
from .templates import render

_LONGEST_READ = 4 * 2**20
# A run that may change files could leave a link or a pipe here.
_PLAINLY = os.O_NOFOLLOW | os.O_NONBLOCK


class Workspace:
    def __init__(
        self, folder: StateFolder, conversation_id: str, mask: Callable[[str], str]
    ) -> None:
        if not (name := workspace_of(conversation_id)):
            raise _none()
        self.path = folder.path / name
        self._folder, self._name, self._mask = folder, name, mask

    def create(self, chart: Chart, request: EnterpriseRequest) -> None:
        texts = {
            README: render("readme.md", chart=chart, request=request, now=_now()),
            REQUEST: render("request.md", brief=request.brief),
        }
        texts |= {m.file: render("person.md", chart=chart, member=m) for m in chart.members}
        with self._folder.staging() as scratch:
            (made := scratch / "workspace").mkdir(mode=0o700)
            for name, text in texts.items():
                write_atomically(made / name, self._encoded(text), sync=False)
            with self._folder.locked(writing=True):
                self.path.parent.mkdir(mode=0o700, exist_ok=True)
                self._folder.write({self._name: made})

    def log(self, member: Member, heading: str, text: str) -> None:
        entry = render("entry.md", heading=heading, text=text, now=_now())
        with open(self._open(member.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT), "ab") as file:
            file.write(self._encoded(entry))

    def listing(self) -> WorkspaceListing:
        """The overview and the request come first."""
        if self.path.is_symlink() or not self.path.is_dir():
            raise _none()
        files = []
        for path in self.path.iterdir():
            with suppress(FileNotFoundError):
                if stat.S_ISREG((found := path.lstat()).st_mode) and path.name.isprintable():
                    files.append(WorkspaceFile(path.name, found.st_size))
        files.sort(key=lambda file: (file.name not in (README, REQUEST), file.name))
        return WorkspaceListing(str(self.path), tuple(files))

    def read(self, name: str) -> WorkspaceText:
        if all(file.name != name for file in self.listing().files):
            raise NotFound("The workspace has no such file.", "List its files.")
        with open(self._open(name, os.O_RDONLY), "rb") as file:
            content = file.read(2 * _LONGEST_READ)  # so that no secret is cut before it is masked
        text = self._mask(content.decode(errors="replace"))
        truncated = len(text) > _LONGEST_READ or len(content) == 2 * _LONGEST_READ
        return WorkspaceText(name, text[:_LONGEST_READ], truncated)

    def _open(self, name: str, flags: int) -> int:
        folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY | _PLAINLY)
        try:
            return os.open(name, flags | _PLAINLY, 0o600, dir_fd=folder)
        finally:
            os.close(folder)

    def _encoded(self, text: str) -> bytes:
        return self._mask(text).encode(errors="replace")


def _none() -> NotFound:
    return NotFound("This conversation has no workspace.", "Only an enterprise's run has one.")


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z")
