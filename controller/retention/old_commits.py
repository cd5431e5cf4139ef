"""Pruning the history. What stays can still be shown and undone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ...core.clock import DAY_S
from ...core.wording import counted
from ..history.chain import Chain
from ..history.commit import COMMITS, FOLDER, TEXTS, Commit, Unreadable
from ..state.folder import StateFolder
from .removal import Kind, Removal, older_than


def prune_history(
    folder: StateFolder, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    """The caller holds the lock."""
    if not dry_run:
        folder.finish_interrupted_write()
    chain, limit = Chain(folder), now - days * DAY_S
    line = list(chain.back_from(chain.latest))
    # One more than the recent ones: it has the files as they were before the oldest of those.
    recent = max((at + 1 for at, c in enumerate(line) if c.timestamp >= limit * 1000), default=0)
    kept = {commit.hash: commit for commit in line[: recent + 1]}
    gone: list[str] = []
    for name in chain.hashes():
        commit, stored = chain.find(name), f"{COMMITS}/{name}.json"
        made = commit.timestamp / 1000 if commit else folder.modified(stored)
        if name not in kept and made < limit:
            gone.append(stored)
        elif commit:  # perhaps beyond a break, where its hash still finds it
            kept[name] = commit
    copies = _old_copies(folder, limit)
    if not (gone or copies):
        return
    said = [counted(len(each), noun) for each, noun in ((gone, "commit"), (copies, "file")) if each]
    needed = _stand_alone(chain, list(kept.values()))
    gone += (*copies, *(f"{TEXTS}/{d}" for d in chain.texts.digests() if d not in needed))
    size = sum(path.stat().st_size for name in gone if (path := folder.current(name)))
    if len(line) > recent + 1:
        chain.move(replace(chain.head, oldest=line[recent].hash))
    if not dry_run:
        chain.require_writable()
        folder.write({**chain.unwritten, **dict.fromkeys(gone)})
    description = f"{' and '.join(said)} {older_than(days)}"
    yield Removal(Kind.HISTORY, str(folder.path / FOLDER), size, description)


def _stand_alone(chain: Chain, commits: list[Commit]) -> set[str]:
    """Stores whole each text that builds on one that goes. Returns the texts that must stay."""
    texts = chain.texts
    wanted = {digest for commit in commits for digest in commit.state_after.values() if digest}
    needed = set(wanted)
    for digest in wanted:
        with suppress(Unreadable):
            if (base := texts.stored(digest).base) and base not in wanted:
                if texts.needs_key(digest):
                    needed.update(texts.chain(digest))
                else:
                    texts.put(texts.read(digest))
    return needed


def _old_copies(folder: StateFolder, limit: float) -> list[str]:
    """The texts that were kept whole when a rewrite dropped their comments."""
    names = (f"{FOLDER}/{path.name}" for path in (folder.path / FOLDER).glob("[0-9]*-*.json"))
    return [name for name in names if folder.current(name) and folder.modified(name) < limit]
