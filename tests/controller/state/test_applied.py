import asyncio
import os
import shutil

import pytest

from runeya.controller.state.applied import (
    AppliedFile,
    Dispatched,
    UnitState,
    applied_path,
    load_applied,
)
from runeya.core.paths import DataDir
from support.simulation import service


@pytest.fixture
def data(tmp_path):
    (tmp_path / ".runeya").mkdir()
    return DataDir(tmp_path / ".runeya")


@pytest.fixture
def entries():
    return {f"s{n}": UnitState(service(f"s{n}").unit, Dispatched("local")) for n in range(30)}


def test_every_change_is_read_back_and_the_file_stays_small(data, entries):
    file = AppliedFile(data)
    file.save(entries, entries)
    whole = applied_path(data).read_bytes()
    del entries["s0"]
    file.save(entries, {"s0"})
    assert applied_path(data).read_bytes().startswith(whole)  # appended, and not written anew
    for number in range(120):
        entries["s1"].dispatched.number = number
        file.save(entries, {"s1"})
        assert load_applied(data) == entries
    assert applied_path(data).stat().st_size < 3 * len(whole)


def test_damage_that_keeps_the_size_is_never_built_on(data, entries):
    file, path = AppliedFile(data), applied_path(data)
    file.save(entries, entries)
    path.write_bytes(b"?" + path.read_bytes()[1:])
    os.utime(path, (0, 0))  # the file clock may not have ticked
    file.save(entries, ())
    assert load_applied(data) == entries


def test_a_torn_line_loses_only_itself_and_is_never_built_on(data, entries):
    file = AppliedFile(data)
    file.save(entries, entries)
    with applied_path(data).open("ab") as raw:
        raw.write(b'{"entries":[{"unit"')
    assert load_applied(data) == entries
    entries["s1"].dispatched.number = 7
    file.save(entries, {"s1"})
    assert load_applied(data) == entries


async def test_a_deleted_file_comes_back_but_a_deleted_checkout_does_not(data, entries):
    file = AppliedFile(data)
    file.save(entries, entries)
    shutil.rmtree(data.run)
    file.save(entries, ())
    while not applied_path(data).exists():
        await asyncio.sleep(0.01)
    assert load_applied(data) == entries
    shutil.rmtree(data.path)
    file.save(entries, entries)
    assert not data.path.exists()
