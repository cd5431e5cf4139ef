"""The ports that other checkouts count on, whether or not their stacks run just now."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....core.paths import DataDir
from .ownership import has_moved
from .registry import Registration, Registry


class PortClaims:
    def __init__(self, data: DataDir, stack_id: str, registry: Registry) -> None:
        self._data, self._stack_id, self._registry = data, stack_id, registry
        self.theirs: set[int] = set()  # "auto" ports that we must give up if we have them too
        self._avoided: set[int] = set()
        self._spare: set[int] = set()  # of folders that are gone, and may have been moved
        for path, other in registry.items():
            if path == data.path or has_moved(path, other, data, stack_id):
                continue
            if os.path.isdir(path):
                self.theirs.update(other.assigned)
                self._avoided.update(other.assigned, other.fixed)
            else:
                self._spare.update(other.assigned, other.fixed)
        self.theirs.difference_update(self._own.assigned)

    def open_among(self, ports: Iterable[int]) -> Iterator[int]:
        last_resort = []
        for port in (each for each in ports if each not in self._avoided):
            if port in self._spare:
                last_resort.append(port)
            else:
                yield port
        yield from last_resort

    def are_entered(self, assigned: Iterable[int], fixed: Iterable[int]) -> bool:
        return (set(self._own.assigned), set(self._own.fixed)) == (set(assigned), set(fixed))

    def enter(self, assigned: Iterable[int], fixed: Iterable[int]) -> None:
        """The caller is editing the registry."""
        ours = set(assigned)
        for path, other in self._registry.items():
            if not ours.isdisjoint(other.assigned):
                left = tuple(port for port in other.assigned if port not in ours)
                self._registry[path] = replace(other, assigned=left)
        entry = Registration(self._stack_id, tuple(sorted(ours)), tuple(sorted(fixed)))
        self._registry[self._data.path] = entry

    @property
    def _own(self) -> Registration:
        return self._registry.get(self._data.path, Registration())
