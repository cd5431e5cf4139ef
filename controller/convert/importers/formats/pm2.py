"""pm2's ecosystem files, in JSON, YAML or JavaScript."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from .....core.errors import InvalidState
from .....parsers.sandbox.config_script import ScriptFault, evaluate_script
from ....state.models.process_fields import EnvDialect
from ..finishing import safe_name
from ..listeners import declare_port
from ..proposal import Proposal, Reading
from ..shell import as_one_word, for_shell, join_words, needs_bash
from ..source import Source
from ..tables import Section, Table, as_tables, read_json, spelled
from ..variables import STAND_IN, fill_in, keys_in, stand_in
from ..yaml_reader import Plain, read_yaml
from . import env_file

# What an ecosystem.config.js exports, with each `process.env.KEY` still a variable.
#
# The script runs twice in the sandbox: with no variables, which shows the defaults, and with a
# tracer for a value of each, which shows where they go. It never sees the real environment.

_TRACER = re.compile("\ue000(\\w+)\ue001")
_ABSENT = object()


def run_script(source: Source, code: str, reading: Reading) -> tuple[Any, list[Source], bool]:
    """Evaluate the script. Also return the env files that it loads, and whether the shell wins."""
    try:
        result = evaluate_script(code, source.path)
    except ScriptFault as fault:
        raise InvalidState(f"{source.place(fault.line)}: {fault.message}", fault.fix) from None
    followed: set[str] = set()
    plain, traced = (as_tables(value, source, {}) for value in (result.plain, result.traced))
    content = _combine(traced if plain is None else plain, traced, followed)
    if lost := [key for key in result.variables if key not in followed]:
        message = (
            f"what the script computes from {', '.join(lost)} is stored as if they were unset."
        )
        reading.warn(source.label, message)
    # dotenv keeps a variable that is set, so the first file wins unless it is told to override.
    names = result.env_files if result.overrides else result.env_files[::-1]
    files = [
        file for name in names for file in env_file.beside(source, reading, name, EnvDialect.NODE)
    ]
    return content, files, not result.overrides


def _combine(plain: Any, traced: Any, followed: set[str]) -> Any:
    if isinstance(plain, Table) and isinstance(traced, Table):
        table = Table(plain.place)
        for key in {**plain, **traced}:
            value = _combine(plain.get(key, _ABSENT), traced.get(key), followed)
            if value is not _ABSENT:
                table.put(key, value, plain.place)
        return table
    if isinstance(plain, list) and isinstance(traced, list) and len(plain) == len(traced):
        return [_combine(*pair, followed) for pair in zip(plain, traced, strict=True)]
    if not isinstance(traced, str) or isinstance(plain, dict | list) or not _TRACER.search(traced):
        return plain
    pieces = _TRACER.split(traced)
    texts, keys = pieces[::2], pieces[1::2]
    has_default = plain is not _ABSENT and plain is not None and plain != traced
    defaults = _between(texts, spelled(plain)) if has_default else [""] * len(keys)
    if defaults is None:
        return plain
    followed.update(keys)
    variables = (
        stand_in(key) if default in ("", "undefined") else stand_in(key, ":-", default)
        for key, default in zip(keys, defaults, strict=True)
    )
    return "".join(text + variable for text, variable in zip(texts, [*variables, ""], strict=True))


def _between(texts: list[str], whole: str) -> list[str] | None:
    """What stands between the `texts` in `whole`, if it has them all in this order."""
    first, *middle, last = texts
    if not whole.startswith(first) or not whole[len(first) :].endswith(last):
        return None
    rest, gaps = whole[len(first) : len(whole) - len(last)], []
    for text in middle:
        if text not in rest:
            return None
        gap, _, rest = rest.partition(text) if text else ("", "", rest)
        gaps.append(gap)
    return [*gaps, rest]


_INTERPRETERS = {
    **dict.fromkeys((".js", ".cjs", ".mjs"), "node"),
    **dict.fromkeys((".ts", ".tsx"), "bun"),
    ".sh": "bash",
    ".py": "python3",
    ".rb": "ruby",
    ".php": "php",
    ".pl": "perl",
    ".coffee": "coffee",
}
_ARGUMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_UNITS_MS = {"": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
_REASONS = {
    "(out|err|error|log|pid)(_.*)?|output|(merge|combine|disable)_logs|time": (
        "Read the output with: runeya logs"
    ),
    "user|uid|gid": "Services run as you.",
    "shutdown_with_message": "It is stopped by a signal.",
    "max_memory_restart|deploy|watch_(delay|options)": "",
}
_READY = "the app is ready"
# Stands in for pm2's end of `process.send("ready")`. pm2 too stops waiting after a time.
_READY_HOOK = (
    "data:text/javascript,if(!process.send){{const say=()=>console.log(`{line}`),"
    "wait=setTimeout(say,{timeout}).unref();"
    "process.send=m=>(m==`ready`&&(clearTimeout(wait),say()),true)}}"
)


def read(source: Source) -> Reading:
    reading, files, shell_wins = Reading(source), [], True
    if source.path.suffix.lower() in (".yml", ".yaml"):
        content = read_yaml(source)
    elif source.path.suffix.lower() in (".js", ".cjs", ".mjs"):
        content, files, shell_wins = run_script(source, source.text, reading)
    else:
        content = _json(source, reading)

    def filled(text: str, place: str) -> str:
        for key in keys_in(text):
            reading.warn(place, f"a field that can't follow {key} has its default.")
        return fill_in(text, {})

    apps = content
    if isinstance(content, dict) and ("apps" in content or "pm2" in content):
        top = Section(content, "the file", source.label)
        apps = top.raw(top.spelling("apps", "pm2"))
        top.list_unread(reading, _REASONS)
    for number, table in enumerate(apps if isinstance(apps, list) else [apps] if apps else [], 1):
        place = getattr(table, "place", source.label)
        app = Section(table, f"app number {number}", place, filled)
        reading.services.append(proposal := _proposal(app, reading))
        proposal.env_files, proposal.dialect, proposal.shell_wins = (
            files,
            EnvDialect.NODE,
            shell_wins,
        )
        _read_cron(app, proposal, reading)
        app.list_unread(reading, _REASONS)
    return reading


def _json(source: Source, reading: Reading) -> Any:
    try:
        return read_json(source)
    except InvalidState as error:
        if "limit" in error.message or "NaN" in error.message:
            raise
        try:  # pm2 takes any JavaScript expression there
            return run_script(source, f"module.exports = ({source.text}\n)", reading)[0]
        except InvalidState:
            raise error from None


def _proposal(app: Section, reading: Reading) -> Proposal:
    script = app.text(app.spelling("script", "exec", "cmd", "command")).strip()
    if not script:
        raise app.error("script", "is missing", "Give the file or the command to run.")
    name = app.filled("name") or _name_of(script)
    app.title = f"'{name}'"
    proposal = Proposal(name, app.place, "", reading.source.folder, shell=False)
    if STAND_IN.search(folder := app.text("cwd")):
        proposal.prelude.append(f"cd {for_shell(join_words([as_one_word(folder)]))} || exit")
    else:
        proposal.cwd = Path(os.path.normpath(proposal.cwd / folder))
    interpreter = _read_command(app, script, proposal, reading)
    for key in [key for key in app if key == "env" or key.startswith("env_")]:
        if key == "env" or isinstance(app.table[key], Table):
            table = app.section(key, f"{key} of {app.title}").table
            variables = {name: _variable(each) for name, each in table.items() if each is not None}
            if key == "env":
                proposal.env = variables
            else:
                proposal.environments[key.removeprefix("env_")] = variables
    if port := app.text("port"):
        proposal.env["PORT"] = port
    restarts = app.flag("autorestart", True)
    limit, delay = app.number("max_restarts", 16), app.number("restart_delay", 0)
    stops_at_zero = (
        app.texts("stop_exit_codes") == ["0"] if "stop_exit_codes" in app.table else False
    )
    if "stop_exit_codes" in app.table and not stops_at_zero:
        reading.warn(app.place, f"stop_exit_codes of {app.title} is not carried over.")
    strategy = "none" if not restarts else "on-failure" if stops_at_zero else "always"
    proposal.fields.update(
        autostart=app.flag("autostart", True),
        groups=[name for name in app.texts("namespace") if name not in ("", "default")],
        watch=(watch := _watch(app, proposal.cwd)),
        watchIgnored=bool(watch) or None,
        readyAfterMs=_uptime_ms(app),
        restartStrategy=strategy,
        restartBackoffMs=app.number("exp_backoff_restart_delay", 0) or delay or None,
        startRetries=max(limit - 1, 0) if restarts else None,  # pm2 counts the first start too
        stopSignal="SIGINT",
        stopScope="group" if app.flag("treekill", True) else "leader",
        stopTimeoutMs=app.number("kill_timeout", 1600),
    )
    _read_instances(app, proposal, interpreter, reading)
    _read_port(proposal, reading.source)
    app.skip("vizion", "pmx", "automation", "source_map_support", "windowsHide")
    return proposal


def _read_port(proposal: Proposal, source: Source) -> None:
    """Declare the port, unless it turns on the environment or on the shell."""
    port = proposal.env.get("PORT", "")
    others = {each.get("PORT", port) for each in proposal.environments.values()} - {port}
    if others or STAND_IN.search(port) or {"ports", "replicas"} & {*proposal.fields}:
        return
    if declare_port(proposal, source, int(port) if re.fullmatch("[0-9]{1,5}", port) else None):
        del proposal.env["PORT"]


def _read_cron(app: Section, proposal: Proposal, reading: Reading) -> None:
    """Schedule an app that ends by itself. For any other, schedule a task that restarts it."""
    if (cron := app.filled(app.spelling("cron_restart", "cron"))) in ("", "0"):
        return
    if proposal.fields["restartStrategy"] != "always":
        proposal.fields.update(kind="task", schedule=cron, healthCheck=None, ports=None, url=None)
        return
    command = join_words(["runeya", "restart", safe_name(proposal.name)])
    timer = Proposal(f"{proposal.name}-cron", app.place, command, reading.source.root, shell=False)
    timer.fields.update(kind="task", schedule=cron)
    reading.services.append(timer)


def _name_of(script: str) -> str:
    """Of a whole command, only the program: the rest may hold a secret."""
    words = (word for word in fill_in(script, {}).split() if "=" not in word)
    return Path(next(words, "app")).stem


def _read_command(app: Section, script: str, proposal: Proposal, reading: Reading) -> str:
    """Returns the interpreter."""
    interpreter = app.text(app.spelling("interpreter", "exec_interpreter"))
    options = _arguments(app, app.spelling("node_args", "interpreter_args", "interpreterArgs"))
    arguments = _arguments(app, "args")
    if script.startswith(f"{reading.source.root}/"):
        script = os.path.relpath(script, proposal.cwd)
    is_file = os.path.isfile(proposal.cwd / fill_in(script, {}))
    if " " in script and not is_file:
        if arguments:
            reading.warn(app.place, f"pm2 ignores args of {app.title}, whose script has a space.")
        proposal.command = f"exec bash -c {shlex.quote(script)}" if needs_bash(script) else script
        proposal.shell = True
        return "bash"
    if interpreter.startswith("node@"):
        reading.warn(app.place, f"{app.title} runs with the node on PATH, not {interpreter}.")
        interpreter = "node"
    interpreter = interpreter or _INTERPRETERS.get(Path(fill_in(script, {})).suffix, "")
    if not interpreter and (options or (is_file and _is_bare_script(proposal.cwd / script))):
        interpreter = "node"
    if interpreter == "node" and app.flag("wait_ready"):
        timeout = app.number("listen_timeout", 3000)
        options = [*options, "--import", _READY_HOOK.format(line=_READY, timeout=timeout)]
        proposal.fields["healthCheck"] = {"type": "log", "pattern": _READY}
    is_on_path = not is_file and re.fullmatch(r"[\w-]+", script)
    if interpreter in ("", "none") or (is_on_path and interpreter == "node" and not options):
        words = [f"./{script}" if is_file and "/" not in script else script]
    elif is_on_path:
        before, after = (
            [as_one_word(w) for w in ws] for ws in ([interpreter, *options], arguments)
        )
        proposal.command = f'exec {join_words(before)} "$(command -v {script})" {join_words(after)}'
        proposal.shell = True
        return interpreter
    else:
        words = [interpreter, *options, script]
    proposal.command = join_words([as_one_word(word) for word in (*words, *arguments)])
    return interpreter


def _is_bare_script(path: Path) -> bool:
    """A file that the system can't run by itself."""
    return "\0" not in str(path) and not os.access(path, os.X_OK)


def _arguments(app: Section, key: str) -> list[str]:
    if isinstance(app.raw(key), list):
        return app.texts(key)
    words = _ARGUMENT.findall(app.text(key))
    return [re.sub(r""""([^"]*)"|'([^']*)'""", lambda m: m[1] or m[2] or "", w) for w in words]


def _variable(value: Any) -> str:
    """As JavaScript spells it, after pm2's YAML 1.2 parser has given it a type."""
    if isinstance(value, dict | list):
        written = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        return re.sub(r"\\u0000([0-9a-f]+)\\u0000", "\0\\1\0", written)  # keep the stand-ins
    if isinstance(value, str) and not isinstance(value, Plain):
        return value
    text = spelled(value)
    if text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    if re.fullmatch(r"0x[0-9a-fA-F]{1,13}|0o[0-7]{1,17}|0b[01]{1,52}", text):
        return str(int(text, 0))
    if re.fullmatch(r"[-+]?[0-9]{1,15}(?:\.[0-9]{0,15})?(?:[eE][-+]?[0-9])?", text):
        return repr(float(text)).removesuffix(".0")
    return str(text)


def _uptime_ms(app: Section) -> int:
    found = re.fullmatch("([0-9]{1,9})([smh]?)", app.filled("min_uptime") or "1000")
    if not found:
        raise app.error("min_uptime", "is no duration", "Write milliseconds, or a time such as 5s.")
    return min(int(found[1]) * _UNITS_MS[found[2]], 10_000)  # `up` waits this long


def _watch(app: Section, cwd: Path) -> list[str]:
    ignored = [fill_in(path, {}) for path in app.texts("ignore_watch")]
    paths = ["."] if app.raw("watch") == [] else [fill_in(p, {}) for p in app.texts("watch")]
    if [path.lower() for path in paths] in ([], ["false"], [""]):
        return []

    def glob(path: str) -> str:
        path = os.path.relpath(cwd / path, cwd)
        if path.lower() in ("true", "."):
            return "**"
        if "*" in path or os.path.isfile(cwd / path) or Path(path).suffix:
            return path if "/" in path else f"./{path}"  # pm2 matches from the folder's top
        return f"{path}/**"

    excluded = [f"!{glob(path)}" for path in ignored] or ["!.*", "!node_modules"]
    return [*map(glob, paths), *excluded]


def _read_instances(app: Section, proposal: Proposal, interpreter: str, reading: Reading) -> None:
    count = 0 if app.filled("instances") == "max" else app.number("instances", 1)
    mode, key = app.filled("exec_mode"), app.filled("instance_var") or "NODE_APP_INSTANCE"
    stepped = app.filled("increment_var")
    if count < 0:
        count = max((os.cpu_count() or 1) + count, 1)
        reading.warn(app.place_of("instances"), f"{app.title} is stored with this machine's count.")
    if count == 1:
        if interpreter == "node" or "instance_var" in app.table:
            proposal.env.setdefault(key, "0")
        return
    proposal.fields["replicas"] = count or "max"
    proposal.count_replicas_in(key)
    is_cluster = mode.startswith("cluster") or (not mode and interpreter in ("node", "bun"))
    port = fill_in(proposal.env.get("PORT", ""), {})
    if (is_cluster or stepped == "PORT") and re.fullmatch("[0-9]{1,5}", port):
        del proposal.env["PORT"]
        proposal.fields["ports"] = [int(port)]
        proposal.fields.setdefault("healthCheck", {"type": "none"})
    if is_cluster or stepped == "PORT":
        for overlay in proposal.environments.values():
            if re.fullmatch("[0-9]{1,5}", overlay.get("PORT", "")):
                overlay["FIRST_PORT"] = overlay.pop("PORT")
        if any("FIRST_PORT" in overlay for overlay in proposal.environments.values()):
            offset = "$((FIRST_PORT + ${RUNEYA_REPLICA:-1} - 1))"
            proposal.prelude.append(f'test -z "$FIRST_PORT" || export PORT={offset}')
    if stepped.isidentifier() and re.fullmatch("[0-9]{1,9}", proposal.env.get(stepped, "")):
        proposal.count_replicas_in(stepped, int(proposal.env.pop(stepped)))
    if is_cluster and stepped != "PORT":
        result = (
            f"they get PORT {port} and up"
            if "ports" in proposal.fields
            else "if it listens on one, give it ports or one replica"
        )
        message = f"the replicas of {app.title} can't share a port as in cluster mode: {result}."
        reading.warn(app.place_of("instances"), message)
