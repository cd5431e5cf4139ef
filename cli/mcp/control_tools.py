"""The tools that start, stop and wait. Each answers once the outcome is known."""

from contextlib import suppress

from ...controller.state.edits.services import add_personal_service, command_fields
from ...controller.state.store.state_store import StateStore
from ...core.errors import RuneyaError
from ...core.protocol.operations import WaitRequest
from ..client.connection import Client, NotRunning
from ..client.names import resolve_names
from ..client.operations import begin, stop_services
from ..views.output import warn
from ..views.progress import follow_wait, last_lines
from ..views.screen import Screen
from .answers import STACK_IS_DOWN, Failure, Setting, clip, flat, paragraphs
from .arguments import StartArguments, StopArguments, SuperviseArguments, WaitArguments
from .rows import describe_rows

_ROOM = 6000


def start(setting: Setting, given: StartArguments) -> str:
    return _begin(setting, "/start", given)


def supervise(setting: Setting, given: SuperviseArguments) -> str:
    store, root = StateStore(setting.data), setting.data.root
    fields = {"name": given.name} | command_fields([given.command], root / given.cwd, root)
    if given.port is not None:
        fields["ports"] = [given.port or "auto"]
    for warning in add_personal_service(store, fields, temporary=not given.keep).warnings:
        warn(warning)
    return start(setting, StartArguments([given.name.strip()], given.timeout))


def restart(setting: Setting, given: StartArguments) -> str:
    return _begin(setting, "/restart", given)


def stop(setting: Setting, given: StopArguments) -> str:
    client, names = Client(setting.data), tuple(given.services)
    client.resume_for_other_machines()
    try:
        stopped = set(stop_services(client, Screen(), names, given.kill).stopped)
    except NotRunning:
        resolve_names(client.data, names)
        return STACK_IS_DOWN
    if not stopped:
        return "None of them was running."
    rows = [row for row in client.get("/services") if row["id"] in stopped]
    return paragraphs("Stopped.", describe_rows(setting, rows, _ROOM))


def wait(setting: Setting, given: WaitArguments) -> str:
    client, names = Client(setting.data), tuple(given.services)
    if not client.runtime.is_live():
        resolve_names(client.data, names)
    return _outcome(setting, client, WaitRequest(names, timeout=given.timeout))


def _begin(setting: Setting, path: str, given: StartArguments) -> str:
    client = Client(setting.data, may_start=True)
    # A client hands us few of the user's variables, so a service keeps those that it had.
    outcome = begin(client, path, tuple(given.services), inherit=False)
    if not outcome.awaited:
        return "Nothing was started: no service runs or starts by itself. Name one."
    answer = _outcome(setting, client, WaitRequest(outcome.awaited, timeout=given.timeout))
    idle = not (outcome.started or outcome.restarted)
    return paragraphs(idle and "It was running already, and was left alone.", answer)


def _outcome(setting: Setting, client: Client, request: WaitRequest) -> str:
    rows, error, culprit = follow_wait(client, Screen(), request)
    listing = describe_rows(setting, rows.values(), _ROOM)
    if not error:
        return paragraphs("Done.", listing)
    evidence = ""
    if culprit:
        with suppress(RuneyaError):  # the failure matters more than its evidence
            evidence = _last_words(setting, client, culprit)
    if error.fix and "--timeout" in error.fix:
        error = RuneyaError(error.message, "It carries on. If it only needs longer, call wait.")
    raise Failure(error, paragraphs(listing, evidence))


def _last_words(setting: Setting, client: Client, culprit: str) -> str:
    label, lines = last_lines(client, Screen(), culprit)
    texts = (setting.mask(line.decode(errors="replace")) for line in lines)
    return paragraphs(
        bool(lines) and f"The last lines of {label}:",
        *(f"  | {flat(clip(text, 400))}" for text in texts),
        f"For the likely cause, call why on {label}.",
    )
