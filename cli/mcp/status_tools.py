"""The tools that report on services: status, why and events."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import click

from ...core.clock import epoch_ms
from ...core.durations import parse_moment
from ..client.connection import Client
from ..client.diagnosis import diagnose
from ..client.names import resolve_names
from ..commands.events import TOOL_CALL, revive, summarise
from ..views.diagnosis import describe
from ..views.status import current_rows
from .answers import ROOM, STACK_IS_DOWN, Setting, clip, fitting, flat, moment, paragraphs
from .arguments import EventArguments, StatusArguments, WhyArguments
from .rows import describe_rows

if TYPE_CHECKING:
    from ...controller.state.events import Event

_LONGEST_CHAIN = 20


def status(setting: Setting, given: StatusArguments) -> str:
    client = Client(setting.data)
    rows = current_rows(client, tuple(given.services))
    listing = describe_rows(setting, rows, ROOM, given.offset) or "There are no services yet."
    return paragraphs(not client.runtime.is_live() and STACK_IS_DOWN, listing)


def why(setting: Setting, given: WhyArguments) -> str:
    client = Client(setting.data)
    diagnosis = diagnose(client, given.service)
    for line in diagnosis["lines"]:
        line["text"] = setting.mask(line["text"])
    # The cause and the fix come last, so it is the middle that must give way.
    for part, what in (("chain", "dependencies"), ("changes", "changes")):
        if (cut := len(diagnosis[part]) - _LONGEST_CHAIN) > 0:
            del diagnosis[part][1 : cut + 1]
            diagnosis["notes"].append(f"{cut} {what} were cut. To see all, run: runeya why")
    lines = setting.mask_around_names(click.unstyle(describe(diagnosis))).splitlines()
    return paragraphs(
        not client.runtime.is_live() and STACK_IS_DOWN, "\n".join(clip(each, 800) for each in lines)
    )


def events(setting: Setting, given: EventArguments) -> str:
    client = Client(setting.data)
    revive(client)
    found = list(islice(_matching(setting, given), given.limit + 1))
    lines = fitting(
        f"#{e.seq} {moment(e.ts)} {e.type} "
        + clip(flat(setting.mask_around_names(summarise(e))), 400)
        for e in found[: given.limit]
    )
    return paragraphs(
        not client.runtime.is_live() and STACK_IS_DOWN,
        len(lines) < len(found)
        and f"[Older events were cut. For them, pass before={found[len(lines) - 1].seq}.]",
        "\n".join(reversed(lines)) or "No event matches.",
    )


def _matching(setting: Setting, given: EventArguments) -> Iterator["Event"]:
    """The newest first."""
    from ...controller.state.events import events_backward

    since = parse_moment(given.since, epoch_ms()) if given.since else 0
    units = resolve_names(setting.data, tuple(given.services)) if given.services else []
    labels = [unit.label for unit in units]
    for event in events_backward(setting.data.events, given.before):
        # A model's own calls would soon crowd out what happened to the stack.
        wanted = given.type.lower() in event.type if given.type else event.type != TOOL_CALL
        about = [event.payload.get("service"), *(event.payload.get("services") or ())]
        if wanted and event.ts >= since and (not labels or any(each in labels for each in about)):
            yield event
