"""One round of retention. Logs are not part of it: they are the agent's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ...core.errors import InvalidState, RuneyaError
from ...core.models.settings import Retention
from ...core.wire import Wire
from ..backups.expiry import expired_backups
from ..state.document import read_document, refuse_unknown_schema
from ..state.layout import SETTINGS
from ..state.problems import refusal
from ..state.store import StateStore
from ..state.validation import Findings
from .leftovers import prune_leftovers
from .old_commits import prune_history
from .old_events import prune_events
from .removal import Kind, Removal, older_than


@dataclass(frozen=True, slots=True)
class Pruned(Wire):
    dry_run: bool
    removals: list[Removal] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def read_retention(store: StateStore) -> Retention:
    """Raises rather than fall back on the defaults, which may be shorter than what was meant."""
    with store.folder.locked(writing=False):
        refuse_unknown_schema(store.folder)
        written = read_document(store.folder, SETTINGS).value.get("retention") or {}
    findings = Findings()
    if retention := findings.validate(Retention, written, f"{SETTINGS}, retention"):
        return retention
    error = refusal(findings.problems)
    raise InvalidState(f"Nothing was pruned. {error.message}", error.fix)


def prune(store: StateStore, retention: Retention, now: float, *, dry_run: bool = False) -> Pruned:
    """Each kind goes wholly or not at all, and one that fails holds up no other.

    Those that need no room on the disk go first, and make room for the rest.
    """
    folder, pruned = store.folder, Pruned(dry_run)
    rounds: dict[Kind, Callable[..., Iterator[Removal]]] = {
        Kind.TEMPORARY: partial(prune_leftovers, folder, retention.temporary_days),
        Kind.BACKUPS: partial(_prune_backups, store, retention.backup_days),
        Kind.EVENTS: partial(prune_events, store.data.events, retention.event_days),
        Kind.HISTORY: partial(prune_history, folder, retention.history_days),
    }
    for kind, remove in rounds.items():
        try:
            # Looking takes no write lock, which would hold up edits and remake a removed folder.
            with folder.locked(writing=False):
                found = list(remove(now, dry_run=True))
            if found and not dry_run:
                with folder.locked(writing=True):
                    found = list(remove(now, dry_run=False))
            pruned.removals.extend(found)
        except (OSError, RuneyaError) as error:
            pruned.failures.append(f"Can't prune the {kind}: {error}")
    return pruned


def _prune_backups(
    store: StateStore, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    for path in expired_backups(store, now):
        size = path.stat().st_size
        if not dry_run:
            path.unlink()
        yield Removal(Kind.BACKUPS, str(path), size, f"an archive {older_than(days)}")
