"""Our terminal, joined to a service's until one of them leaves."""

import asyncio
import os
import re
import signal
import termios
import threading
import tty
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from select import select
from urllib.parse import quote

from ...core.concurrency import race
from ...core.process.runtime import Address
from ...core.protocol.attachment import Gesture, Notice, Window
from ...core.protocol.channel import Channel, ChannelClosed
from ..client.websocket import converse, write_output
from ..views.output import note

DETACH_KEY = b"\x1d"  # Ctrl-]
_SWITCH = re.compile(rb"\x1b\[\?([0-9;]{1,40})([hl])")
_ON_BY_DEFAULT = (b"7", b"25")  # wrapping, and the cursor
_OFF_BY_DEFAULT = b"1 47 1000 1002 1003 1004 1006 1015 1047 1049 2004".split()


class ScreenModes:
    """What a full-screen program has switched, such as the other screen or the mouse."""

    def __init__(self) -> None:
        self.mid_line = False
        self._switched: dict[bytes, bool] = {}

    def see(self, output: bytes) -> None:
        self.mid_line = not output.endswith(b"\n")
        for modes, switch in _SWITCH.findall(output):
            self._switched |= dict.fromkeys(modes.split(b";"), switch == b"h")

    def undoing(self) -> bytes:
        off = (b"\x1b[?%bl" % mode for mode in _OFF_BY_DEFAULT if self._switched.get(mode))
        on = (b"\x1b[?%bh" % mode for mode in _ON_BY_DEFAULT if not self._switched.get(mode, True))
        return b"".join((*off, *on, b"\x1b[0m"))


@contextmanager
def lent_terminal(raw: bool, screen: ScreenModes) -> Iterator[None]:
    """With `raw` each key comes at once and as it is; otherwise only the key that detaches."""
    before = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        if before and raw:
            tty.setraw(0, termios.TCSADRAIN)
        elif before:
            lines = termios.tcgetattr(0)
            lines[tty.CC][termios.VEOL] = DETACH_KEY
            termios.tcsetattr(0, termios.TCSADRAIN, lines)
        yield
    finally:
        with suppress(termios.error, OSError):  # the terminal may be gone
            if before:
                termios.tcsetattr(0, termios.TCSANOW, before)
            if os.isatty(1):
                os.write(1, screen.undoing() + b"\n" * screen.mid_line)


_ANSWER_SECONDS = 0.3  # for what the last of a piped input brings about
_GOODBYE_SECONDS = 2


async def attach_to(address: Address, service: str) -> None:
    async with converse(address, f"/services/{quote(service, safe='')}/attach") as channel:
        raw = Notice.from_json(await channel.receive()).tty and os.isatty(0)
        attachment, left = _Attachment(channel, raw), asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            loop.add_signal_handler(number, left.set)
        loop.add_signal_handler(signal.SIGWINCH, attachment.resized.set)
        if os.isatty(0):
            how = "" if raw else ' It has no "tty", so it gets whole lines.'
            note(f"Attached to {service}.{how} Ctrl-] detaches and leaves it running.")
        with lent_terminal(raw, attachment.screen):
            ending = await race(
                attachment.show(), attachment.send_keys(), attachment.send_sizes(), left.wait()
            )
    with suppress(OSError):  # after a hang-up
        if ending and isinstance(ending, str):
            note(ending)
        elif os.isatty(0):
            note(f"Detached. {service} runs on.")


class _Attachment:
    def __init__(self, channel: Channel, raw: bool) -> None:
        self.screen = ScreenModes()
        self.resized = asyncio.Event()
        self._channel = channel
        self._raw = raw

    async def show(self) -> str:
        """Returns the agent's last word."""
        while True:
            message = await self._channel.receive_any()
            if isinstance(message, bytes):
                self.screen.see(message)
                write_output(message)
            elif (notice := Notice.from_json(message)).last:
                return notice.text
            else:
                note("\r\n" * self.screen.mid_line + f"[{notice.text}]\r")
                self.screen.mid_line = False

    async def send_sizes(self) -> None:
        while True:
            self.resized.clear()
            with suppress(OSError, ChannelClosed):
                columns, rows = os.get_terminal_size(0)
                await self._channel.send(Gesture(Window(rows, columns)))
            await self.resized.wait()

    async def send_keys(self) -> None:
        typed: asyncio.Queue[bytes] = asyncio.Queue(1)
        loop, by_hand = asyncio.get_running_loop(), os.isatty(0)
        threading.Thread(target=_read_stdin, args=(loop, typed), daemon=True).start()
        with suppress(ChannelClosed):  # `show` has the reason
            while keys := await typed.get():
                keys, detach, _ = keys.partition(DETACH_KEY) if by_hand else (keys, b"", b"")
                if detach and not self._raw:  # the key was echoed, and ends no line
                    self.screen.mid_line = True
                elif keys:
                    await self._channel.send(keys)
                if detach:
                    break
            await asyncio.sleep(0 if by_hand else _ANSWER_SECONDS)
            await self._channel.send(Gesture(leave=True))
        await asyncio.sleep(_GOODBYE_SECONDS if by_hand else 15 * _GOODBYE_SECONDS)


def _read_stdin(loop: asyncio.AbstractEventLoop, typed: asyncio.Queue[bytes]) -> None:
    """In a thread, since an event loop can't wait on a file. Empty bytes mark the end."""
    keys = None
    with suppress(RuntimeError, CancelledError):  # the loop has ended
        while keys != b"":
            try:
                select([0], [], [])
                keys = os.read(0, 65_536)
            except OSError:
                keys = b""
            asyncio.run_coroutine_threadsafe(typed.put(keys), loop).result()
