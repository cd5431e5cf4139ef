"""The names of the state files, and what each holds when it is missing."""

import hashlib
from typing import Any

SCHEMA_VERSION = 3

PROJECTS = "projects.json"
SERVICES = "services.json"
ENVIRONMENTS = "environments.json"
SETTINGS = "settings.json"
SCHEMA = "schema-version.json"
AGENTS = "agents.json"
LOCAL = "local.private.json"
CONVERSATIONS = "conversations.private.json"
MEMORY = "memory.private.json"
TEAMMATES = "teammates.json"
KEY = ".encryption.key"
IGNORE_FILE = ".gitignore"
CACHE = "run/cache"
MEDIA = "media"
SINGLE_PROJECT = "project.json"  # of an older layout

# The keys of local.private.json that hold services, which follow those of services.json.
PERSONAL, TEMPORARY = "services", "temporaryServices"

COMMITTED_FILES = (SCHEMA, PROJECTS, SERVICES, ENVIRONMENTS, SETTINGS)
PRIVATE_FILES = (AGENTS, LOCAL)
STATE_FILES = (*COMMITTED_FILES, *PRIVATE_FILES, KEY, TEAMMATES)

GITIGNORE = """\
# Private to this checkout. The other files describe the stack: commit them.
/.encryption.key
/agents.json
/*.private.*
/events.jsonl*
/logs/
/history/
/backups/
/run/
/enterprise-runs/
/media/
.*.tmp
__pycache__/
"""


def default_content(name: str) -> Any:
    if name == SCHEMA:
        return {"version": SCHEMA_VERSION}
    if name == SETTINGS:
        return {"mode": "local-simple", "logParsers": [], "scenarios": [], "enterprises": []}
    return {} if name == LOCAL else []


def cache_of(owner: str) -> str:
    """Name the folder of what is cached for a conversation's id, or for another owner."""
    return f"{CACHE}/{hashlib.sha256(owner.encode(errors='replace')).hexdigest()[:32]}"


def size_limit(name: str) -> int:
    return (256 if name == CONVERSATIONS else 64) * 2**20
