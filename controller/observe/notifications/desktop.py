"""One attempt to show a notification on this computer's desktop."""

import asyncio
import html
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress

from ....core.clock import describe_seconds
from .notice import Notice, Undelivered, fit, plain

_TITLE, _BODY = 200, 600
# The words arrive as arguments, so they are never read as AppleScript.
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def desktop_command(notice: Notice, platform: str = sys.platform) -> list[str]:
    title = fit(notice.title, _TITLE)
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", title, fit(notice.text, _BODY)]
    # A title is not meant to be markup, so entities would show; yet some desktops read tags in it.
    title = title.replace("<", "‹").replace(">", "›")
    return ["notify-send", "--app-name=runeya", "--", title, fit(notice.text, _BODY, _for_body)]


def _for_body(text: str) -> str:
    """The body is markup, and notify-send would first turn `\\074` into `<`."""
    return html.escape(text, quote=False).replace("\\", "\\\\")


async def show(notice: Notice, timeout: float) -> None:
    program, *arguments = desktop_command(notice)
    starting = asyncio.create_task(
        asyncio.create_subprocess_exec(
            program,
            *(argument.encode() for argument in arguments),
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            start_new_session=True,
        )
    )
    try:
        process = await asyncio.shield(starting)
    except asyncio.CancelledError:  # asyncio itself would kill the program, but not its children
        with suppress(OSError):
            await _end(await starting)
        raise
    except OSError as error:
        fix = "Install it; on Debian and Ubuntu it is in libnotify-bin."
        raise Undelivered(f"{program} can't be run: {error.strerror}.", fix) from None
    try:
        _, complaint = await asyncio.wait_for(process.communicate(), timeout)
    except TimeoutError:
        late = f"{program} did not finish within {describe_seconds(timeout)}."
        raise Undelivered(late, "Check that the desktop shows notifications.") from None
    finally:
        await _end(process)
    if process.returncode:
        said = fit(plain(complaint.decode("utf-8", "replace")).partition("\n")[0], 200)
        raise Undelivered(
            f"{program} exited with code {process.returncode}{f' ({said})' if said else ''}.",
            "Start the stack from a desktop session.",
            passing=True,
        )


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
