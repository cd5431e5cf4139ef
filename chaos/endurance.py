"""Restarting services thousands of times, and weighing the daemons on the way."""

import json
import shlex
import urllib.request
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bench.processes import wait

from .invariants import tracebacks_in
from .reality import Role, look
from .results import Invariant, Results, Sample, Violation
from .site import Side, Site

_STAGES = 10
_WARM_UP_STAGES = 2  # imports, caches and the latest events fill up first
_SLACK_KIBIBYTES = 512
_ONE_STEP_KIBIBYTES = 1024  # a leak goes on, but a hash table that doubles does so once
_SLACK_DESCRIPTORS = 2  # for a connection that is just closing
_DAEMONS = (Role.CONTROLLER, Role.AGENT, Role.KEEPER)
_KINDS = {"crashing": "exit 1", "steady": "exec sleep 86400"}
_AGENTS = ("local", "far")
_COPIES = 8  # of each kind
_BURST = 7  # runs in a row, before the backoff grows long
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def endure(site: Site, restarts: int) -> Results:
    """Half are crashes and half are asked for. Each agent has half of both."""
    site.pair()
    services = [_service(site, kind, agent) for kind in _KINDS for agent in _AGENTS]
    (site.data / "services.json").write_text(json.dumps(services))
    site.run("start", "steady")
    samples: list[Sample] = []
    asked = crashes = 0
    for stage in range(1, _STAGES + 1):
        half = restarts * stage // _STAGES // 2
        while (asked := _runs(site, "steady") - _COPIES) < half:
            _post(site, "restart", names=["steady"])
        while crashes < half:  # in bursts, since a start resets the backoff
            before = _runs(site, "crashing")
            _post(site, "start", names=["crashing"], wait=False)
            wait(lambda before=before: _runs(site, "crashing") >= before + _BURST * _COPIES)
            _post(site, "stop", names=["crashing"])
            if (burst := _runs(site, "crashing") - before - _COPIES) <= 0:
                raise RuntimeError("The crashing services were not restarted.")
            crashes += burst
        samples += _weigh(asked + crashes)
    logs = [log for side in Side for log in site.runtime_files(side, "*.log*")]
    found = [Violation(Invariant.FLATNESS, _STAGES, each) for each in growth(samples)]
    found += [Violation(Invariant.DAEMONS, _STAGES, each) for each in tracebacks_in(logs)]
    counts = {"restarts after a crash": crashes, "restarts through the API": asked}
    return Results(tuple(found), counts=counts, samples=tuple(samples))


def growth(samples: Sequence[Sample]) -> Iterator[str]:
    for daemon in dict.fromkeys(sample.daemon for sample in samples):
        own = [sample for sample in samples if sample.daemon == daemon]
        if len(own) < _STAGES:
            yield f"the {daemon} did not last"
            continue
        warm, last = own[_WARM_UP_STAGES - 1], own[-1]
        steps = (b.kibibytes - a.kibibytes for a, b in pairwise(own[_WARM_UP_STAGES - 1 :]))
        allowed = _SLACK_KIBIBYTES + min(max(0, *steps), _ONE_STEP_KIBIBYTES)
        if last.kibibytes > warm.kibibytes + allowed:
            yield f"the {daemon} grew from {warm.kibibytes:,} to {last.kibibytes:,} KiB"
        if last.descriptors > warm.descriptors + _SLACK_DESCRIPTORS:
            yield f"the {daemon} went from {warm.descriptors} to {last.descriptors} descriptors"


def _service(site: Site, kind: str, agent: str) -> dict[str, object]:
    return {
        "name": f"{kind}-{agent}",
        "groups": [kind],
        "agentId": agent,
        "shell": True,
        "command": f"echo >> {shlex.quote(str(site.truth / kind))}; echo hello; {_KINDS[kind]}",
        "healthCheck": {"type": "log", "pattern": "hello"},
        "replicas": _COPIES // len(_AGENTS),
        "restartStrategy": "always",
        "restartBackoffMs": 0,
    }


def _runs(site: Site, kind: str) -> int:
    """By the services' own marks."""
    path = site.truth / kind
    return path.stat().st_size if path.exists() else 0


def _post(site: Site, operation: str, **params: object) -> None:
    [lock] = site.runtime_files(Side.LOCAL, "controller.lock")
    address = json.loads(lock.read_bytes())
    request = urllib.request.Request(
        f"{address['url']}/api/v1/{operation}",
        json.dumps(params).encode(),
        {"Authorization": f"Bearer {address['token']}"},
    )
    with _DIRECT.open(request, timeout=180) as answer:
        answer.read()


def _weigh(restarts: int) -> Iterator[Sample]:
    for each in look():
        if each.role in _DAEMONS and (process := each.process):
            yield Sample(restarts, str(each), process.memory_info().rss // 1024, process.num_fds())
