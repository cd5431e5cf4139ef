"""The key, who may read the private files, and whether git has any of them."""

import base64
import hashlib
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from .....core.paths import DataDir, user_state_folder
from ....plan.plan import Plan
from ....state.checkouts.git import git_folders, run_git
from ....state.config.stack import Stack
from ....state.secrets.keyring import GET_THE_KEY
from ....state.secrets.stored_secrets import stored_secrets
from ....state.store.layout import AGENTS, CONVERSATIONS, KEY, LOCAL
from ....state.store.state_store import StateStore
from .findings import Finding, ok, problem, some, warning

_PRIVATE = (KEY, AGENTS, LOCAL, CONVERSATIONS, "events.jsonl")
_PRIVATE += ("logs", "history", "backups", "run", "enterprise-runs", "media")


def check_key(store: StateStore, stack: Stack) -> Iterator[Finding]:
    keyring, secrets = store.keyring(), list(stored_secrets(stack))
    if closed := [each.key for each in secrets if keyring.open(each.value) is None]:
        yield problem(
            f"{some(closed)} can't be decrypted: {keyring.why_closed()}.",
            f"{GET_THE_KEY}, or give each a value of your own: "
            "runeya env set KEY --secret --personal",
        )
    elif not secrets:
        yield ok("No secret is stored.")


def check_permissions(data: DataDir) -> Iterator[Finding]:
    private = [path for path in _private_paths(data) if path.exists()]
    if not os.access(data.path, os.R_OK | os.W_OK | os.X_OK):
        yield problem(f"You may not write to {data.path}.", _take_over([data.path]))
    elif foreign := [path for path in private if path.stat().st_uid != os.getuid()]:
        message = f"Another user owns {some(path.name for path in foreign)}, as after a sudo."
        yield problem(message, _take_over(foreign))
    if exposed := [path for path in private if path.stat().st_mode & 0o077]:
        yield problem(
            f"Other users have access to {some(path.name for path in exposed)}.",
            f"Run: chmod go-rwx {_typed(exposed)}",
        )
    home = user_state_folder()
    if not os.access(next(each for each in (home, *home.parents) if os.path.exists(each)), os.W_OK):
        yield warning(
            f"You may not write to {home}, so the key has no copy, and other checkouts can't "
            "tell which ports this one has.",
            "Set XDG_STATE_HOME to a folder of yours.",
        )


def check_git(data: DataDir, plan: Plan) -> Iterator[Finding]:
    if not git_folders(data.root):
        yield ok("This is no git repository.")
        return
    private = _private_paths(data)
    names = [os.path.relpath(path, data.root) for path in private]
    if not shutil.which("git") or (tracked := _listed(data, names)) is None:
        fix = "Check that 'git status' works here."
        yield warning("git did not say which files it tracks.", fix)
        return
    found = [name for name in names if _holds(tracked, name)]
    copies = [name for name in _tracked_keys(data) if not _holds([name], *names)]
    if found := found + copies:
        leaked = bool(copies) or any(Path(name).name in (KEY, AGENTS) for name in found)
        yield problem(
            f"git tracks what is private: {some(found)}."
            + " If that was pushed, run 'runeya key rotate' and change every secret." * leaked,
            f"Run: git -C {shlex.quote(str(data.root))} rm -r --cached {shlex.join(found)}",
        )
    loose = _listed(data, names, "--others", "--exclude-standard") or []
    if unignored := [name for name in names if _holds(loose, name)]:
        yield problem(
            f"git does not ignore {some(unignored)}, so 'git add' would take it.",
            f"List it in {data.path / '.gitignore'}, below any line that starts with '!'.",
        )
    for path in plan.env_files:
        name = os.path.relpath(path, data.root)
        if _has_a_secret(path, plan) and _listed(data, [name]):
            yield warning(
                f"git tracks {name}, which seems to hold a secret.",
                "Take it out of that file, and run: runeya env set KEY --secret",
            )


def _private_paths(data: DataDir) -> list[Path]:
    return sorted({*(data.path / name for name in _PRIVATE), *data.path.glob("*.private.json")})


def _listed(data: DataDir, names: list[str], *options: str) -> list[str] | None:
    listed = run_git(data.root, "--literal-pathspecs", "ls-files", "-z", *options, "--", *names)
    return None if listed is None else listed.split("\0")[:-1]


def _tracked_keys(data: DataDir) -> list[str]:
    """Find the repository's files that hold a key, raw or in hex or base64, under any name."""
    if not (keys := StateStore(data).keyring().known_keys()):
        return []
    blobs = [b"blob %d\0%s" % (len(key), key) for key in keys]
    ids = {hashlib.new(kind, blob).hexdigest() for blob in blobs for kind in ("sha1", "sha256")}
    staged = (run_git(data.root, "ls-files", "-z", "--stage", ":/") or "").split("\0")[:-1]
    raw = [entry.partition("\t")[2] for entry in staged if entry.split()[1] in ids]
    encoders = (base64.b16encode, base64.b64encode, base64.urlsafe_b64encode)
    spellings = b"\n".join(encode(key).rstrip(b"=") for key in keys for encode in encoders)
    spelled = run_git(data.root, "grep", "--cached", "-lzFi", "-f-", "--", ":/", stdin=spellings)
    return sorted({*raw, *(spelled or "").split("\0")[:-1]})


def _holds(files: list[str], *names: str) -> bool:
    return any(each == name or each.startswith(f"{name}/") for each in files for name in names)


def _has_a_secret(path: Path, plan: Plan) -> bool:
    text = path.read_text(errors="replace") if os.access(path, os.R_OK) and path.is_file() else ""
    return any(len(secret) >= 8 and secret in text for secret in plan.secrets)


def _take_over(paths: list[Path]) -> str:
    return f'Run: sudo chown -R "$USER" {_typed(paths)} && chmod -R u+rwX {_typed(paths)}'


def _typed(paths: list[Path]) -> str:
    return shlex.join(map(str, paths))
