"""The rules of docs/internals/architecture.md that a reviewer would miss."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]
PARTS = ("cli", "controller", "agent", "parsers", "core")


def package_of(path):
    return ".".join(["runeya", *path.parent.relative_to(ROOT).parts])


def imports_of(path):
    """Also those inside functions, since we import late."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package_of(path))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_no_module_imports_itself_through_others():
    """`make lint` holds the layers. This holds the modules inside each."""
    packages = (f"runeya.{part}" for part in PARTS)
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "runeya.controller.app" in TopologicalSorter(imports).static_order()


def test_the_keeper_imports_only_itself_and_the_standard_library():
    paths = set((ROOT / "agent/keeper").glob("*.py")) - {ROOT / "agent/keeper/client.py"}
    names = {name for path in paths for name in imports_of(path)}
    foreign = {name for name in names if name.split(".")[0] not in sys.stdlib_module_names}
    assert foreign and all(name.startswith("runeya.agent.keeper.") for name in foreign)
    assert not any(".client" in name for name in foreign)


def test_the_agent_starts_without_the_heavy_libraries():
    code = "import sys, runeya.agent.__main__; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "aiohttp" in loaded and not {"pydantic", "py_mini_racer", "cryptography"} & set(loaded)


def test_pyproject_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {package_of(path) for part in PARTS for path in (ROOT / part).rglob("*.py")}
    assert found <= set(listed)
