"""The results as one Markdown table, with each ratio beside its target."""

from collections.abc import Mapping
from math import inf, isfinite
from typing import NamedTuple

from .tools import TOOLS, Result

Results = Mapping[tuple[str, str], Result]  # by case and tool


class Row(NamedTuple):
    title: str
    figure: str  # case.key
    unit: str
    against: str = ""  # tool:case.key or faster:case.key; by default, pm2's own figure
    most: float | None = None  # the target, as Runeya's figure over that one
    against_name: str = "pm2's"


_FASTER, _TENTH = "the faster one's", "200 services'"
_BEST, _COMMAND = "pm2's fastest", "`runeya status`'s"
_ROWS = (
    Row("Flood: timestamped, stored and followed", "flood.seconds", "s", most=1 / 15),
    Row("Flood: lines damaged or missing", "flood.damaged", "", most=0),
    Row("Flood: CPU time", "flood.cpu", "s"),
    Row("Flood with five secrets and a parser", "parsed.seconds", "s", "pm2:flood.seconds", 1 / 4),
    Row("The same: lines damaged or missing", "parsed.damaged", "", most=0),
    Row("Mixed flood with 20 secrets", "mixed.seconds", "s", most=1 / 8),
    Row("Mixed flood: lines damaged or missing", "mixed.damaged", "", most=0),
    Row("Peak memory in the flood", "flood.mib", "MiB", most=0.5),
    Row("Peak memory with a stalled follower", "stalled.mib", "MiB", most=0.5),
    # Two runs of the same flood differ by a few percent.
    Row(
        "Peak memory at ten times the lines",
        "tenfold.mib",
        "MiB",
        "runeya:flood.mib",
        1.05,
        "its own",
    ),
    Row("Write to follower, median", "latency.p50", "ms"),
    Row("Write to follower, p99", "latency.p99", "ms", most=1),
    Row("Write to follower beside a flood, p99", "beside.p99", "ms"),
    Row("Literal search", "search.seconds", "s", "runeya:search.grep", 10, "grep's"),
    Row("`--level error` on JSON", "queries.level", "s", "runeya:queries.level_peer", 5, "grep's"),
    Row("`--where ms>150`", "queries.few", "s", "runeya:queries.few_peer", 0.25, "jq's"),
    Row("`--where` matching 98%", "queries.most", "s", "runeya:queries.most_peer", 0.5, "jq's"),
    Row("Cold start, 50 services", "sleepers.start", "s", most=0.9),
    Row("The same: slowest run", "sleepers.start_max", "s", "pm2:sleepers.start_min", 0.9, _BEST),
    Row("Idle, 50 services: memory (PSS)", "sleepers.mib", "MiB", most=1.3),
    Row("Idle, 50 services: CPU time in 20 s", "sleepers.cpu", "s", most=1),
    Row("`status`, 50 services", "sleepers.status", "s", "faster:sleepers.status", 0.6, _FASTER),
    Row("Stop, 50 services", "sleepers.stop", "s"),
    Row("Cold start, 500 services", "crowd.start", "s", "faster:crowd.start", 0.5, _FASTER),
    Row("Memory, 500 services (PSS)", "crowd.mib", "MiB"),
    Row("Stop, 500 services", "crowd.stop", "s", "supervisor:crowd.stop", 0.5, "supervisor's"),
    Row("Cold start, 2,000 services", "thousands.start", "s", "runeya:hundreds.start", 10, _TENTH),
    Row("Memory, 2,000 services (PSS)", "thousands.mib", "MiB", "runeya:hundreds.mib", 10, _TENTH),
    Row("Stop, 2,000 services", "thousands.stop", "s", "runeya:hundreds.stop", 10, _TENTH),
    Row("Stop, a chain of 200 services", "chain.stop", "s", "runeya:chain.start", 1, "its start's"),
    Row("Five idle checkouts (PSS)", "checkouts.five", "MiB", "runeya:checkouts.one", 3.5, "one's"),
    Row("An MCP `status` call", "mcp.seconds", "s", "runeya:mcp.command", 1, _COMMAND),
    Row("The same: a server's first", "mcp.first", "s", "runeya:mcp.command", None, _COMMAND),
    Row(
        "A real stack, until ready", "real.seconds", "s", "runeya:real.by_hand", None, "a script's"
    ),
)


def table(results: Results) -> str:
    lines = [
        ["Case", "Runeya", "pm2", "supervisor", "Tilt", "Runeya's ratio", "Target", "Met"],
        ["---"] * 8,
    ]
    for row in _ROWS:
        figures = [_look_up(results, f"{tool}:{row.figure}") for tool in TOOLS]
        if any(figure is not None for figure in figures):
            cells = [_show(figure, row.unit) for figure in figures]
            base = _look_up(results, row.against or f"pm2:{row.figure}")
            lines.append([row.title, *cells, *_judge(row, figures[0], base)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _look_up(results: Results, reference: str) -> float | None:
    tool, figure = reference.split(":")
    if tool == "faster":
        peers = [_look_up(results, f"{peer}:{figure}") for peer in ("pm2", "supervisor")]
        return min((each for each in peers if each is not None), default=None)
    case, key = figure.split(".")
    return results.get((case, tool), {}).get(key)


def _judge(row: Row, ours: float | None, base: float | None) -> tuple[str, str, str]:
    if row.most == 0:
        return "", "0", "" if ours is None else "**no**" if ours else "yes"
    target = "" if row.most is None else f"≤ {row.most:.3g}"
    if ours is None or not base or not isfinite(base):
        return "", target, ""
    ratio = f"{ours / base:.3g} of {row.against_name}"
    ratio += f" {_show(base, row.unit)}" if row.against else ""
    return ratio, target, "" if row.most is None else "yes" if ours / base <= row.most else "**no**"


def _show(figure: float | None, unit: str) -> str:
    if figure is None or figure == inf:
        return "" if figure is None else "unfinished"
    return f"{figure:,.0f} {unit}".strip() if figure >= 100 or not unit else f"{figure:.3g} {unit}"
