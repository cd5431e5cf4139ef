"""The stack that a campaign runs."""

import json
import shlex
import sys
from pathlib import Path

from .site import SECRET_PREFIX, Site

ENVIRONMENTS = ("calm", "stormy")
_PARSER = {"id": "levels", "name": "levels", "version": 1, "code": '(raw) => ({ level: "info" })'}
_FIELDS: dict[str, dict[str, object]] = {
    "db": {"ports": [7001]},
    "api": {"dependsOn": ["db"], "parserIds": ["levels"], "tty": True},
    "web": {
        "dependsOn": [{"service": "api", "restart": True}],
        "healthCheck": {"type": "exec", "command": "true"},
    },
    "queue": {"agentId": "far", "healthCheck": {"type": "log", "pattern": "^line"}},
    "worker": {"agentId": "far", "dependsOn": ["db", "queue"], "parserIds": ["levels"]},
}
SERVICES = tuple(_FIELDS)


def services_file(truth: Path, edition: int = 0) -> bytes:
    """Each edition outdates one local and one remote service."""
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("service.py"))]
    services = [
        {
            "name": name,
            "command": shlex.join([*program, name, str(truth)]),
            "readyAfterMs": 100,
            "env": {"EDITION": str(edition if name in ("web", "worker") else 0)},
            **fields,
        }
        for name, fields in _FIELDS.items()
    ]
    return json.dumps(services, indent=2).encode()


def set_up(site: Site) -> None:
    environments = [{"name": name} for name in ENVIRONMENTS]
    (site.data / "environments.json").write_text(json.dumps(environments))
    (site.data / "settings.json").write_text(json.dumps({"logParsers": [_PARSER]}))
    site.pair()
    (site.data / "services.json").write_bytes(services_file(site.truth))
    for name in ENVIRONMENTS:
        site.run("env", "set", "SHARED_SECRET", "--secret", "-e", name, stdin=SECRET_PREFIX + name)
    site.run("up", "-d")
