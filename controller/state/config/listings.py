"""The stack's records as JSON that may be shown: defaults filled in, and secrets masked."""

from collections import Counter
from typing import Any

from ....core.logs.masking import MASK, Masker
from ..models.base import Model
from ..models.process_fields import Port
from ..secrets.stored_secrets import stored_secrets, unmarked_secrets
from ..store.state_store import StateStore
from .stack import Stack

_NEVER_MASKED = frozenset(
    {"id", "name", "key", "projectId", "agentId", "parserIds", "dependsOn", "groups", "kind"}
    | {"reference", "activateOn", "environment", "service", "createdAt", "updatedAt"}
)


class Listings:
    def __init__(self, store: StateStore) -> None:
        self.stack: Stack = store.load()
        keyring, stored = store.keyring(), [s.value for s in stored_secrets(self.stack)]
        self._ciphertexts = set(stored)
        self._masker = Masker(
            {*filter(None, map(keyring.open, stored)), *unmarked_secrets(self.stack)}
        )

    def projects(self) -> list[dict[str, Any]]:
        sizes = Counter(service.project_id for service in self.stack.services)
        return [self._show(p) | {"serviceCount": sizes[p.id]} for p in self.stack.projects]

    def services(self) -> list[dict[str, Any]]:
        return [
            self._show(service)
            | {"project": self.stack.project_of(service).name}
            | {"personal": self.stack.is_personal(service)}
            | {"ports": [_short(port) for port in service.ports]}
            for service in self.stack.services
        ]

    def environments(self) -> list[dict[str, Any]]:
        active = self.stack.active_environment
        return [self._show(e) | {"active": e is active} for e in self.stack.environments]

    def parsers(self) -> list[dict[str, Any]]:
        """Code is as written: an editor saves it back, and one that redacts may hold a mask."""
        return [self._show(p) | {"code": p.code} for p in self.stack.settings.log_parsers]

    def personal_variables(self) -> list[dict[str, Any]]:
        return [self._show(variable) for variable in self.stack.local.overrides.variables]

    def _show(self, record: Model) -> dict[str, Any]:
        return self._masked(record.model_dump(mode="json", by_alias=True, warnings=False))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _NEVER_MASKED else self._masked(v) for k, v in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        if isinstance(value, str):
            return MASK if value in self._ciphertexts else self._masker.mask_text(value)
        return value


def _short(port: Port) -> Any:
    record = {"name": port.name, "port": port.port, "target": port.target}
    return {k: v for k, v in record.items() if v} if port.name or port.target else port.port
