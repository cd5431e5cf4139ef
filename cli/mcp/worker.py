"""One tool call, in a process of its own, which ends when its stdin closes.

So a search or a wait holds up no other call, and outlives neither a cancellation nor the server.
"""

import json
import os
import signal
import sys
import threading
import time

from .answers import Setting
from .tools import find_tool

_CLEAN_UP_SECONDS = 5


def main() -> None:
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        return
    job = json.loads(line)
    tool = find_tool(job["tool"], read_only=False)
    # Not SIGINT, which tells a stop in progress to kill.
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit(1))
    threading.Thread(target=_end_with_stdin, daemon=True).start()
    answer = tool.answer(Setting.from_json(job["setting"]), tool.arguments(**job["arguments"]))
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    print(answer.dumps(), flush=True)


def _end_with_stdin() -> None:
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main()
