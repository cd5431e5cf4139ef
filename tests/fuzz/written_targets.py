"""The readers of what people write. What they return is never run."""

from runeya.cli.arguments.field_values import read_fields, read_ports
from runeya.controller.agents.ssh.target import Target, parse_agent_url
from runeya.controller.convert.importers.merging import Import
from runeya.controller.convert.importers.recognition import format_of, read_source
from runeya.controller.convert.importers.source import Source
from runeya.controller.plan.review import review
from runeya.controller.state.config.dotenv import evaluate, parse_dotenv
from runeya.controller.state.config.listings import Listings
from runeya.controller.state.config.references import expand
from runeya.controller.state.models.command_line import UnclosedQuote, shell_syntax, split_command
from runeya.controller.state.store.json_reader import key_lines, parse_json
from runeya.controller.state.store.json_writer import Layout, render_value
from runeya.controller.state.store.text_files import decode_text
from runeya.core.cron import Cron
from runeya.core.durations import parse_moment
from runeya.core.fswatch.globs import selections
from runeya.core.fswatch.patterns import Patterns

from . import seeds
from .targets import as_bytes, of_bytes, of_files, of_text, target

NOW = 1_700_000_000


def furnish(root, state=seeds.STATE):
    (root / ".runeya").mkdir(exist_ok=True)
    (root / ".env").write_text("FROM_FILE=1\n")
    for name, value in state.items():
        (root / ".runeya" / name).write_bytes(as_bytes(value))


@target(200)
def json_with_comments(files):
    def read(data):
        text = decode_text(data, "a.json")
        value = parse_json(text, "a.json").value
        key_lines(text)
        written = render_value(value, Layout.of(text, crlf=False)).encode(
            "utf-8", "backslashreplace"
        )
        assert parse_json(decode_text(written, "a.json"), "a.json").value == value

    text = '// one\n[{"a": 1.10, /* two */ "b": ["x\\n", null,],}, # three\r\n true]'
    return of_bytes([text, text.encode("utf-16"), text.encode("utf-8-sig"), seeds.PACKAGE], read)


@target(30)
def state_files(files):
    def read():
        review(files.store, {})
        Listings(files.store).services()

    agent = {"name": "far", "url": "https://127.0.0.1:1", "passphrase": files.seal("phrase")}
    personal = {"activeEnvironment": "dev", "assignedPorts": {}, "channels": [], "stackId": "a"}
    state = seeds.STATE | {"agents.json": [agent], "local.private.json": personal}
    furnish(files.root, state)
    return of_files(files.path, state, read)


@target(200)
def dotenv(files):
    def read(data):
        known = {}
        for assignment in parse_dotenv(decode_text(data, ".env"), ".env"):
            known[assignment.key] = evaluate(assignment, known)

    return of_bytes([seeds.DOTENV], read)


@target(150)
def references(files):
    texts = ["{{A}} \\{{B}} {{ port }}", "{{services.a/b.ports.sql}}:{{services.db.url}}"]
    return of_text(texts, lambda text: expand(text, lambda reference: reference.name))


@target(150, UnclosedQuote)
def commands(files):
    texts = ['A=1 run \'a b\' "c \\" $d" e\\ f # g', "a | b && c > d; `e` $(f) ~/*.py"]
    return of_text(texts, lambda text: (shell_syntax(text), split_command(text)))


@target(100, ValueError)
def cron(files):
    texts = ["*/5 22-2 1,15 jan-mar fri-sun", "30 0 0 L * *", "0 0 * * 5#2", "@daily"]
    return of_text(texts, lambda text: Cron(text).next_after(NOW))


@target(150)
def ignore_patterns(files):
    def read(text):
        patterns = Patterns(text.split("\n"))
        return [patterns.verdict(path, False) for path in ("a/b/c.log", "a" * 60, "a/" * 30 + "b")]

    return of_text(["# no\n*.log\n!/a/**/b?\nbuild/\n[a-c][!x][[:digit:]]\\ \n**/a*a*b"], read)


@target(100)
def watch_globs(files):
    def read(text):
        globs = text.replace("\0", "").split("\n")  # validation lets no NUL through
        for selection in selections(str(files.root), globs).values():
            selection.may_hold(f"{files.root}/src")
            selection.selects(f"{files.root}/src/{'a' * 40}.py")

    return of_text(["src/**/*.{py,js}\n!*.tmp\n../lib/[a-c]?\n./a*a*b"], read)


@target(150)
def times(files):
    texts = ["5m", "1h30m", "2024-01-02T03:04:05+01:00", "2024-01-02", "03:04", "1700000000000"]
    return of_text(texts, lambda text: parse_moment(text, NOW * 1000))


@target(100)
def field_arguments(files):
    return of_text(['env.A=1\nports=[1,"auto"]\nshell=true'], lambda t: read_fields(t.split("\n")))


@target(100)
def port_arguments(files):
    return of_text(["3000,auto,sql=5432"], lambda text: read_ports([text]))


@target(100)
def ssh_addresses(files):
    def read(text):
        return parse_agent_url(text) if text.startswith("ssh://") else Target.parse(text)

    return of_text(["me@box:22", "[::1]:22", Target("box", "me", 22).agent_url(9546)], read)


def _importer(kind, name, seed):
    def prepare(files):
        def read(data):
            (files.root / name).write_bytes(data)
            source = Source.read(files.root / name, files.root)
            format_of(source)
            Import(files.store, [read_source(source, kind)], ()).rehearse()

        return of_bytes([seed], read)

    prepare.__name__ = f"import_{kind.replace('-', '_')}"
    target(20)(prepare)


_importer("procfile", "Procfile", seeds.PROCFILE)
_importer("dotenv", ".env", seeds.DOTENV)
_importer("package-json", "package.json", seeds.PACKAGE)
_importer("pm2", "ecosystem.json", seeds.PM2)
_importer("process-compose", "process-compose.yaml", seeds.PROCESS_COMPOSE)
_importer("compose", "compose.yaml", seeds.COMPOSE)
_importer("supervisord", "supervisord.conf", seeds.SUPERVISORD)
