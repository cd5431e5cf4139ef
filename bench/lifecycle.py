"""Starting, keeping, listing and stopping services that do nothing."""

import time
from math import inf

from .processes import descendants, is_alive, settle, tool_processes, wait
from .search import median_seconds
from .tools import Result, Tool
from .workload import Workload


def sleepers(tool: Tool, work: Workload) -> Result:
    tool.prepare({f"s{number}": "exec sleep 1000" for number in range(work.services)})
    start = tool.start()
    time.sleep(1.5)  # until each tool counts them as started
    settle()
    mib = sum(process.memory_full_info().pss for process in tool_processes()) / 2**20
    status = median_seconds(tool, *tool.status_command())
    running, began = descendants(), time.monotonic()
    tool.spawn(tool.stop_command())

    def all_gone() -> bool:
        while running and not is_alive(running[-1]):
            running.pop()
        return not running

    stopped = wait(all_gone)
    stop = time.monotonic() - began if stopped else inf
    return {"start": start, "mib": mib, "status": status, "stop": stop}
