"""Which checkout each route is fuzzed in, a request that it accepts, and what is never generated.

What is edited is never started, and what is started is never edited.
"""

import re

from . import seeds

CLOSED = "https://127.0.0.1:1"
_ONE = "/conversations/{conversation}"
_TURN = {"text": "Hello", "tool": "claude-code", "model": "m", "effort": "low", "timeout": 60}
_START = {"names": ["web"], "environment": "dev", "inherit": {"A": "1"}, "timeout": 60}
_SEARCH = {"service": ["web"], "grep": "r.a", "since": "1h", "where": ["a>=1"], "level": "info"}
_STRETCH = {"service": ["web"], "text": "ready", "start": {"a": 1}, "stop": {"a": 9}, "until": "1s"}
_PARSER = {"name": "other", "code": seeds.PARSER, "version": 1, "services": ["web"]}
_FACT = {"content": "The port is 80.", "source": "user", "confidence": 0.5}
RARELY = "0 0 29 2 *"
_SCHEDULE = {"schedule": RARELY, "tool": "codex", "model": "m", "effort": "low", "timeout": 60}
_NEW = {"id": "new", "name": "new"}

# Each has a body, or else a query, or for a WebSocket its first message.
EDITING = {
    "GET /configuration": {},
    "POST /projects": {"name": "new", "description": "More"},
    "PATCH /projects/{name}": {"description": "Less"},
    "DELETE /projects/{name}": {},
    "POST /services": seeds.SERVICE | {"name": "new", "ports": [4000]},
    "PATCH /services/{name}": seeds.SERVICE | {"env.MORE": "1"},
    "DELETE /services/{name}": {"force": True},
    "PUT /services/{name}/secrets/{key}": {"value": "hunter2hunter2"},
    "DELETE /services/{name}/secrets/{key}": {},
    "GET /services/{name}/variables": {},
    "PUT /retention": {"logMegabytes": 5, "logDays": 2},
    "POST /environments": {"name": "new", "copyOf": "dev"},
    "PATCH /environments/{name}": {"name": "renamed"},
    "DELETE /environments/{name}": {},
    "PUT /variables/{key}": {"environment": "dev", "value": "{{port}}", "secret": False},
    "DELETE /variables/{key}": {"environment": "dev"},
    "POST /parsers": _PARSER,
    "PATCH /parsers/{name}": _PARSER,
    "DELETE /parsers/{name}": {},
    "GET /notifications/settings": {},
    "PATCH /notifications/preferences": {"preferences": {"service_error_log": True}},
    "PUT /notifications/muted/{service}": {},
    "DELETE /notifications/muted/{service}": {},
    "POST /notifications/channels": {"kind": "telegram", "token": "1:abc", "chatId": 5},
    "DELETE /notifications/channels/{name}": {},
    "POST /notifications/channels/{name}/test": {},
    "POST /notifications/channels/{name}/pairing": {},
    "DELETE /notifications/channels/{name}/pairing": {},
    "POST /agents": {"name": "far", "url": CLOSED, "passphrase": "a long enough passphrase"},
    "DELETE /agents/{name}": {"force": True},
    "GET /history": {"limit": 2},
    "POST /history/undo": {"to": None, "dryRun": False, "force": True},
    "GET /timeline": {"limit": 5, "show": "all", "text": "e"},
    "POST /markdown": {"text": "# A *b*"},
    "GET /scenarios": {},
    "GET /scenarios/{name}": {},
    "POST /scenarios": seeds.SCENARIO | _NEW,
    "POST /scenarios/example": {},
    "PUT /scenarios/{name}": seeds.SCENARIO,
    "DELETE /scenarios/{name}": {},
    "PUT /scenarios/{name}/schedule": _SCHEDULE | {"input": "Go.", "maxSteps": 5},
    "DELETE /scenarios/{name}/schedule": {},
    "PUT /heartbeat": _SCHEDULE,
    "DELETE /heartbeat": {},
    "GET /ai/schedules": {},
    "GET /enterprises": {},
    "GET /enterprises/{name}": {},
    "POST /enterprises": seeds.ENTERPRISE | _NEW,
    "PUT /enterprises/{name}": seeds.ENTERPRISE,
    "DELETE /enterprises/{name}": {},
    "GET /memory/facts": {"query": "port"},
    "POST /memory/facts": _FACT | {"content": "Deploys are on Mondays."},
    "PATCH /memory/facts/{fact}": _FACT,
    "DELETE /memory/facts/{fact}": {},
    "DELETE /memory/facts": {},
    "GET /recall": {},
    "PUT /recall/model": {"folder": None},
    "DELETE /recall/cache": {},
    "GET /memory/prompts/{name}": {},
    "PUT /memory/prompts/{name}": {"text": "Be brief.", "revision": None},
}
RUNNING = {
    "GET /services": {"name": ["web"]},
    "GET /info": {},
    "GET /checkouts": {},
    "POST /checkouts/link": {"root": "none"},
    "GET /agents": {},
    "GET /events": {"after": 1, "limit": 5},
    "GET /notifications": {},
    "GET /live": {"after": 1, "measure": True},
    "POST /proof": {"nonce": "once"},
    "POST /tickets": {},
    "POST /tickets/redeem": {"ticket": "none"},
    "POST /stop": {"names": ["web"], "kill": False, "wait": True},
    "POST /up": _START,
    "POST /start": _START,
    "POST /ensure": _START,
    "POST /restart": _START,
    "POST /use-environment": _START,
    "POST /wait": {"names": ["web"], "until": "ready", "timeout": 1},
    "POST /progress": {"names": ["web"], "until": "ready", "timeout": 1},
    "GET /services/{name}/why": {},
    "POST /services/{name}/input": {"line": "level=info a=1 ready"},
    "GET /services/{name}/attach": {"window": {"rows": 24, "columns": 80}, "leave": False},
    "POST /services/{name}/shortcuts/{shortcut}": {},
    "GET /services/{name}/shortcuts/{shortcut}": {"inherit": {"A": "1"}},
    "GET /logs": _SEARCH | {"context": 1, "limit": 5},
    "GET /traces": {"service": ["web"], "errors": True, "slowerThan": 1, "limit": 5},
    "GET /traces/{trace}": {},
    "GET /service-map": {},
    "GET /logs/live": _STRETCH,
    "POST /logs/window": _STRETCH | {"last": 5},
    "POST /logs/histogram": _STRETCH,
    "POST /logs/download": _SEARCH,
    "POST /logs/chunks": {"filter": {"since": 1}, "last": 5, "buckets": 0},
    "POST /parsers/preview": {"code": seeds.PARSER, "version": 1, "text": "a\nb"},
    "GET /ai/tools": {},
    "POST /recall/download": {},
    "POST /heartbeat/runs": {"tool": "codex", "timeout": 60},
    "POST /ai/context": {"service": "web"},
    "POST /ai/title": {"text": "Look."},
    "POST /scenarios/{name}/runs": {"input": "Go.", "maxSteps": 5, "title": "One"},
    "POST /enterprises/{name}/runs": {"brief": "Build.", "maxCalls": 2, "concurrency": 1},
    "POST /enterprises/generate": {"brief": "Staff it.", "people": 2, "draft": seeds.ENTERPRISE},
    "GET /conversations": {"search": "e", "archived": False},
    "POST /conversations": {"title": "Help", "about": {"service": "web"}, "message": _TURN},
    f"GET {_ONE}": {},
    f"PATCH {_ONE}": {"title": "Other", "archived": False},
    f"POST {_ONE}/messages": _TURN,
    "POST /ai/attachments": {"attachments": [{"name": "a.txt", "data": "SGk="}]},
    f"GET {_ONE}/attachments/{{attachment}}": {},
    f"POST {_ONE}/retry": {"tool": "codex"},
    f"POST {_ONE}/cancel": {},
    f"POST {_ONE}/title": {"tool": "codex"},
    f"GET {_ONE}/export": {},
    f"GET {_ONE}/live": {"after": None},
    f"POST {_ONE}/updates": {"after": None},
    f"GET {_ONE}/scenario": {},
    f"POST {_ONE}/answer": {"answer": "Yes", "choice": 1, "timeout": 60},
    f"GET {_ONE}/files": {},
    f"GET {_ONE}/files/{{name}}": {},
    f"DELETE {_ONE}": {},
    "POST /lease": {},
    "POST /lease/end": {},
    "POST /down": {"names": [], "kill": False, "wait": True},
}
# Every other example must succeed, or the route is fuzzed no further than its refusal.
REFUSED = {
    "POST /agents": 503,
    "POST /notifications/channels/{name}/test": 409,
    "POST /notifications/channels/{name}/pairing": 400,
    "DELETE /notifications/channels/{name}/pairing": 400,
    "PUT /recall/model": 400,  # the pinned folder holds no model
    "POST /tickets/redeem": 401,
    "POST /checkouts/link": 404,
    "GET /traces/{trace}": 404,
}

# By a field's name, at any depth. No generated text may be run, dialled or taken for a path.
_PINNED = {
    "url|host": CLOSED,
    "cwd|workdir|folder": ".",
    "env_?files": [".env"],
    "code": seeds.PARSER,
    "(stop_?)?command": "true {{port}}",
    "schedule": RARELY,  # so that no edit comes due
    "save": False,  # which would make a running route an edit
}


def pinned(route, data, environment):
    """`environment` is what finds the stand-ins for the AI tools, and nothing else."""
    data = _pin(data, environment)
    if isinstance(data, dict) and route == "POST /notifications/channels":
        data["url"] = CLOSED  # Telegram has a default
    if isinstance(data, dict) and route in ("POST /wait", "POST /progress"):
        asked = data.get("timeout", 1)  # waiting as long as it was told to is no hang
        data["timeout"] = asked if isinstance(asked, list | dict | None) else 0.05
    return data


def _pin(data, environment):
    if isinstance(data, list):
        return [_pin(each, environment) for each in data]
    if not isinstance(data, dict):
        return data
    safe = {}
    for key, value in data.items():
        fixed = [v for name, v in _PINNED.items() if re.search(rf"(?i)(^|\.)({name})($|\.)", key)]
        if key == "inherit" and isinstance(value, dict):
            safe[key] = {f"FUZZ_{name}": each for name, each in value.items()} | environment
        else:
            safe[key] = fixed[0] if fixed else _pin(value, environment)
    return safe
