"""Conclusions about ports and connections, which take more than one line to reach."""

import re
from collections.abc import Iterator
from shlex import quote

from .answer import Fault
from .evidence import Evidence, Finding, Sibling

_NEARBY_LINES = 25
_PORT = re.compile(
    r"""(?:\bport\b['"]?[ :=(]{0,3}|(?:localhost|\d+\.\d+\.\d+\.\d+|::1?|\]|tcp |\*)"""
    r"""['"]?(?::|, ?|/))(\d{2,5})\b""",
    re.IGNORECASE,
)


def busy_port(evidence: Evidence, at: int | None) -> Finding:
    """`at` is the line that says so, and None if the agent found the port taken."""
    declared = evidence.unit.ports
    said = _ports_in(evidence.trouble.reason) if at is None else _ports_near(evidence, at)
    typed = (int(word) for word in evidence.argv[1:] if re.fullmatch(r"\d{4,5}", word))
    guessed = (port for port in (*declared, *typed) if evidence.holder(port))
    auto = 'set its "ports" to ["auto"] and have it listen on $PORT'
    if not (port := next(said, None) or next(guessed, None)):
        fix = f"Stop whatever listens there, or {auto}."
        return Finding(Fault.BUSY_PORT, "A port that it wants is taken; it doesn't say which.", fix)
    undeclared = "" if port in declared else ' It is not among its "ports".'
    if holder := evidence.holder(port):
        other = 'Give it another port ("auto" suits in place of a fixed one)'
        fix = f"{auto[0].upper() + auto[1:] if undeclared else other}, or {holder.remedy}"
        return Finding(Fault.BUSY_PORT, f"Port {port} is taken by {holder}.{undeclared}", fix)
    if evidence.is_local:
        explanation = f"Port {port} was taken, and nothing listens there now.{undeclared}"
        return Finding(Fault.BUSY_PORT, explanation, f"Run: runeya restart {evidence.name}")
    explanation = f"Port {port} was taken on {evidence.unit.agent}.{undeclared}"
    return Finding(Fault.BUSY_PORT, explanation, f"Stop whatever listens there, or {auto}.")


def refused_connection(evidence: Evidence, at: int) -> Finding:
    owners = {port: each for each in evidence.siblings for port in each.unit.ports}
    port = next(_ports_near(evidence, at, skip=evidence.unit.ports), None)
    if port in owners:
        sibling = owners[port]
        opening = f"Its connection to port {port} was refused. That is {sibling.unit.label}'s port"
        return _blame(evidence, sibling, opening)
    if port:
        return Finding(
            Fault.CONNECTION_REFUSED,
            f"Its connection to port {port} was refused, and no service here declares that port.",
            'Start what should listen there. If that is one of these services, give it "ports" '
            'and write {{services.NAME.port}} for the number, with NAME in "dependsOn".',
        )
    likely = [each for each in evidence.siblings if each.mentioned] or [
        each for each in evidence.siblings if each.unit.ports and not each.ready
    ]
    if len({each.unit.service_id for each in likely}) == 1:
        opening = "A connection was refused; the log doesn't say to which port. It may have been "
        return _blame(evidence, likely[0], f"{opening}to {likely[0].unit.label}")
    return Finding(
        Fault.CONNECTION_REFUSED,
        "A connection was refused; the log doesn't say to which port.",
        'Start what it connects to. If that is one of these services, add it to "dependsOn".',
    )


def unknown_host(evidence: Evidence, at: int) -> Finding:
    words = set(re.findall(r"[\w.-]+", evidence.lines[at]))
    if named := next((each.unit for each in evidence.siblings if each.unit.service in words), None):
        return Finding(
            Fault.UNKNOWN_HOST,
            f"It looks for a host named {named.service}, but services are not host names here.",
            f"Connect to localhost:{{{{services.{named.service}.port}}}}.",
        )
    fix = "Check the address in its variables, and your network or VPN."
    return Finding(Fault.UNKNOWN_HOST, "A host name that it uses could not be resolved.", fix)


def failing_check(evidence: Evidence) -> Finding:
    answer = evidence.trouble.check or ""
    refused = re.match(r"port (\d+): connection refused", answer)
    if refused and evidence.listening and int(refused[1]) not in evidence.listening:
        actual = ", ".join(map(str, evidence.listening))
        return Finding(
            Fault.WRONG_PORT,
            f"It listens on port {actual}, but its check asks port {refused[1]}.",
            f'Have it listen on $PORT, or set its "ports" to [{evidence.listening[0]}].',
        )
    if refused:
        explanation = f"Nothing accepts connections at localhost:{refused[1]}."
        fix = "If it is only slow to start, wait. Otherwise have it listen on localhost:$PORT."
    elif re.search(r"answers (?:40[1345])$", answer):
        explanation = "It serves HTTP, but turns down its check's request."
        fix = 'Point its "healthCheck" at a path that it serves, or set "expectedStatus".'
    else:
        explanation = "Its health check does not pass."
        fix = f'See its log, or correct its "healthCheck": runeya logs {evidence.name}'
    return Finding(Fault.CHECK_FAILS, explanation, fix)


def _blame(evidence: Evidence, sibling: Sibling, opening: str) -> Finding:
    unit = sibling.unit
    if not sibling.needed:
        fix = (
            f'Add "{unit.service}" to the "dependsOn" of {evidence.unit.service}, so that it waits.'
        )
    elif sibling.ready:
        fix = (
            f"Run: runeya restart {evidence.name}. If it happens again, give {unit.service} a "
            '"healthCheck" that passes only once it takes connections on that port.'
        )
    else:
        fix = f"Run: runeya start {quote(unit.label)}"
    explanation = f"{opening}, and {unit.label} {sibling.state}."
    return Finding(Fault.CONNECTION_REFUSED, explanation, fix, suspect=unit.id)


def _ports_near(evidence: Evidence, at: int, skip: tuple[int, ...] = ()) -> Iterator[int]:
    """On that line, or else in the rest of its error or stack trace."""
    lines = evidence.lines
    near = range(max(0, at - _NEARBY_LINES), min(len(lines), at + _NEARBY_LINES))
    for index in sorted(near, key=lambda each: abs(each - at)):
        if abs(index - at) <= 1 or lines[index][:1].isspace():
            yield from (port for port in _ports_in(lines[index]) if port not in skip)


def _ports_in(text: str) -> Iterator[int]:
    return (port for port in map(int, _PORT.findall(text)) if 0 < port < 65536)
