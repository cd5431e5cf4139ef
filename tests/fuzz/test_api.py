import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path
from random import Random

import pytest
from aiohttp import WSMsgType
from fuzz.caller import Caller
from fuzz.effort import SCALE, SEED
from fuzz.mutator import VALUES, mutate, swap
from fuzz.routes import EDITING, REFUSED, RUNNING, pinned
from fuzz.scenes import Editing, Running

from runeya.core.errors import InvalidState
from support.hosts import Host
from support.programs import require
from support.waiting import until

GENERATED = SWAPPED = 2 * SCALE  # for each route; of the first, as many valid as invalid
DOWN = "POST /down"


@pytest.fixture
def isolated(tmp_path):
    """A checkout in a network namespace that has loopback and nothing else."""
    ip = require("ip", "/usr/sbin", "/sbin")
    host = Host(ip, f"runeya-{uuid.uuid4().hex[:10]}-fuzz", "127.0.0.1")
    if subprocess.run([ip, "netns", "add", host.name], capture_output=True).returncode:
        pytest.skip("needs root, to make a network namespace")
    try:
        host.run(ip, "link", "set", "lo", "up")
        checkout = host.checkout(tmp_path / "checkout")
        yield checkout
        complaints = checkout.close()
    finally:
        subprocess.run([ip, "netns", "delete", host.name], check=True)
    assert not complaints, "\n".join(complaints)


@pytest.mark.timeout(600 * SCALE)
@pytest.mark.parametrize(
    ("kind", "routes"), [(Editing, EDITING), (Running, RUNNING)], ids=["editing", "running"]
)
def test_every_request_gets_an_answer_as_described(isolated, kind, routes):
    scene, caller = kind(isolated), Caller(isolated)
    assert set(caller.operations) == {*EDITING, *RUNNING}, "each route needs a line in routes.py"
    generated = _generated(isolated, caller.description, list(routes))
    for route, example in routes.items():
        isolated.host.call(_fuzz, scene, caller, route, example, generated[route])
        if route != DOWN:  # which removes the logs
            _take_tracebacks(isolated, caller, route)
    print(f"\n{len(routes)} routes, {caller.statuses.total()} requests: {dict(caller.statuses)}")
    if caller.faults:
        pytest.fail("\n".join(map(": ".join, caller.faults.items())), pytrace=False)


def _generated(checkout, description, routes):
    request = {"description": description, "routes": routes, "count": GENERATED, "seed": SEED}
    done = checkout.host.run(
        *(sys.executable, "-P", Path(__file__).with_name("cases.py")),
        input=json.dumps(request),
        cwd=checkout.root.parent,
        env=os.environ | {"PYTHONHASHSEED": "0"},
        timeout=None,
    )
    return json.loads(done.stdout)


def _fuzz(scene, caller, route, example, generated):
    random, operation = Random(f"{SEED} {route}"), caller.operations[route]
    part = "body" if "requestBody" in operation or "x-websocket" in operation else "query"
    if route == "POST /logs/chunks":
        example = example | {"owners": [scene.checkout.row("web")["id"]]}
    distinct = {repr(case): case for case in _cases(random, route, part, example, generated)}
    cases = list(({"{}": {}} | distinct).values())
    # The first `down` that is valid ends the run, so there the example comes last.
    for number, case in enumerate(cases[::-1] if route == DOWN else cases):
        names = scene.names(route) | case.get("path", {})
        data = pinned(route, case.get(part, example), scene.ai.env)
        if "x-websocket" in operation:
            status = caller.converse(route, names, _frames(random, data, example, number))
        elif part == "body":
            body = json.dumps(data).encode()
            body = _broken(random, body) if number % 6 == 5 else body
            status = caller.send(route, names, case.get("query"), body)
        else:
            status = caller.send(route, names, data)
        if number == 0 and not case and status not in (101, 200, REFUSED.get(route)):
            caller.fault(route, f"its example gets {status}", data)
        if status == 200 and route == DOWN:
            until(lambda: not scene.checkout.runtime.is_live())
            return
        if status == 200 and route in EDITING and not route.startswith("GET"):
            _require_sound_state(scene, caller, route, data)


def _cases(random, route, part, example, generated):
    """Three in four of the generated ones get real names in their path, to pass the 404."""
    for _ in range(SWAPPED if example else 0):
        yield {part: swap(random, example)}
    for name in re.findall(r"{(\w+)}", route) * SCALE:
        yield {"path": {name: random.choice(VALUES)}}
    for case in generated:
        yield case if random.random() < 0.25 else {k: v for k, v in case.items() if k != "path"}


def _frames(random, opening, example, number):
    text = json.dumps(opening).encode()
    if number % 3 == 2:
        kind = random.choice((WSMsgType.TEXT, WSMsgType.TEXT, WSMsgType.BINARY))
        return [(kind, _broken(random, text))]
    later = [json.dumps(swap(random, example)).encode(), mutate(random, b"a b c")]
    return [(WSMsgType.TEXT, frame) for frame in (text, *later[: number % 4])]


def _broken(random, text):
    """Never JSON, so nothing in it gets past the pins."""
    return random.choice((mutate(random, text), text, b"[" * 5000)) + random.choice((b"{", b"\xff"))


def _require_sound_state(scene, caller, route, data):
    try:
        scene.store.load()
    except InvalidState as error:
        caller.fault(route, "the state no longer loads", (str(error), data))
    for reading in ("/configuration", "/services"):
        if (status := scene.checkout.request("GET", reading)[0]) != 200:
            caller.fault(route, f"afterwards {reading} gets {status}", data)


def _take_tracebacks(checkout, caller, route):
    for log in checkout.runtime.path.glob("*.log"):
        for trace in log.read_text(errors="replace").split("Traceback")[1:]:
            place = re.findall(r'(\w+\.py)", line (\d+)', trace)[-3:]
            caller.fault(route, f"a traceback in {log.name} at {place}", trace[-400:])
        log.write_text("")
