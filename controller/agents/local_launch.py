"""Starting the local agent. This module is light, so an exec need not wait for any import."""

import subprocess
from importlib import import_module

from ...core.paths import DataDir
from ...core.process.daemon import bare_environment, launch, python_command
from ...core.process.loading import loading_quickly
from ...core.process.runtime import RuntimeDir

_USED_BY_BOTH = ("http_server", "logs.masking", "protocol.channel", "protocol.control")


def launch_agent(data: DataDir, runtime: RuntimeDir, fork: bool = False) -> subprocess.Popen[bytes]:
    """Start the agent, which does nothing until it has read the passphrase from its stdin.

    With `fork`, what both daemons use is loaded once, and they share the pages that neither writes.
    """
    if fork:
        with loading_quickly():
            for name in _USED_BY_BOTH:
                import_module(f"runeya.core.{name}")
    argv = [*python_command("runeya.agent"), str(runtime.path), str(data.logs)]
    argv += [str(runtime.backup)] if runtime.backup else []
    return launch(argv, bare_environment(), runtime.agent.log, fork=fork)
