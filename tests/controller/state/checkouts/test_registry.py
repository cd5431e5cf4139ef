import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.state_files import service

from runeya.controller.plan import ports
from runeya.controller.plan.plan import make_plan
from runeya.controller.state.applied import (
    AppliedFile,
    Desired,
    Dispatched,
    Target,
    UnitState,
    load_applied,
)
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from runeya.core.protocol.unit import Unit


@pytest.fixture(autouse=True)
def one_first_choice(monkeypatch):
    """Every checkout wants the same ports, as two may by chance."""
    monkeypatch.setattr(ports, "_in_own_order", lambda root: range(20_000, 21_000))


def described(root, wanted=("auto", "auto")):
    (root / ".runeya").mkdir(parents=True)
    (root / ".runeya" / "services.json").write_text(json.dumps([service("web", ports=wanted)]))
    return root


def started(root):
    """The stack id and the ports, as a controller comes by them."""
    (store := StateStore(DataDir(root / ".runeya"))).seed()
    (planned,) = make_plan(store, store.load()).units.values()
    return store.stack_id(), set(planned.unit.ports)


def test_auto_ports_avoid_those_of_stacks_that_are_down_fixed_ones_too(tmp_path):
    fixed = started(described(tmp_path / "fixed", list(range(20_000, 20_010))))[1]
    first = started(described(tmp_path / "first"))
    second = started(described(tmp_path / "second"))
    assert len(fixed | first[1] | second[1]) == 14
    assert (started(tmp_path / "first"), started(tmp_path / "second")) == (first, second)


def test_checkouts_that_start_at_the_same_moment_get_different_ports(tmp_path):
    together = threading.Barrier(8)

    def start(root):
        together.wait()
        return started(root)[1]

    with ThreadPoolExecutor(8) as pool:
        chosen = pool.map(start, [described(tmp_path / str(number)) for number in range(8)])
    assert len(set().union(*chosen)) == 16


@pytest.mark.parametrize("copied", ["all", "all, and the registry is lost", "the private file"])
def test_a_copy_gets_its_own_id_and_ports_and_the_original_keeps_its(
    tmp_path, private_home, copied
):
    original = started(described(tmp_path / "a"))
    if copied == "the private file":
        shutil.copy(
            tmp_path / "a/.runeya/local.private.json", described(tmp_path / "b") / ".runeya"
        )
    else:
        shutil.copytree(tmp_path / "a", tmp_path / "b")
    if "lost" in copied:
        shutil.rmtree(private_home / "state")
    copy = started(tmp_path / "b")
    assert copy[0] != original[0] and not copy[1] & original[1]
    assert (started(tmp_path / "a"), started(tmp_path / "b")) == (original, copy)


def test_a_copy_does_not_take_over_what_the_original_runs_elsewhere(tmp_path):
    started(described(tmp_path / "a"))
    db = UnitState(
        Unit("db", "db", "db", "db", "db", "shop"), Dispatched("far", 1), Desired(Target.RUN)
    )
    seed = UnitState(Unit("seed", "s", "s", "s", "s", "shop", once=True), Dispatched("local"))
    seed.observed.succeeded = True
    AppliedFile(DataDir(tmp_path / "a/.runeya")).save({"db": db, "seed": seed}, ())
    started(shutil.copytree(tmp_path / "a", tmp_path / "b"))
    assert list(load_applied(DataDir(tmp_path / "b/.runeya"))) == ["seed"]


@pytest.mark.parametrize("link_left", [False, True])
def test_a_moved_checkout_keeps_its_id_and_ports_though_another_starts_first(tmp_path, link_left):
    before = started(described(tmp_path / "a"))
    (tmp_path / "a").rename(tmp_path / "b")
    if link_left:
        (tmp_path / "a").symlink_to("b")
    assert not started(described(tmp_path / "other"))[1] & before[1]
    assert started(tmp_path / "b") == before


def test_a_damaged_or_unwritable_registry_stops_nothing(tmp_path, private_home, monkeypatch):
    before = started(described(tmp_path / "a"))
    registry = private_home / "state" / "runeya" / "checkouts.json"
    registry.write_text("[{")
    assert started(tmp_path / "a") == before
    assert not started(described(tmp_path / "b"))[1] & before[1]
    monkeypatch.setenv("XDG_STATE_HOME", str(registry))
    assert started(tmp_path / "a") == before
