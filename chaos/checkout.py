"""What a developer does to a checkout while its stack runs: git, a move, and an editor's saves."""

import itertools
import json
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .commands import Running
from .reality import runs_of
from .script import Command
from .site import Site
from .stack import BRANCHES, GUEST, LOCAL_SERVICES

Undo = Callable[[], None]
Hit = tuple[str, Undo | None] | None  # what was hit and how to undo that, if anything was

_SAVE_SECONDS = 0.25


class Checkout:
    def __init__(self, site: Site) -> None:
        self.commands: list[Running] = []  # that a fault started
        self.lost_saves: list[str] = []
        self.deleted_lines: dict[str, int] = {}  # how many each service had written at a clean
        self.worktree: Path | None = None
        self.was_moved = False
        self._site = site
        self._way_back: list[tuple[str, ...]] = []  # git commands
        self._editor: threading.Thread | None = None
        self._moves = itertools.count(1)

    @property
    def is_busy(self) -> bool:
        """Tell whether the files are another commit's, or open in the editor."""
        return bool(self._way_back or self._editor)

    def switch(self, pick: int) -> Hit:
        branch = BRANCHES[pick % len(BRANCHES)]
        self._site.git("add", "-A")
        self._site.git("commit", "--allow-empty", "-m", "Work")
        self._way_back = [("checkout", "--force", "main")]
        switched = self._site.git("checkout", branch).returncode == 0
        return branch if switched else "refused by git", self.come_back

    def stash(self) -> Hit:
        self._site.git("stash", "--include-untracked")
        if not self._site.git("stash", "list").stdout:
            return None
        self._way_back = [("checkout", "stash", "--", "."), ("stash", "clear")]
        return "stashed", self.come_back

    def come_back(self) -> None:
        """Return to the stack's own files. On a full disk, a later call does."""
        while self._way_back and not self._site.git(*self._way_back[0]).returncode:
            del self._way_back[0]

    def clean(self) -> Hit:
        self._site.git("clean", "-xfd")
        for name in LOCAL_SERVICES:
            self.deleted_lines[name] = sum(run.lines for run in runs_of(self._site.truth, name)) + 1
        return "ignored files", None

    def add_worktree(self) -> Hit:
        """Start another stack in a worktree, which is removed at the end of the round."""
        path = self._site.root.with_name("worktree")
        if self.worktree or self._site.git("worktree", "add", "-d", str(path), "other").returncode:
            return None
        self.worktree = path
        self.commands.append(Running(self._site, Command(("up", "-d", GUEST)), cwd=path))
        return path.name, None

    def remove_worktree(self) -> None:
        path, self.worktree = self.worktree, None
        self._site.git("worktree", "remove", "--force", str(path))
        while path and path.exists():  # git gives up after a move, or on a write under way
            shutil.rmtree(path, ignore_errors=True)
        self._site.git("worktree", "prune")

    def move(self) -> Hit:
        site = self._site
        site.root = site.root.rename(site.root.with_name(f"checkout-{next(self._moves)}"))
        self.was_moved = True
        return site.root.name, None

    def edit(self, pick: int) -> Hit:
        """Save `services.json` again and again, while a command edits it too."""
        closed = threading.Event()
        editor = self._editor = threading.Thread(target=self._keep_saving, args=(pick, closed))
        editor.start()
        command = Command(("service", "set", "api", f"env.NUMBER={pick}"))
        self.commands.append(Running(self._site, command))

        def close() -> None:
            closed.set()
            editor.join()
            self._editor = None

        return "services.json", close

    def _keep_saving(self, pick: int, closed: threading.Event) -> None:
        path, saved = self._site.data / "services.json", None
        for number in itertools.count():
            services = json.loads(path.read_bytes())
            if saved and (found := services[0].get("description")) != saved:
                self.lost_saves.append(f"the editor saved {saved!r}, but the file has {found!r}")
            if closed.is_set():
                return
            services[0]["description"] = f"save {pick}.{number}"
            draft = self._site.root / "swap"
            with suppress(OSError):  # the disk may be full
                draft.write_text(json.dumps(services, indent=2))
                draft.replace(path)
                saved = services[0]["description"]
            draft.unlink(missing_ok=True)
            closed.wait(_SAVE_SECONDS)
