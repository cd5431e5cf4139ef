"""One stack's campaign: rounds of overlapping faults and commands, each followed by the checks."""

import json
import sched
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import psutil

from . import invariants
from .commands import Result, Running
from .faults import Faults
from .invariants import Row
from .lines import Logged, audit
from .reality import Role, look, runs_of
from .results import Invariant, Results, Violation
from .script import Command, Fault, Harm, rounds
from .site import Side, Site
from .stack import SERVICES, set_up

_SETTLING_SECONDS = 20.0  # the manual's longest time, that of a daemon which has gone silent
_ROUNDS_PER_AUDIT = 5

Findings = list[tuple[Invariant, str]]


class Campaign:
    def __init__(self, site: Site, diary: TextIO, slack: float) -> None:
        self._slack = slack  # seconds on top of each documented time
        self._warned = ""  # what `down` has said since the last `up` that worked
        self._site = site
        self._diary = diary
        self._faults = Faults(site)
        self._clock = sched.scheduler()
        self._running: list[Running] = []
        self._step = 0
        self._landed = Counter[str]()
        self._counts = Counter[str]()
        self._violations: dict[str, Violation] = {}

    def run(self, seed: int, faults: int) -> Results:
        set_up(self._site)
        for number, steps in enumerate(rounds(seed), 1):
            self._play(steps)
            self._check_round()
            if self._violations:  # later rounds would only bury the evidence
                break
            if self._landed.total() >= faults:
                self._counts.update(self._audit_lines())
                self._take_down()
                break
            if not number % _ROUNDS_PER_AUDIT:
                self._audit_lines()
                self._require("up", "-d")
        return Results(tuple(self._violations.values()), dict(self._landed), dict(self._counts))

    def _play(self, steps: list[Fault | Command]) -> None:
        for step in steps:
            self._clock.enter(step.at, 0, self._take, (step,))
        self._clock.run()
        self._faults.restore_files()
        checkout = self._faults.checkout
        for running in (self._running, checkout.commands):
            while running:
                self._judge(running.pop(0).finish())
        self._report(Invariant.SAVES, checkout.lost_saves)
        if path := checkout.worktree:
            self._check_git(path)
            checkout.remove_worktree()
            self._ask("ls", "--stop", str(path))
        if checkout.was_moved:  # as the manual says to
            self._ask("down")
            checkout.was_moved = False

    def _take(self, step: Fault | Command) -> None:
        self._step += 1
        if isinstance(step, Command):
            self._running.append(Running(self._site, step))
            self._note(f"step {self._step}: {step}")
        elif hit := self._faults.inflict(step):
            victim, undo = hit
            self._landed[step.kind] += 1
            self._note(f"step {self._step}: {step} -> {victim}")
            if step.harm is Harm.SWITCH:
                self._clock.enter(step.seconds, -1, self._check_git)
            if undo:
                self._clock.enter(step.seconds, 0, undo)
        else:
            self._note(f"step {self._step}: {step} -> nothing there")

    def _check_round(self) -> None:
        self._time_thaws()
        self._settle(self._compare_status)  # unaided, since `up` would fix what status got wrong
        for each in look():
            if each.frozen and each.role is Role.SERVICE and each.process:
                with suppress(psutil.NoSuchProcess):
                    each.process.resume()
        self._require("up", "-d")
        self._warned = ""
        self._settle(self._find_missing_services)
        self._check_files()
        self._counts["rounds"] += 1

    def _time_thaws(self) -> None:
        """Time the frozen daemons from a command, which revives the controller if need be."""
        status, began = Running(self._site, Command(("status",))), time.monotonic()
        allowed = invariants.frozen_daemons(seen := look())
        working = any(each.role is Role.CONTROLLER and not each.frozen for each in seen)
        for each in allowed:
            if not working and each.side is Side.LOCAL and each.role is not Role.CONTROLLER:
                allowed[each] += 3
        while frozen := allowed.keys() & look():
            waited = time.monotonic() - began
            for each in frozen:
                if waited > allowed[each] + self._slack:
                    self._report(Invariant.TIMES, [f"the {each} is frozen after {waited:.1f} s"])
                    del allowed[each]
            time.sleep(0.2)
        self._judge(status.finish())

    def _check_git(self, cwd: Path | None = None) -> None:
        staged = self._site.git("add", "--all", "--dry-run", cwd=cwd).stdout
        self._report(Invariant.GIT, invariants.private_among(staged))

    def _compare_status(self) -> Findings:
        result = self._ask("status", "--json")
        if result.code != 0:
            return [(Invariant.RECOVERY, f"{result.command} failed: {result.stderr}")]
        seen = look()
        found = [(Invariant.PROCESSES, each) for each in invariants.strays(seen)]
        untruths = invariants.untruths(Row.all_in(result.stdout), seen, self._warned)
        return found + [(Invariant.STATUS, each) for each in untruths]

    def _find_missing_services(self) -> Findings:
        missing = set(SERVICES) - {each.name for each in look() if each.role is Role.SERVICE}
        return [(Invariant.STATUS, f"{name} does not run after 'up'") for name in sorted(missing)]

    def _check_files(self) -> None:
        site, disks = self._site, self._site.disks.values()
        logs = [log for side in Side for log in site.runtime_files(side, "*.log*")]
        self._report(Invariant.PROCESSES, invariants.overlaps(site.truth))
        self._check_git()
        self._report(Invariant.SECRETS, invariants.secrets_on(disks))
        self._report(Invariant.STATE, invariants.unreadable_on(disks))
        self._report(Invariant.DAEMONS, invariants.tracebacks_in(logs))

    def _audit_lines(self) -> Counter[str]:
        self._require("stop")
        left = (each for each in look() if each.role in (Role.SERVICE, Role.DESCENDANT))
        self._report(Invariant.PROCESSES, (f"the {each} outlived 'stop'" for each in left))
        entries = map(json.loads, self._require("logs", "-n", "all", "--json").stdout.splitlines())
        logs: dict[str, list[Logged]] = {name: [] for name in SERVICES}
        for entry in sorted(entries, key=lambda entry: entry["seq"]):
            own, partial = entry["stream"] == "system", entry.get("partial", False)
            logs.get(entry["service"], []).append(Logged(entry["text"], own, partial))
        counts = Counter[str]()
        for name, log in logs.items():
            deleted = self._faults.checkout.deleted_lines.get(name, 0)
            found = audit(runs := runs_of(self._site.truth, name), log, deleted)
            self._report(Invariant.LINES, (f"{name}: {each}" for each in found.problems))
            counts["runs of services"] += len(runs)
            counts["lines stored"] += found.stored
            counts["lines dropped on a full disk, with a notice"] += found.dropped
            counts["lines lost with a keeper, with a notice"] += found.cut_short
        return counts

    def _take_down(self) -> None:
        self._require("check")
        self._require("down")
        self._site.far.run("runeya", "agent", "stop")
        self._settle(lambda: [(Invariant.PROCESSES, f"the {each} is left") for each in look()])
        self._check_files()

    def _settle(self, check: Callable[[], Findings]) -> None:
        deadline, pause = time.monotonic() + _SETTLING_SECONDS + self._slack, 0.5
        while (found := check()) and time.monotonic() < deadline:
            self._note(f"not yet: {found[0][1]}")
            time.sleep(pause := min(pause * 1.5, 2))
        for invariant, evidence in found:
            self._report(invariant, [evidence])

    def _require(self, *args: str) -> Result:
        if (result := self._ask(*args)).code != 0:
            self._report(Invariant.RECOVERY, [f"{result.command} failed: {result.stderr[-1500:]}"])
        return result

    def _ask(self, *args: str) -> Result:
        return self._judge(Running(self._site, Command(args)).finish())

    def _judge(self, result: Result) -> Result:
        self._counts["commands"] += 1
        error = result.stderr.rpartition("error: ")[2][:300] if result.code else ""
        self._note(f"{result.command} exited with {result.code} {error}".strip())
        if result.command.args[0] == "down" and result.code and "may still run" in result.stderr:
            self._warned += "".join(
                line for line in result.stderr.splitlines() if "may still run" in line
            )
        self._report(Invariant.COMMANDS, invariants.misbehaviour(result))
        return result

    def _report(self, invariant: Invariant, findings: Iterable[str]) -> None:
        for evidence in findings:
            if evidence not in self._violations:
                self._violations[evidence] = Violation(invariant, self._step, evidence)
                self._note(f"BROKEN: {invariant}: {evidence}")

    def _note(self, text: str) -> None:
        """A run's id begins with the same clock, in nanoseconds."""
        print(f"{time.strftime('%T')} {time.monotonic():.2f} {text}", file=self._diary, flush=True)
