import ast
import sys
from dataclasses import replace
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from runeya.controller.agents.ssh.archives import agent_files
from runeya.controller.agents.ssh.delivery import dependencies
from support.sshd import twin

TWIN = twin()
FOREIGN = replace(
    TWIN, tags=["cp313-cp313-linux_riscv64", "cp36-abi3-linux_riscv64", "py3-none-any"]
)
NOT_RUN_BY_AGENTS = ("runeya/cli/", "runeya/core/models/", "runeya/core/cron.py")


def needs(host):
    return {each.name: each for each in dependencies(host)}


def test_every_library_that_the_agents_code_imports_is_sent():
    imported = set()
    for name, path in agent_files().items():
        if name.endswith(".py") and not name.startswith(NOT_RUN_BY_AGENTS):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    sent = set(needs(TWIN))
    # A namespace package, such as google, has several owners.
    supplied = {name for name, each in owners.items() if sent & set(map(canonicalize_name, each))}
    assert "aiohttp" in imported and imported - sys.stdlib_module_names <= supplied


def test_what_only_the_controller_uses_stays_here():
    assert not {"asyncssh", "jinja2", "pydantic", "pytest"} & set(needs(TWIN))
    assert not [name for name in agent_files() if name.startswith("runeya/controller/")]


def test_conditions_on_requirements_are_judged_for_the_host():
    other = replace(TWIN, markers={**TWIN.markers, "platform_python_implementation": "PyPy"})
    assert "cffi" in needs(TWIN) and "cffi" not in needs(other)


def test_only_pure_libraries_are_copied_to_another_architecture():
    assert needs(TWIN)["psutil"].files_for(TWIN)
    assert needs(FOREIGN)["psutil"].files_for(FOREIGN) is None
    assert "click/core.py" in needs(FOREIGN)["click"].files_for(FOREIGN)


@pytest.mark.parametrize("given", [0, 1, 2])
def test_the_wheel_chosen_has_our_version_and_the_hosts_best_tag(given):
    psutil = needs(FOREIGN)["psutil"]
    prefix = f"psutil-{psutil.installed.version}"
    wrong = ["psutil-0.1-py3-none-any.whl", f"{prefix}-cp36-abi3-win_amd64.whl", "notes.whl"]
    right = [f"{prefix}-py3-none-any.whl", f"{prefix}-cp36-abi3-linux_riscv64.whl"][:given]
    chosen = psutil.wheel_for(FOREIGN, map(Path, wrong + right))
    assert chosen == (Path(right[-1]) if right else None)
