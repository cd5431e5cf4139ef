"""The tools on offer. Their names and arguments are a public interface."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, get_type_hints

import click

from ...core.errors import Forbidden, RuneyaError, unknown_name
from . import control_tools, log_tool, memory_tools, status_tools, trace_tool
from .answers import LONGEST_ANSWER, Answer, Failure, Setting, clip, fitting, flat, paragraphs

_WARNING = "warning: "


class Effect(Enum):
    READS = auto()
    LEARNS = auto()  # it adds to the memory, and to nothing else
    ADDS = auto()
    DESTROYS = auto()
    EXECUTES = auto()  # any command that the model writes


@dataclass(frozen=True)
class Tool:
    run: Callable[[Setting, Any], str]
    title: str
    effect: Effect
    description: str

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def arguments(self) -> Any:
        return get_type_hints(self.run)["given"]

    def answer(self, setting: Setting, given: object) -> Answer:
        """On a process's main thread, as the CLI's operations expect."""
        said = io.StringIO()  # they warn on stderr, among progress that a model has no use for
        try:
            with redirect_stderr(said):
                answer = Answer(self.run(setting, given))
        except Failure as failure:
            answer = Answer.of_error(failure.error, setting, failure.evidence)
        except RuneyaError as error:
            answer = Answer.of_error(error, setting)
        except OSError as error:
            answer = Answer.of_error(RuneyaError(f"{error.strerror or error}."), setting)
        text = paragraphs(answer.text, _warnings(click.unstyle(said.getvalue()), setting))
        return replace(answer, text=clip(text, LONGEST_ANSWER - 50))


TOOLS = (
    Tool(
        *(status_tools.status, "Status of the services", Effect.READS),
        "What each service of the development stack is doing, and why: ready, starting, waiting, "
        "unhealthy, backoff (crashed, about to retry), failed, completed or stopped. Troubled "
        "ones come first. Begin here.",
    ),
    Tool(
        *(log_tool.logs, "Search the logs", Effect.READS),
        "The latest log lines, or those that meet every given condition, merged by time and "
        "oldest first. A line reads 'time service #number | text'; * in place of | marks the "
        "supervisor's own note, and - a line of context. Works with the stack down.",
    ),
    Tool(
        *(status_tools.why, "Explain a failure", Effect.READS),
        "Why a service fails or waits: the dependency at the root, how that ended, the log lines "
        "that tell, what changed since its last good run, and the likely fix. Try it before "
        "searching logs. Works with the stack down.",
    ),
    Tool(
        *(trace_tool.traces, "Follow a request", Effect.READS),
        "The latest requests through services that have telemetry, or one with its spans, its "
        "exception and its log lines. For the latest failed request, pass errors=true.",
    ),
    Tool(
        *(status_tools.events, "Recent events", Effect.READS),
        "What has happened, oldest first: starts, crashes, health changes, edits and "
        "notifications. Works with the stack down.",
    ),
    Tool(
        *(control_tools.wait, "Wait for services", Effect.READS),
        "Wait until services are ready. It starts nothing, and fails as soon as one "
        "can't become ready. Use it instead of polling status, as after editing a watched file.",
    ),
    Tool(
        *(control_tools.start, "Start services", Effect.ADDS),
        "Start services with their dependencies, and wait until they are ready. Those that run "
        "are left alone. A failure names the culprit and shows its last lines.",
    ),
    Tool(
        *(control_tools.supervise, "Run a command in the background", Effect.EXECUTES),
        "Run a long-lived command, such as a dev server, a watcher or a tunnel, as a personal "
        "service, and wait until it is ready. Use it instead of nohup or &: the other tools then "
        "work on it, and it ends with the stack. No committed file changes.",
    ),
    Tool(
        *(control_tools.restart, "Restart services", Effect.DESTROYS),
        "Restart services from what the files say now, and wait until they are ready. Use it to "
        "apply and verify a fix. A failure names the culprit and shows its last lines.",
    ),
    Tool(
        *(control_tools.stop, "Stop services", Effect.DESTROYS),
        "Stop services, and wait until all their processes are gone.",
    ),
    Tool(
        *(memory_tools.recall, "Recall facts", Effect.READS),
        "Facts about this stack from earlier conversations and from the user, the most relevant "
        "first. It matches words, so name the service and the symptom. A fact may be out of date.",
    ),
    Tool(
        *(memory_tools.remember, "Remember a fact", Effect.LEARNS),
        "Keep a lasting fact about this stack for later conversations, such as a quirk, or a "
        "cause and its fix. Name the service in it. Leave out passing state, and secrets.",
    ),
    Tool(
        *(memory_tools.forget, "Forget a fact", Effect.DESTROYS),
        "Forget a fact that has proved wrong or out of date.",
    ),
)


def offered(*, read_only: bool, own_run: bool = False) -> list[Tool]:
    """List the tools. Our own AI runs approve every call, so none of theirs runs a command."""
    harmless = (Effect.READS, Effect.LEARNS)
    tools = [tool for tool in TOOLS if not (own_run and tool.effect is Effect.EXECUTES)]
    return [tool for tool in tools if tool.effect in harmless or not read_only]


def find_tool(name: str, *, read_only: bool, own_run: bool = False) -> Tool:
    tools = {tool.name: tool for tool in offered(read_only=read_only, own_run=own_run)}
    if name in tools:
        return tools[name]
    if read_only and any(tool.name == name for tool in TOOLS):
        raise Forbidden(
            f"This server is read-only, so '{name}' was not run.",
            "Tell the user what you would do, or ask them to allow changes.",
        )
    raise unknown_name("tool", name, tools, f"Use one of {', '.join(tools)}.")


def _warnings(said: str, setting: Setting) -> str:
    found = [line for line in dict.fromkeys(said.splitlines()) if line.startswith(_WARNING)]
    lines = fitting((flat(clip(setting.mask_around_names(line), 500)) for line in found), 2500)
    cut = len(found) - len(lines)
    return paragraphs(*lines, cut > 0 and f"[{cut} more warnings were cut. Run: runeya check]")
