"""The stack that a campaign runs."""

import json
import shlex
import sys
from pathlib import Path

from .site import SECRET_PREFIX, Site, mount_disk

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
LOCAL_SERVICES = tuple(name for name in SERVICES if "agentId" not in _FIELDS[name])
BRANCHES = ("other", "bare")  # besides main: one with another stack, and one with none
GUEST = "preview"  # only worktrees run it
_OTHER_FIELDS = {"db": _FIELDS["db"], "docs": {}, GUEST: {"autostart": False}}


def services_file(truth: Path, edition: int = 0, other: bool = False) -> bytes:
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
        for name, fields in (_OTHER_FIELDS if other else _FIELDS).items()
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
    _make_branches(site)
    site.run("up", "-d")


def _make_branches(site: Site) -> None:
    def git(*args: str) -> None:
        site.git(*args).check_returncode()

    mount_disk(site.root / ".git", 32)  # a full disk is to harm Runeya, and not git's own files
    git("init", "--initial-branch", "bare")
    git("commit", "--allow-empty", "-m", "No stack")
    for branch in ("other", "main"):
        git("checkout", "-b", branch)
        (site.data / "services.json").write_bytes(services_file(site.truth, 0, branch == "other"))
        site.run("check")
        git("add", "-A")
        git("commit", "-m", "A stack")
