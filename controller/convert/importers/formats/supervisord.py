"""supervisord.conf, and the files that it includes."""

import glob
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from .....core.errors import InvalidState
from ....state.models.service import MOST_SERVICES
from ..listeners import declare_port
from ..proposal import Proposal, Reading
from ..shell import Quotes, as_one_word, for_shell, join_words
from ..source import Source
from ..tables import Section, Table
from ..variables import STAND_IN, keys_in, stand_in

_COMMENT = re.compile(r"(?:^|\s)[;#].*")
_HEADER = re.compile(r"\[(.+)\]")
_OPTION = re.compile(r"([^=:]+)[=:](.*)")


def read_ini(source: Source) -> dict[str, Table]:
    """A section or a key that comes again is merged with the first, and the later value counts."""
    sections: dict[str, Table] = {}
    table, key, indent = None, None, 0
    for number, line in enumerate(source.text.split("\n"), 1):
        text, place = _COMMENT.sub("", line).strip(), source.place(number)
        if not text:
            continue
        depth = len(line) - len(line.lstrip())
        if table is not None and key and depth > indent:
            table[key] += f"\n{text}"
            continue
        indent = depth
        if header := _HEADER.match(text):
            table, key = sections.setdefault(header[1].strip(), Table(place)), None
        elif table is not None and (option := _OPTION.fullmatch(text)):
            key = option[1].strip().lower()
            table.put(key, option[2].strip(), place)
        else:
            wanted = "a [section]" if table is None else "a [section] or key=value"
            raise InvalidState(
                f"{place}: this is not {wanted}.",
                "A comment starts with ;, and a value's further lines are indented.",
            )
    defaults = sections.pop("DEFAULT", None)
    for title, own in sections.items():
        if defaults:
            sections[title] = defaults.overlaid(own)
            sections[title].place = own.place
    return sections


_EXPRESSION = re.compile(r"%(?:%|\((\w+)\)([-+ #0]*[0-9]{0,2}[sdi]))?")
_PAIR = re.compile(r"""\s*([^\s=,'"]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,'"\n]*))\s*(?:,|$|\n)""")
_RESTART = {
    **dict.fromkeys(("true", "yes", "on", "1"), "always"),
    **dict.fromkeys(("false", "no", "off", "0"), "none"),
    "unexpected": "on-failure",
}
_OWN_SECTIONS = ("supervisord", "supervisorctl", "unix_http_server", "inet_http_server", "include")
_REASONS = {
    "std(out|err)_.*|redirect_stderr": "Read the output with: runeya logs",
    "user": "Services run as you.",
    "depends_on": "supervisord ignores it too. Here it is spelled dependsOn.",
}

Names = Mapping[str, str | int]


def read(source: Source) -> Reading:
    reading = Reading(source)
    sections = _with_includes(source, reading)
    shared: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for title, (table, file) in sections.items():
        section, (kind, _, name) = Section(table, f"[{title}]", table.place), title.partition(":")
        if title == "supervisord":
            shared = _environment(section, {"here": str(file.folder)})
            section.skip("nodaemon", "logfile", "logfile_maxbytes", "logfile_backups", "loglevel")
            section.skip("pidfile", "childlogdir", "silent", "identifier", "nocleanup")
            section.list_unread(reading, _REASONS)
        elif kind == "group":
            for program in section.text("programs").split(","):
                groups.setdefault(program.strip(), []).append(name.strip())
        elif kind not in (*_OWN_SECTIONS, "program", "rpcinterface", "ctlplugin"):
            reading.warn(table.place, f"[{title}] is not carried over: only programs are.")
    ranks: dict[int, list[Proposal]] = {}
    for title, (table, file) in sections.items():
        if title.startswith("program:"):
            name, program = (
                title.partition(":")[2].strip(),
                Section(table, f"[{title}]", table.place),
            )
            names = {"here": str(file.folder), "program_name": name}
            names |= {"group_name": groups.get(name, [name])[0]}
            names |= {f"ENV_{key}": value for key, value in shared.items()}
            program.fill_in = lambda text, place: _constant(text, place, reading)
            copies = _copies(program, names, shared, groups.get(name, []), reading)
            reading.services += copies
            if program.flag("autostart", True):
                ranks.setdefault(program.number("priority", 999), []).extend(copies)
            program.skip("priority", "process_name", "killasgroup")
            program.list_unread(reading, _REASONS)
    ordered = [ranks[priority] for priority in sorted(ranks)]
    for earlier, later in pairwise(ordered):
        for proposal in later:  # supervisord spawns them in this order, and waits for nothing
            proposal.needs = {other.name: {"condition": "order"} for other in earlier}
    return reading


def _with_includes(source: Source, reading: Reading) -> dict[str, tuple[Table, Source]]:
    sections = {title: (table, source) for title, table in read_ini(source).items()}
    if "include" not in sections:
        return sections
    include = Section(sections["include"][0], "[include]", source.label)
    for pattern in include.text("files").split():
        pattern = pattern.replace("%(here)s", ".")
        paths = [source.folder / p for p in sorted(glob.glob(pattern, root_dir=source.folder))]
        # What a deployed copy includes from /etc is not this repository's to describe.
        inside = [p for p in paths if not Path(pattern).is_absolute() or source.root in p.parents]
        if not inside:
            message = f"{pattern} matches no file in the repository. Import such files by name."
            reading.warn(include.place_of("files"), message)
        for file in filter(None, map(source.beside, inside)):
            for title, table in read_ini(file).items():
                old = sections.get(title)
                sections[title] = (old[0].overlaid(table) if old else table, file)
    return sections


def _copies(
    program: Section, names: Names, shared: dict[str, str], groups: list[str], reading: Reading
) -> list[Proposal]:
    """Copies that `process_num` makes different from each other become services of their own."""
    count, first = program.number("numprocs", 1), program.number("numprocs_start", 0)
    count, name = min(max(count, 1), MOST_SERVICES + 1), str(names["program_name"])
    texts = (program.text(key) for key in ("command", "environment", "directory"))
    differ = count > 1 and any("%(process_num)" in text for text in texts)
    copies = []
    for number in range(first, first + (count if differ else 1)):
        own = {**names, "process_num": number, "numprocs": count}
        proposal = _proposal(program, own, shared, reading)
        proposal.fields.update(groups=[*groups, name] if differ else groups)
        if not differ:
            proposal.fields["replicas"] = count
        elif "%(process_num)" in program.text("process_name"):
            proposal = replace(proposal, name=_expand(program, "process_name", own))
        else:
            proposal = replace(proposal, name=f"{name}_{number}")
        copies.append(proposal)
    return copies


def _proposal(program: Section, names: Names, shared: dict[str, str], reading: Reading) -> Proposal:
    env = _environment(program, names)
    # The command sees the program's own variables, and reads them as it starts.
    names = {k: v for k, v in names.items() if not k.startswith("ENV_")}
    words = _words(program, _expand(program, "command", names))
    proposal = Proposal(
        str(names["program_name"]), program.place, join_words(words), reading.source.folder
    )
    proposal.shell, proposal.env = False, shared | env
    folder = re.sub("^~(?=/|$)", lambda _: stand_in("HOME"), _expand(program, "directory", names))
    if STAND_IN.search(folder):
        proposal.prelude.append(f"cd {for_shell(join_words([as_one_word(folder)]))} || exit")
    else:
        proposal.cwd /= folder
    needed = {key for text in (*words, folder) for key in keys_in(text)} - {*proposal.env, "HOME"}
    if needed:
        reading.warn(program.place, f"{program.title} needs {', '.join(sorted(needed))} to be set.")
    if any("%(host_node_name)" in text for text in program.table.values()):
        reading.warn(program.place, f"host_node_name in {program.title} is stored as localhost.")
    strategy = program.choice("autorestart", _RESTART, "on-failure")
    settling, retries = program.number("startsecs", 1), program.number("startretries", 3)
    if program.filled("exitcodes") not in ("", "0"):
        message = f"exitcodes of {program.title} is not carried over: only 0 is a success."
        reading.warn(program.place_of("exitcodes"), message)
    is_job = settling == 0 and strategy == "none"
    proposal.fields.update(
        kind="task" if is_job else None,
        autostart=program.flag("autostart", True),
        readyAfterMs=None if is_job else settling * 1000,
        restartStrategy=strategy,
        startRetries=None if is_job else retries,
        stopSignal="SIG" + (program.filled("stopsignal") or "TERM").upper().removeprefix("SIG"),
        stopScope="group" if program.flag("stopasgroup") else "leader",
        stopTimeoutMs=program.number("stopwaitsecs", 10) * 1000,
    )
    if (signal := program.filled("stopsignal")).isdecimal():
        proposal.fields["stopSignal"] = signal
    if not is_job and program.number("numprocs", 1) == 1:
        declare_port(proposal, reading.source)
    return proposal


def _words(program: Section, command: str) -> list[str]:
    """supervisord fills variables in and then splits, so one outside quotes may be many words."""
    quotes, pieces, position = Quotes(), [], 0
    for match in STAND_IN.finditer(command):
        quotes.read(before := command[position : match.start()])
        pieces += [before, as_one_word(match[0]) if quotes.current else match[0]]
        position = match.end()
    try:
        words = shlex.split("".join(pieces) + command[position:])
    except ValueError:
        fix = "Close it. A ; or a # after a space starts a comment, even inside quotes."
        raise program.error("command", "has a quote that is never closed", fix) from None
    if not words:
        raise program.error("command", "is missing", "Give the command to run.")
    return words


def _environment(section: Section, names: Names) -> dict[str, str]:
    text, pairs, position = section.text("environment").strip(), {}, 0
    while position < len(text):
        if not (pair := _PAIR.match(text, position)):
            raise section.error("environment", "is not a list of pairs", 'Write A="1",B="2".')
        value = pair[2] or pair[3] or (pair[4] or "").strip()
        pairs[pair[1]] = _expand(section, "environment", names, value, required=True)
        position = pair.end()
    return pairs


def _expand(
    section: Section, key: str, names: Names, text: str | None = None, *, required: bool = False
) -> str:
    def fill(match: re.Match[str]) -> str:
        name = match[1] or ""
        if match[0] == "%%":
            return "%"
        if name.startswith("ENV_") and name not in names:
            return stand_in(name.removeprefix("ENV_"), "?" if required else "")
        if name == "host_node_name":
            return "localhost"  # the importing machine's name has no place in a shared file
        try:
            return f"%{match[2]}" % names[name]
        except (KeyError, TypeError):
            fix = "Write %% for a percent sign, and %(ENV_KEY)s for a variable."
            raise section.error(key, "has a % that expands to nothing known", fix) from None

    return _EXPRESSION.sub(fill, section.text(key) if text is None else text)


def _constant(text: str, place: str, reading: Reading) -> str:
    if variable := re.search(r"%\(ENV_(\w+)\)", text):
        reading.warn(place, f"this field can't follow {variable[1]}, so it has its default.")
        return ""
    return text
