"""How this machine is, as a controller is told."""

import os

from ...core.clock import epoch_us
from ...core.protocol.control import HostStats
from ...core.version import VERSION


def take_pulse() -> HostStats:
    return HostStats(epoch_us(), VERSION, round(os.getloadavg()[0], 2), os.cpu_count() or 1)
