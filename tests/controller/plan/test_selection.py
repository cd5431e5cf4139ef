import subprocess
import sys

import pytest

from runeya.controller.plan.selection import select
from runeya.core.errors import BadRequest, NotFound
from runeya.core.protocol.unit import Unit

UNITS = [
    Unit("w.1", "web.1", "web.1", "w", "web", "shop"),
    Unit("w.2", "web.2", "web.2", "w", "web", "shop"),
    Unit("d1", "db", "shop/db", "d1", "db", "shop", groups=("web", "data")),
    Unit("d2", "db", "blog/db", "d2", "db", "blog", groups=("data",)),
]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ("web", "w.1 w.2"),
        ("shop/web.2", "w.2"),
        ("blog/db w", "w.1 w.2 d2"),
        ("data blog", "d1 d2"),
        ("shop", "w.1 w.2 d1"),
        ("", "w.1 w.2 d1 d2"),
    ],
)
def test_a_name_is_a_service_else_a_group_else_a_project(names, ids):
    assert [unit.id for unit in select(UNITS, names.split())] == ids.split()


def test_typos_and_twins_say_what_to_write():
    with pytest.raises(NotFound, match="Did you mean 'web'"):
        select(UNITS, ["wbe"])
    with pytest.raises(BadRequest, match="shop/db or blog/db"):
        select(UNITS, ["db"])


def test_selecting_and_opening_the_store_do_not_import_pydantic():
    modules = ["plan.selection", "state.store.state_store", "state.secrets.local_agent"]
    imports = ", ".join(f"runeya.controller.{module}" for module in modules)
    program = f"import sys, {imports}; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
