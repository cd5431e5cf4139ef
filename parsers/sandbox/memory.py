"""How much memory the worker has, and may have."""

import resource
import sys

_PAGE = resource.getpagesize()


def footprint() -> int:
    """Bytes of data. On Linux this is what RLIMIT_DATA counts; elsewhere, the peak resident size."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statm:
            return int(statm.read(200).split()[5]) * _PAGE
    except OSError:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024


def limit_data(size: int) -> None:
    """RLIMIT_AS would be no use: V8 reserves terabytes of addresses."""
    if sys.platform == "linux":  # macOS does not apply it to mappings, and has only the watchdog
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
