"""Every check in turn. One that needs valid files is left out while they are invalid."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from ....core.environment import inheritable
from ....core.errors import RuneyaError
from ....core.logs.masking import Masker
from ...planning.plan import Plan, make_plan
from ...planning.review import review
from ...state.store import StateStore
from .agents import check_agents
from .findings import Finding, Level, ok, problem, warning
from .ports import check_ports
from .privacy import check_git, check_key, check_permissions
from .programs import check_folders, check_programs

_TOLD_ELSEWHERE = ("The cwd of ", "can't be decrypted")


def examine(
    store: StateStore, environment: Mapping[str, str], running: Mapping[str, int] | None
) -> list[Finding]:
    """`running` has the pid of each unit that has one, and is None where no controller says."""
    data, stack, plan = store.data, None, Plan()
    with suppress(RuneyaError, OSError):
        loaded = store.load()
        stack, plan = loaded, make_plan(store, loaded, assign_ports=False)
    areas = [("files", _check_files(store, environment), "The state files are valid.")]
    if stack:
        areas += [
            ("programs", check_programs(plan, inheritable(environment)), "None is missing here."),
            ("folders", check_folders(plan, data.path), "None is missing here."),
            ("ports", check_ports(plan, data, running), "No other program listens on one."),
            ("key", check_key(store, stack), "Every secret can be decrypted."),
            ("agents", check_agents(store, stack), ""),
        ]
    areas += [
        ("permissions", check_permissions(data), "Only you can read the private files."),
        ("git", check_git(data, plan), "Nothing private is tracked."),
    ]
    mask = Masker(plan.secrets).mask_text
    return [
        replace(each, area=area, message=mask(each.message), fix=each.fix and mask(each.fix))
        for area, findings, otherwise in areas
        for each in _collected(findings) or [ok(otherwise)]
    ]


def _collected(findings: Iterable[Finding]) -> list[Finding]:
    found: list[Finding] = []
    try:
        found += findings
    except OSError as error:
        found.append(
            problem(f"It could not be checked: {error}.", "Check that path's permissions.")
        )
    return found


def _check_files(store: StateStore, environment: Mapping[str, str]) -> Iterator[Finding]:
    found = review(store, environment)
    for error in found.errors:
        yield Finding(Level.PROBLEM, error.message, error.fix or "Correct the file.")
    for text in found.warnings:
        if not any(sign in text for sign in _TOLD_ELSEWHERE):
            message, _, fix = text.rpartition(". ")  # where it has a fix, that comes last
            yield warning(f"{message}.", fix) if message else warning(text, "Correct the file.")
