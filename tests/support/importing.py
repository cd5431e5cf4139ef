"""Importing in this process, which is much cheaper than the command."""

import json
import subprocess
import textwrap

import pytest

from runeya.controller.convert.importers.discovery import discover
from runeya.controller.convert.importers.merging import Import
from runeya.controller.convert.importers.recognition import format_of, read_source
from runeya.controller.convert.importers.source import Source
from runeya.controller.plan.plan import make_plan
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import RuneyaError
from runeya.core.paths import DataDir
from runeya.core.protocol.spec import fill_inherited


class Repository:
    def __init__(self, root):
        self.root = root.resolve()
        self.store = StateStore(DataDir(self.root / ".runeya"))
        self.warnings = ""

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = json.dumps(content, indent=2)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)

    def job(self, name=None, content=None, exported=(), force=False):
        if content is not None:
            self.write(name, content)
        if name is None:
            readings = discover(self.root, self.root)
        else:
            source = Source.read(self.root / name, self.root)
            readings = [read_source(source, format_of(source))]
        return Import(self.store, readings, exported, force=force)

    def preview(self, *args, **options):
        """The services by name."""
        return self._services(self.job(*args, **options).rehearse())

    def take(self, *args, **options):
        return self._services(self.job(*args, **options).carry_out())

    def refusal(self, *args):
        with pytest.raises(RuneyaError) as refused:
            self.take(*args)
        return str(refused.value)

    def stored(self):
        return {p.name: p.read_bytes() for p in self.store.data.path.rglob("*") if p.is_file()}

    def spec(self, label):
        plan = make_plan(self.store, self.store.load(), assign_ports=False)
        planned = next(p for p in plan.units.values() if p.unit.label == label)
        assert planned.problem is None
        return planned.spec

    def env(self, label, **shell):
        return {key: fill_inherited(v, shell) for key, v in self.spec(label).env.items()}

    def printed(self, label, **shell):
        """What the service's command prints, given the variables that it would get."""
        spec, shell = self.spec(label), {"PATH": "/usr/bin:/bin", **shell}
        env = shell | self.env(label, **shell)
        return subprocess.check_output(spec.argv, cwd=self.root, env=env, text=True)

    def _services(self, outcome):
        self.warnings = "\n".join(outcome.warnings)
        return {service["name"]: service for service in outcome.services}
