"""Every stack that this user has on this machine, found without asking any daemon."""

from typing import NamedTuple

from ....core.paths import DataDir
from ....core.process.runtime import RuntimeDir, checkouts_with_daemons
from .git import SHARED_PREFIX
from .registry import Registration, read_registry


class KnownStack(NamedTuple):
    data: DataDir
    runtime: RuntimeDir
    registration: Registration

    @property
    def is_gone(self) -> bool:
        return not self.data.path.is_dir()


def known_stacks() -> list[KnownStack]:
    """Those whose folder exists, and those that run on without one."""
    registry = read_registry()
    found: dict[object, KnownStack] = {}
    for path in sorted({*registry, *checkouts_with_daemons()}):
        if path.name.startswith(SHARED_PREFIX):  # it only holds ports
            continue
        data = DataDir(path)
        stack = KnownStack(data, RuntimeDir.of(data), registry.get(path, Registration()))
        if not stack.is_gone or stack.runtime.is_live():
            found.setdefault(data.path, stack)
    return list(found.values())
