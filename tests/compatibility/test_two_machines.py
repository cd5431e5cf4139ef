"""A checkout, its user's state, a remote agent's state and its workdir, as a release left them.

They were in /tmp/shop-fixture. `web` ran here on an "auto" port, and `api` ran on the agent, to
whose workdir the checkout was synced. `theirs.txt` was in the workdir before.
"""

import hashlib
import json
import os
import tarfile
from decimal import Decimal
from pathlib import Path

from runeya.controller.state.checkouts.registry import Registration, read_registry
from support.hosts import new_agent  # noqa: F401
from support.waiting import until

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "two-machines-0.1.0.tar.gz"
STACK_ID = "8ff0dbfc-07b8-4549-bcef-e6a2af6e44f5"


def unpack(**places):
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            top, _, rest = member.name.partition("/")
            if top in places:
                (path := places[top] / rest).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
                path.chmod(member.mode)
                if top == "work":  # the index knows its copies by their times
                    os.utime(path, ns=(int(Decimal(member.pax_headers["mtime"]) * 10**9),) * 2)


def test_the_checkout_registry_opens_whole():
    unpack(state=Path(os.environ["XDG_STATE_HOME"]))
    home = Path("/tmp/shop-fixture/shop/.runeya")
    assert read_registry() == {home: Registration(STACK_ID, assigned=(21847,))}


def test_an_agent_keeps_its_pairing_its_logs_and_its_sync_index(
    new_agent,  # noqa: F811
    checkout,
    tmp_path,
):
    agent, work = new_agent(), tmp_path.resolve() / "work"
    unpack(shop=checkout.root, agent=agent.state_dir, work=work)
    [index] = agent.state_dir.glob("stacks/*/state/sync-*.jsonl")
    key = hashlib.sha256(bytes(index.parent) + b"\0" + bytes(work)).hexdigest()[:16]
    index.rename(index.with_name(f"sync-{key}.jsonl"))  # it is named after both places
    far, local = json.loads((checkout.data / "agents.json").read_text())
    checkout.state("agents.json", [far | {"url": agent.url, "workdir": str(work)}, local])
    checkout.state("local.private.json", {"stackId": STACK_ID})  # its port may be taken here
    (checkout.root / "src/gone.txt").unlink()

    agent.start().paired.append(checkout)
    checkout.up()
    assert not (work / "src/gone.txt").exists() and (work / "theirs.txt").exists()
    until(lambda: checkout.output("api").split() == ["gone", "kept", "kept"])
