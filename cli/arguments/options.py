"""Options that several commands share."""

from typing import Any

import click

from ...core.durations import parse_duration


class Count(click.ParamType):
    """A number, or "all", which becomes -1."""

    name = "N|all"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        text = str(value).strip().lower()
        if text != "all" and not text.isdecimal():
            self.fail(f"'{value}' is neither a number nor 'all'.", param, ctx)
        return -1 if text == "all" else int(text)


class Seconds(click.FloatRange):
    """A number of seconds, or a duration such as 2m."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = parse_duration(str(value))
        return super().convert(value if seconds is None else seconds, param, ctx)


ALL = -1

timeout_option = click.option(
    "--timeout",
    type=Seconds(min=0, max=10**9),
    default=120,
    metavar="SECONDS",
    help="Give up waiting after this long, such as 90 or 5m.  [default: 120]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
follow_option = click.option("-f", "--follow", is_flag=True, help="Keep printing what comes.")
kill_option = click.option("--kill", is_flag=True, help="Send SIGKILL at once.")
