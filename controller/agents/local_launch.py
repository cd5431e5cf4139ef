"""Spawning the local agent. It imports nothing heavy, so both daemons can load side by side."""

import subprocess

from ...core.paths import DataDir
from ...core.process.daemon import bare_environment, launch, python_command
from ...core.process.runtime import RuntimeDir


def launch_agent(data: DataDir, runtime: RuntimeDir) -> subprocess.Popen[bytes]:
    """It does nothing until it has read the passphrase from its stdin."""
    argv = [*python_command("runeya.agent"), str(runtime.path), str(data.logs)]
    argv += [str(runtime.backup)] if runtime.backup else []
    return launch(argv, bare_environment(), runtime.agent.log)
