"""A package's script that runs commands side by side, with concurrently or npm-run-all."""

import os
import re
import shlex
from pathlib import Path

from ..installs import uses_plug_and_play
from ..proposal import Proposal
from ..shell import plain_words
from ..source import Source
from ..tables import Section

_TOOLS = ("concurrently", "conc", "run-p", "npm-run-all")
_OPERATOR = re.compile(r"[;&|<>()]+")
_SWITCHES = re.compile(
    r"-[krgil]+|--(?:kill-others(?:-on-fail)?|raw|group|no-color|timings|pad-prefix|handle-input"
    r"|parallel|race|print-(?:label|name)|continue-on-error|silent)"
)
_WITH_A_VALUE = re.compile(
    r"-[ncplts]|--(?:names|name-separator|prefix(?:-colors|-length)?|timestamp-format|success|hide"
    r"|restart-(?:tries|after)|kill-signal|default-input-target)"
)
_SHORTCUT = re.compile(r"^(npm|yarn|pnpm|bun):(?=\S)")
_RUNS_SCRIPT = re.compile(r"((?:npm|yarn|pnpm|bun)(?: run)?) ([\w:.*(!|)-]+)((?: [^&|;]*)?)")
_WRAPPER = re.compile(r"(?:\w+=\S* |cross-env |(?:dotenvx?|env-cmd) .*?-- )*")


def split_script(file: Source, scripts: Section, script: str, manager: str) -> list[Proposal]:
    """Return a service for each command, or none if only the whole script keeps its meaning."""
    text, place = scripts.text(script).strip(), scripts.place_of(script)
    before, joined, last = _last_step(text)
    words = plain_words(last)
    tool = next((index for index, word in enumerate(words) if word in _TOOLS), None)
    # What one step sets for the next, or npm for the script, would not reach a separate service.
    if tool is None or re.search(r"`|\$\(|\\\$|\$\{?npm_", text) or scripts.text(f"post{script}"):
        return []
    if re.search(r"(?:^|[;&] *)(?:cd|export|source|\.|set|\w+=\S*) ", joined and f"{before} "):
        return []
    wrapper = "".join(f"{word} " for word in words[:tool] if word != "npx")
    is_plain = re.fullmatch(r"[\w=./:,@ -]*", wrapper) and len(wrapper.split()) <= tool
    if not (is_plain and _WRAPPER.fullmatch(wrapper)) or any(map(_OPERATOR.fullmatch, words)):
        return []
    options, commands = _arguments(words[tool], words[tool + 1 :], manager)
    names = options.get("--names", options.get("-n", ""))
    names = names.split(options.get("--name-separator") or ("," if "," in names else "|"))
    names += [""] * len(commands)
    parts = [
        part for pair in zip(names, commands, strict=False) for part in _expand(*pair, scripts)
    ]
    steps = [f"{manager} run pre{script}"] * bool(scripts.text(f"pre{script}"))
    steps += [before.strip()] * bool(joined)
    proposals = [Proposal(f"pre{script}", place, " && ".join(steps), file.folder)] * bool(steps)
    for task in proposals:
        task.fields["kind"] = "task"
    needs = [task.name for task in proposals]
    for name, command in parts:
        if wrapper:
            is_simple = not re.search(r"[;&|<>()$=]", command)
            command = wrapper + (command if is_simple else f"sh -c {shlex.quote(command)}")
        taken = [proposal.name for proposal in proposals]
        name = f"{name}-{len(taken) + 1}" if name in taken else name
        proposals.append(Proposal(name, place, command, file.folder, needs={n: {} for n in needs}))
    for proposal in proposals:
        if re.fullmatch(r"(?:npm|yarn|pnpm|bun) [\w:./ -]+", proposal.command):
            proposal.shell = False
        elif manager == "yarn" and uses_plug_and_play(file, file.folder):
            return []
        else:
            proposal.prelude.append(_with_local_programs(file))
    return proposals if len(parts) > 1 else []


def _last_step(text: str) -> tuple[str, str, str]:
    """Partition the script at its last && outside quotes."""
    ends = [
        m.start() for m in re.finditer(r""""(?:\\.|[^"\\])*+"|'[^']*+'|&&""", text) if m[0] == "&&"
    ]
    return (text[: ends[-1]], "&&", text[ends[-1] + 2 :]) if ends else ("", "", text)


def _arguments(tool: str, words: list[str], manager: str) -> tuple[dict[str, str], list[str]]:
    """Return the options and the commands, of which there are none after an unknown option."""
    options: dict[str, str] = {}
    commands: list[str] = []
    rest, takes_scripts = iter(words), not tool.startswith("conc")
    if tool == "npm-run-all" and next(rest, "") not in ("-p", "--parallel"):
        return {}, []
    for word in rest:
        flag, sign, value = word.partition("=")
        if not word.startswith("-"):
            commands.append(f"{manager} run {word}" if takes_scripts else word)
        elif not takes_scripts and _WITH_A_VALUE.fullmatch(flag):
            options[flag] = value if sign else next(rest, "")
        elif not _SWITCHES.fullmatch(word):
            return {}, []
    if takes_scripts:  # there, one star stops at a colon
        commands = [re.sub(r"( [\w-]+:\*)$", r"\1(!:.*:)", each) for each in commands]
    return options, commands


def _expand(name: str, command: str, scripts: Section) -> list[tuple[str, str]]:
    """Name a command, with `npm:x` spelled out and a wildcard replaced by its scripts."""
    command, name = _SHORTCUT.sub(r"\1 run ", command.strip()), name.strip()
    run = re.match(r"((?:npm|yarn|pnpm|bun) run) (\S*\*\S*)(.*)", command)
    if not run:
        return [(name or _name_of(command), command)]
    omitted = re.search(r"\(!([^)]+)\)", run[2])
    start, _, end = (run[2].replace(omitted[0], "") if omitted else run[2]).partition("*")
    pattern = re.compile(f"{re.escape(start)}(.+){re.escape(end.lstrip('*'))}")
    try:
        kept = [s for s in scripts if not (omitted and re.search(omitted[1], s))]
    except re.error:
        return []
    return [
        (name + found[1].replace(":", "-"), f"{run[1]} {shlex.quote(found[0])}{run[3]}")
        for found in filter(None, map(pattern.fullmatch, kept))
    ]


def _name_of(command: str) -> str:
    """Name a command after its folder, its script or its program, none of which is a secret."""
    if folder := re.search(r"(?:^cd|--prefix|--cwd|--filter|--workspace)[ =]([\w@./-]+)", command):
        return Path(folder[1]).name or "app"
    last = re.sub(r"^(?:\w+=\S* |cross-env |npx )*", "", command.rpartition("&&")[2].strip())
    if run := _RUNS_SCRIPT.fullmatch(last):
        return re.sub(r"^(?:dev|start|watch):|:(?:dev|watch)$", "", run[2]).replace(":", "-")
    return Path(next(iter(last.split()), "app")).stem or "app"


def _with_local_programs(file: Source) -> str:
    """Put the package's programs on the PATH, as npm does for a script."""
    folders = ["$PWD"]
    if file.folder != file.root and file.folder.is_relative_to(file.root):
        folders.append(f"$PWD/{os.path.relpath(file.root, file.folder)}")
    local = ":".join(f"{folder}/node_modules/.bin" for folder in folders)
    return f'export PATH="{local}:$PATH"'
