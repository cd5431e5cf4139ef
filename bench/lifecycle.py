"""Starting, keeping, listing and stopping services that do nothing."""

import resource
import time
from math import inf

import psutil

from .processes import cpu_seconds, descendants, is_alive, settle, tool_processes, wait
from .search import median_seconds
from .tools import Result, Tilt, Tool
from .workload import Workload

_IDLE_SECONDS = 20
_SHELLS_FILE_LIMIT = 1024


def sleepers(tool: Tool, work: Workload) -> Result:
    start = start_sleepers(tool, work.services)
    if isinstance(tool, Tilt):  # `tilt down` leaves local resources running
        return {"start": start, "mib": pss_mib(tool_processes())}
    before = cpu_seconds()
    time.sleep(_IDLE_SECONDS)
    idle = {"cpu": cpu_seconds() - before, "mib": pss_mib(tool_processes())}
    status = median_seconds(tool, *tool.status_command())
    return {"start": start, **idle, "status": status, "stop": stop(tool)}


def crowd(tool: Tool, _: Workload) -> Result:
    return _start_and_stop(tool, 500)


def hundreds(tool: Tool, _: Workload) -> Result:
    return _from_a_shells_limit(tool, 200)


def thousands(tool: Tool, _: Workload) -> Result:
    return _from_a_shells_limit(tool, 2000)


def _from_a_shells_limit(tool: Tool, count: int) -> Result:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (_SHELLS_FILE_LIMIT, limits[1]))
    try:
        return _start_and_stop(tool, count)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def _start_and_stop(tool: Tool, count: int) -> Result:
    return {
        "start": start_sleepers(tool, count),
        "mib": pss_mib(tool_processes()),
        "stop": stop(tool),
    }


def start_sleepers(tool: Tool, count: int) -> float:
    tool.prepare({f"s{number}": "exec sleep 1000" for number in range(count)})
    seconds = tool.start()
    time.sleep(3)  # until each tool counts them as started, and has loaded what it loads late
    settle()
    return seconds


def pss_mib(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def stop(tool: Tool) -> float:
    running, began = descendants(), time.monotonic()
    tool.spawn(tool.stop_command())

    def all_gone() -> bool:
        while running and not is_alive(running[-1]):
            running.pop()
        return not running

    return time.monotonic() - began if wait(all_gone) else inf
