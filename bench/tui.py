"""The terminal UI in a flood: how soon a key is drawn, and what its memory does.

Run it with: .venv/bin/python -m bench.tui [FLOODS]
"""

import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil

RUNEYA = str(Path(sys.executable).with_name("runeya"))
LINES = 2_000_000
_FLOOD = f'while read n < gate; do seq -f "L%07.0f-$n $(printf %060d 0)" {LINES}; done'
_PAUSE_SECONDS = 0.05


class Terminal:
    def __init__(self, master: int) -> None:
        self._master = master
        self.drawn = b""

    def read(self, seconds: float) -> None:
        if select.select([self._master], [], [], seconds)[0]:
            self.drawn += os.read(self._master, 2**20)

    def press(self, key: bytes, expected: bytes) -> float:
        """Return the milliseconds from writing `key` until `expected` is drawn."""
        start, began = len(self.drawn), time.monotonic()
        os.write(self._master, key)
        while expected not in self.drawn[start:]:
            if time.monotonic() > began + 60:
                raise TimeoutError(f"{expected!r} never showed.")
            self.read(0.1)
        return (time.monotonic() - began) * 1000


def measure(terminal: Terminal, ui: psutil.Process, gate: Path, floods: int) -> None:
    print("| Lines so far | Keys | Median key | Slowest key | Memory |")
    print("|---|---|---|---|---|")
    terminal.press(b"/", b"earch all")  # the field shows each key, while the log flows above it
    for flood in range(1, floods + 1):
        gate.write_text(f"{flood}\n")
        terminal.drawn, times, deadline = b"", [], time.monotonic() + 300
        while f"L{LINES}-{flood}".encode() not in terminal.drawn:
            if time.monotonic() > deadline:
                raise TimeoutError("The last line never showed.")
            for key, expected in ((b"@", b"@"), (b"\x7f", b"earch all")):
                times.append(terminal.press(key, expected))
                resume = time.monotonic() + _PAUSE_SECONDS
                while (left := resume - time.monotonic()) > 0:
                    terminal.read(left)
        keys = f"{len(times)} | {statistics.median(times):.0f} ms | {max(times):.0f} ms"
        print(f"| {flood * LINES:,} | {keys} | {ui.memory_info().rss / 2**20:.1f} MiB |")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as folder:
        root = Path(folder)
        environment = {**os.environ, "XDG_STATE_HOME": folder, "TERM": "xterm-256color"}
        os.mkfifo(root / "gate")
        (root / ".runeya").mkdir()
        service = {"name": "flood", "command": _FLOOD, "shell": True, "readyAfterMs": 0}
        (root / ".runeya" / "services.json").write_text(json.dumps([service]))
        master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 140))

        def runeya(*words: str, terminal: int = subprocess.DEVNULL) -> psutil.Popen:
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
            return psutil.Popen([RUNEYA, *words], cwd=root, env=environment, **streams)

        runeya("up", "-d").wait()
        ui, terminal = runeya("tui", terminal=slave), Terminal(master)
        try:
            terminal.press(b"", b"started (pid")
            measure(terminal, ui, root / "gate", int(sys.argv[1]) if sys.argv[1:] else 5)
        finally:
            ui.kill()
            ui.wait()
            runeya("down").wait()


if __name__ == "__main__":
    main()
