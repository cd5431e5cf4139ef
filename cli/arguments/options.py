"""Options that several commands share."""

import click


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


ALL = -1

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, max=10**9),
    default=120,
    metavar="SECONDS",
    help="Give up waiting after this long.  [default: 120]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
follow_option = click.option("-f", "--follow", is_flag=True, help="Keep printing what comes.")
kill_option = click.option("--kill", is_flag=True, help="Send SIGKILL at once.")
