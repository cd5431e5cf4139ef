"""From evidence to a cause and a fix. Pure: it reads no file and asks no process."""

import re

from .answer import Fault
from .evidence import Evidence, Finding
from .log_rules import RULES
from .network_rules import busy_port, failing_check

_SHELL_WORDS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1", "&"}
_BUILT_INS = {"cd", "export", "source", ".", "exec", "set", "ulimit", "if", "for", "while"}
_CRASH_SIGNALS = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT"}
_NOT_FOUND = {Fault.COMMAND_NOT_FOUND, Fault.MISSING_FILE}


def conclude(evidence: Evidence) -> Finding:
    found = _likeliest(evidence)
    joined = re.search(r"[\w-]+\xa0[\w-]+", " ".join(evidence.argv))
    if joined and found.cause in _NOT_FOUND:
        complaints = " ".join([evidence.trouble.reason, *evidence.lines])
        if joined[0] in complaints.replace(r"\xa0", "\xa0"):
            explanation = f"Its command has a no-break space, which makes '{joined[0]}' one word."
            return found._replace(explanation=explanation, fix="Replace it with a plain space.")
    return found


def _likeliest(evidence: Evidence) -> Finding:
    trouble = evidence.trouble
    if not trouble.spawned:
        return _never_started(evidence)
    if trouble.check:
        if re.match(r"port \d+ is taken by", trouble.check):
            return busy_port(evidence, None)
        found = failing_check(evidence)
        return found if found.cause is Fault.WRONG_PORT else _from_lines(evidence) or found
    if trouble.signal == "SIGKILL" or trouble.exit_code == 137:
        return _killed(evidence)
    if trouble.signal and trouble.signal not in _CRASH_SIGNALS:
        explanation = f"It got {trouble.signal}, and not because it was asked to stop."
        return Finding(Fault.KILLED, explanation, f"Run: runeya restart {evidence.name}")
    found = _needs_shell(evidence) or _from_lines(evidence) or _from_exit(evidence)
    manager = next(iter(evidence.argv), "")
    if found.cause is Fault.COMMAND_NOT_FOUND and manager in ("npm", "pnpm", "yarn", "bun"):
        fix = f"Run {manager} install in {evidence.place}, or add that tool to its package.json."
        return found._replace(fix=fix)
    return found


def _from_lines(evidence: Evidence) -> Finding | None:
    """The last line that any rule knows, since what came earlier did not end it."""
    for at in reversed(range(len(evidence.lines))):
        for rule in RULES:
            if rule.pattern.search(evidence.lines[at]):
                return rule.conclude(evidence, at)._replace(line=at)
    return None


def _never_started(evidence: Evidence) -> Finding:
    """The agent's reason has the cause, and after a semicolon the fix."""
    reason = re.sub(r"; restarting in [^;]*$", "", evidence.trouble.reason)
    if re.match(r"port \d+ is taken by (?!the service)", reason):
        return busy_port(evidence, None)
    said, _, fix = reason.partition("; ")
    causes = {
        "is taken by": Fault.BUSY_PORT,
        "command not found": Fault.COMMAND_NOT_FOUND,
        "does not exist": Fault.MISSING_FILE,
        "not executable": Fault.NOT_EXECUTABLE,
        "#! line": Fault.NOT_EXECUTABLE,
    }
    cause = next((each for sign, each in causes.items() if sign in reason), Fault.CONFIGURATION)
    if cause is Fault.COMMAND_NOT_FOUND and (shell := _needs_shell(evidence)):
        return shell
    if "not on its PATH" in said:
        fix += ". It has the PATH of the shell that started it, so activate any virtualenv first"
    fix = fix and fix[0].upper() + fix[1:] + "." * ("run: " not in fix)
    return Finding(cause, f"It can't start: {said}.", fix or None)


def _needs_shell(evidence: Evidence) -> Finding | None:
    first, *rest = evidence.argv or [""]
    if first.endswith("sh") and "-c" in rest:
        return None
    signs = [first] if first in _BUILT_INS or re.match(r"\w+=", first) else []
    signs += [word for word in rest if word in _SHELL_WORDS - {";"}]
    # A variable is to blame only if the program complains of it as written.
    variables = (word for word in rest if re.fullmatch(r"\$\{?[A-Z_]+\}?", word))
    signs += [word for word in variables if any(word in line for line in evidence.lines)]
    if not signs:
        return None
    return Finding(
        Fault.NEEDS_SHELL,
        f"Its command has '{signs[0]}', which only a shell understands, and it runs without one.",
        f"Run: runeya service set {evidence.name} shell=true",
    )


def _killed(evidence: Evidence) -> Finding:
    how = "It got SIGKILL" if evidence.trouble.signal else "Code 137 usually stands for SIGKILL"
    if evidence.trouble.memory_kills:
        return Finding(
            Fault.OUT_OF_MEMORY,
            f"{how}, and during its run the kernel killed a process for want of memory. "
            "So it most likely ran out of memory.",
            "Look for a leak, or stop services that you don't need. To be sure: sudo dmesg | tail",
        )
    return Finding(
        Fault.KILLED,
        f"{how}, which does not tell who sent it: a person, a script, or a system that is out of "
        "memory. We saw no sign of the last.",
        f"If it happens again, watch its memory in: runeya status {evidence.name}",
    )


def _from_exit(evidence: Evidence) -> Finding:
    trouble = evidence.trouble
    if trouble.signal:
        explanation = f"It crashed with {trouble.signal}, in native code or by aborting itself."
        fix = "If you changed its runtime's version, rebuild its native modules."
        return Finding(Fault.KILLED, explanation, fix)
    if trouble.exit_code == 127:
        explanation = "Code 127 is a shell's way to say that a command was not found."
        return Finding(Fault.COMMAND_NOT_FOUND, explanation, "Install it, or correct the command.")
    if trouble.exit_code == 126:
        explanation = "Code 126 is a shell's way to say that a file can't be executed."
        return Finding(Fault.NOT_EXECUTABLE, explanation, "Run: chmod +x FILE")
    if trouble.exit_code == 0:
        return Finding(
            Fault.EXITS_AT_ONCE,
            "It ended without an error, but a service is meant to keep running.",
            'Keep it in the foreground. If it is meant to finish, set its "kind" to "task"; '
            'if it forks, set "daemon" to true.',
        )
    return Finding(None, None, f"Fix it, then run: runeya restart {evidence.name}")
