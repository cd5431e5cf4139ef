"""The two checkouts whose API is fuzzed: what they hold, and the real names in them."""

import hashlib
import json

from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support.ai_stand_in import StandIn
from support.waiting import until

from . import seeds
from .routes import CLOSED, RARELY
from .written_targets import furnish

_WEB = {
    "name": "web",
    "command": "cat",
    "tty": True,
    "readyAfterMs": 0,
    "shortcuts": [{"id": "hi", "label": "Greet", "command": "true"}],
}
_QUESTION = {"id": "a", "type": "ask_user", "label": "Ask", "prompt": "Go on?"}
_CHART = json.dumps({"people": [{"name": "Reviewer", "prompt": "Review."}]})


class DiagnosisContext:
    def __init__(self, checkout):
        self.checkout, self.store = checkout, StateStore(DataDir(checkout.data))
        self.ai = StandIn(checkout.root.parent / "ai")
        self.ai.on("Staff it.", _CHART)
        checkout.env |= self.ai.env
        asking = seeds.SCENARIO | {"nodes": [_QUESTION, seeds.SCENARIO["nodes"][1]]}
        settings = seeds.STATE["settings.json"] | {"scenarios": [asking]}
        furnish(checkout.root, seeds.STATE | {"services.json": [_WEB], "settings.json": settings})
        checkout.up()


class Editing(DiagnosisContext):
    """Its one service is stopped first, and nothing is started again."""

    def __init__(self, checkout):
        super().__init__(checkout)
        checkout.api("POST", "/stop", {})
        furnish(checkout.root)
        checkout.api("PUT", "/services/web/secrets/NAME", {"value": "swordfish"})
        checkout.api("POST", "/notifications/channels", {"kind": "webhook", "url": CLOSED})
        checkout.api("PUT", "/notifications/muted/db")
        checkout.api("POST", "/memory/facts", {"content": "The port is 80."})
        for scheduled in ("/heartbeat", "/scenarios/review/schedule"):
            checkout.api("PUT", scheduled, {"schedule": RARELY})
        (self._fact,) = checkout.api("GET", "/memory/facts")
        agents = json.loads((checkout.data / "agents.json").read_bytes())
        far = {"name": "far-away", "url": CLOSED, "passphrase": agents[0]["passphrase"]}
        checkout.state("agents.json", [*agents, far])
        self._whole = {path: path.read_text() for path in checkout.data.glob("*.json")}

    def names(self, route):
        """Puts back what the last request changed, and returns the path's parameters."""
        for path, text in self._whole.items():
            if not path.exists() or path.read_text() != text:
                self.checkout.state(path.name, text)
        name = {
            "services": "web",
            "parsers": "plain",
            "notifications": "webhook",
            "agents": "far-away",
            "scenarios": "review",
            "enterprises": "shop",
            "memory": "persona",
        }.get(route.split("/")[1], "spare")
        return {
            "name": name,
            "key": "NAME",
            "service": "db",
            "fact": self._fact["id"],
        }


class Running(DiagnosisContext):
    """Its service is `cat`, its shortcut `true`, and its AI tools are stand-ins."""

    def __init__(self, checkout):
        super().__init__(checkout)
        self._conversations = {}

    def names(self, route):
        """Starts what the route needs, and returns the path's parameters."""
        section = route.split("/")[1]
        if section in ("services", "wait", "progress") or route == "POST /lease":
            self.checkout.api("POST", "/start", {"names": ["web"]})
        names = {"scenarios": "review", "enterprises": "shop", "conversations": "README.md"}
        conversation = "{conversation}" in route and self._conversation(route)
        others = {
            "shortcut": "hi",
            "trace": "4bf9",
            "attachment": hashlib.sha256(b"Hi").hexdigest(),
        }
        return {"name": names.get(section, "web"), "conversation": conversation, **others}

    def _conversation(self, route):
        if "/files" in route:
            path, body = "/enterprises/shop/runs", {"brief": "Build."}
        elif route.endswith(("/answer", "/scenario")):
            path, body = "/scenarios/review/runs", {}
        else:
            path, body = (
                "/conversations",
                {"message": {"attachments": [{"name": "a", "data": "SGk="}]}},
            )
        if route.startswith("DELETE"):
            body, self._conversations = {}, {}
        if route.endswith("/answer") or path not in self._conversations:
            self._conversations[path] = self.checkout.api("POST", path, body)["conversation"]["id"]
        one = f"/conversations/{self._conversations[path]}"
        until(lambda: self.checkout.api("GET", one)["conversation"]["status"] != "running")
        return self._conversations[path]
