"""The fields that a target has no word for. One that an exporter does not claim is reported."""

from collections.abc import Iterable, Mapping

from pydantic.alias_generators import to_camel

from ....core.protocol.spec import RestartStrategy
from ....core.protocol.unit import LOCAL_AGENT, Condition
from ...state.models.service import Service
from .description import Export, Process

# They name the service, or are worked into its command, folder and variables.
_DESCRIBED = frozenset(
    {"id", "created_at", "updated_at", "name", "description", "project_id", "command", "shell"}
    | {"cwd", "env", "env_files", "env_allow", "env_secrets", "environments", "kind", "ports"}
    | {"depends_on", "replicas", "autostart", "env_files_dialect"}
)
_REASONS = {
    "agent_id": "it runs on the same machine as the rest",
    "parser_ids": "its output is not parsed",
    "telemetry": "nothing receives its spans, and no OTEL_* variable is set",
    "url": "it only fills in other services' references",
    "groups": "there are no named sets of services",
    "on_demand": "no request starts it",
    "idle_timeout_ms": "it is not stopped when idle",
    "tty": "it gets no terminal",
    "watch": "a saved file restarts nothing",
    "watch_ignored": "a saved file restarts nothing",
    "env_files_override": "the values of its env files always apply",
    "start_retries": "failed starts count as any other crash",
    "sync": "no files are copied",
    "shortcuts": "there are no one-off commands",
    "once": "it runs at every start",
    "inputs": "it runs at every start",
    "outputs": "it runs at every start",
    "shared": "each copy of the export runs its own",
    "daemon": "its exit counts as its end, so give it a command that stays in the foreground",
    "stop_command": "it is stopped by signal alone",
}


def report_fields(
    export: Export,
    processes: Iterable[Process],
    carried: Iterable[str],
    reasons: Mapping[str, str],
) -> None:
    """Each field that is set to other than its default, and is not among `carried`."""
    handled = _DESCRIBED.union(carried)
    for process in processes:
        if any(each.condition is Condition.ORDER for each in process.service.depends_on):
            export.lose(process, "dependsOn.condition", "a mere order is left out")
        for name, field in Service.model_fields.items():
            value = getattr(process.service, name)
            usual = [field.get_default(call_default_factory=True)]
            usual += [LOCAL_AGENT] if name == "agent_id" else []
            usual += (
                [RestartStrategy.NONE] if name == "restart_strategy" and process.is_task else []
            )
            if name not in handled and value not in usual:
                why = reasons.get(name) or _REASONS.get(name, "there is nothing like it")
                export.lose(process, to_camel(name), why)
    export.lose(
        None,
        "inherited variables",
        "neither your shell's, such as PATH, nor PYTHONUNBUFFERED is set",
    )
    export.lose(None, "logs", "secrets that a service prints are not masked")


def report_left_out(export: Export, processes: Iterable[Process], schedules: str) -> None:
    """For a target that starts all that it holds, and nothing by the clock."""
    for process in processes:
        if process.service.schedule:
            outcome = "it runs once, at the start" if process.wanted else "it is left out"
            export.lose(process, "schedule", f"{outcome}: {schedules}")
        elif not process.wanted:
            export.lose(process, "autostart", "it is left out; name it to export it")


def report_chosen_ports(export: Export, processes: Iterable[Process]) -> None:
    for process in processes:
        if numbers := [str(port.number) for port in process.ports if port.auto]:
            export.lose(process, "ports", f'"auto" is fixed at {", ".join(numbers)}')
