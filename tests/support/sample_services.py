"""Cheap services for tests of a whole stack, and what such tests ask about them."""


def idle(name, *needs, **fields):
    return {"name": name, "command": "sleep 900", "readyAfterMs": 0, "dependsOn": needs, **fields}


def shell(name, script, *needs, **fields):
    return idle(name, *needs, command=script, shell=True, **fields)


def gated(name, *needs, **fields):
    """Ready only once the root has a file named `open`."""
    return idle(name, *needs, healthCheck={"command": "test -e open", "interval": 100}, **fields)


def lingering(name, *needs):
    """Asked to stop, it says so, and ends only once the root has a file named `leave`."""
    farewell = "echo last words; until test -e leave; do sleep 0.05; done; exit"
    script = f"trap '{farewell}' TERM; echo armed; while :; do sleep 900 & wait; done"
    return shell(name, script, *needs, healthCheck={"pattern": "armed"}, stopTimeoutMs=600_000)


def pids(checkout):
    return {row["label"]: row["pid"] for row in checkout.api("GET", "/services")}


def order_of(checkout, status):
    """The services in the order in which they took on this status."""
    changes = (e["payload"] for e in checkout.events() if e["type"] == "service_status_changed")
    return [change["service"] for change in changes if change["status"] == status]
