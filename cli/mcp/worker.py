"""Tool calls, one at a time, in a process that ends when its stdin closes.

So a search or a wait holds up no other call, and outlives neither a cancellation nor the server.
"""

import gc
import json
import os
import signal
import sys
import threading
import time
from queue import SimpleQueue

from .answers import Setting
from .tools import find_tool

_CLEAN_UP_SECONDS = 5


def main() -> None:
    jobs = SimpleQueue[bytes]()
    gc.freeze()  # or Python would look through all that it imported as it exits
    # Not SIGINT, which tells a stop in progress to kill.
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit(1))
    threading.Thread(target=_read_until_closed, args=(jobs,), daemon=True).start()
    while True:
        job = json.loads(jobs.get())
        tool = find_tool(job["tool"], read_only=False)
        answer = tool.answer(Setting.from_json(job["setting"]), tool.arguments(**job["arguments"]))
        print(answer.dumps(), flush=True)


def _read_until_closed(jobs: SimpleQueue[bytes]) -> None:
    # Not through `sys.stdin`: Python aborts at its exit if a thread holds that file's lock.
    with open(0, "rb", closefd=False) as stdin:
        while (line := stdin.readline()).endswith(b"\n"):
            jobs.put(line)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main()
