"""The entry point, and the one place where an error becomes a message and an exit code."""

import gc
import os
import sys

from ..core.errors import RuneyaError
from ..core.given_key import withhold_from_children
from ..core.paths import DataDir
from .views.output import show_error

_PLAIN_STATUS = (["status"], ["status", "--json"])


def main() -> None:
    withhold_from_children()
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except RuneyaError as error:
        show_error(error)
        code = error.exit_code
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        # As in `runeya logs | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        show_error(RuneyaError(f"{place}{error.strerror or error}."))
        code = 1
    gc.freeze()  # or Python would look for garbage as it exits, a tenth of the time of `status`
    sys.exit(code if isinstance(code, int) else 0)


def _run(arguments: list[str]) -> object:
    if arguments in _PLAIN_STATUS:  # prompts and scripts poll it, and click is a third of its time
        from .views.status import show_status

        return show_status((), as_json="--json" in arguments)
    client = None
    if arguments == ["up", "-d"] and (data := DataDir.search()):
        from .client.connection import Client

        (client := Client(data, may_start=True)).start_early()  # it loads while click does
    import click

    from .command_tree import runeya

    try:
        return runeya.main(arguments, prog_name="runeya", standalone_mode=False, obj=client)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
