"""Exporting in this process, and a stack of awkward texts whose services say what they got."""

import json
import random
import shlex
import sys

from runeya.controller.convert.exporters.export import Exporter, Request, Target
from runeya.controller.state.edits.variables import set_variables

from .importing import Repository

_PIECES = (
    *("${", "${HOME}", "${NOMAD_TASK_DIR}", "$${", "%{", "%%{", "%{ if }", "{{", "{{{", "}}", "{"),
    *("{{ .A }}", "%", "%h", "%%", "$", "$$", "$HOME", "$(id)", "`id`", "'", '"', "\\", "\\n"),
    *("\n", "\r", "\t", " ", ";", " ; ", "#", " # ", "=", "-", "~", "*", "&&", "EOT", "\nEOT\n"),
    *("é", "日本", "🔥", "\u2028", "\x85", "\x1b[31m", "\x01", "\x7f", "<", "a", "1"),
)
_REPORTER = """
import json, os, sys, time
with open(os.environ["REPORT"] + ".new", "w") as file:
    json.dump({"args": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd()}, file)
os.rename(file.name, os.environ["REPORT"])
time.sleep(600 if "STAY" in os.environ else 0)
"""


class Exportable(Repository):
    def services(self, *services):
        self.write(".runeya/services.json", json.dumps(services).encode())
        return self

    def secrets(self, environment="dev", **values):
        if not (self.root / ".runeya/environments.json").exists():
            self.write(".runeya/environments.json", [{"name": environment}])
        self.store.seed()
        set_variables(self.store, values, environment=environment, secret=True)

    def exporter(self, target, *names, **options):
        return Exporter(self.store, Request(Target(target), names, **options))

    def text(self, target, *names, **options):
        return "\n".join(self.exporter(target, *names, **options).files().values())

    def losses(self, target, *names):
        return {(x.service, x.field): x.why for x in self.exporter(target, *names).losses()}


def awkward_texts(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(_PIECES, k=chance.randint(1, 6))) for _ in range(count)]


class AwkwardStack:
    """One service gets its texts directly, and one also needs a shell for secrets and folder."""

    def __init__(self, root, seed, *, stay=False):
        self.repository = repository = Exportable(root)
        texts = [*_PIECES, *awkward_texts(seed, 40)]
        secrets = {f"S{n}": f"{text}-{n}-{text}" for n, text in enumerate(texts[::3])}
        secrets["Keys"] = "also a method's name\n"
        self.expected = {}
        services = []
        repository.write("report.py", _REPORTER)
        for number, (name, cwd, chosen) in enumerate(
            [
                ("plain é", "a b/100% é $x", [t for t in texts if "${" not in t and "%{" not in t]),
                ('odd "${x}" %i', "it's ${HOME} %{ \\", texts),
            ]
        ):
            (repository.root / cwd).mkdir(parents=True)
            report = repository.root / f"report-{number}.json"
            env = {f"V{n}": text for n, text in enumerate(chosen)} | {"REPORT": str(report)}
            env |= {"STAY": "1"} if stay else {}
            written = {key: _escaped(value) for key, value in env.items()}
            if number:
                written["MIXED"] = "%$ {{S1}}$'{{S2}}"
                env |= secrets | {"MIXED": f"%$ {secrets['S1']}$'{secrets['S2']}"}
            args = [*chosen, ""]
            words = [sys.executable, "-S", str(repository.root / "report.py"), *args]
            services.append(
                {"name": name, "description": "x\n%i ${y} \\", "cwd": cwd, "env": written}
                | {"command": _escaped(shlex.join(words)), "envAllow": ["*"] * number}
                | {"readyAfterMs": 0}
            )
            self.expected[report] = {"args": args, "env": env, "cwd": str(repository.root / cwd)}
        repository.services(*services).secrets(**secrets)

    def assert_arrived(self):
        for report, expected in self.expected.items():
            got = json.loads(report.read_text())
            got["env"] = {key: got["env"].get(key) for key in expected["env"]}
            assert got == expected


def _escaped(text):
    """As one writes a literal {{ in a state file."""
    return text.replace("{{", "\\{{")
