"""A service's stop policy, carried out on its tree."""

import signal
from collections.abc import Callable, Mapping

from ...core.concurrency import within
from ...core.errors import RuneyaError
from ...core.logs.levels import Level
from ...core.protocol.spec import ProcessSpec
from .spawner import Spawner
from .tree import Tree

Speak = Callable[[str, Level | None], None]


async def stop_gently(
    tree: Tree, spec: ProcessSpec, base: Mapping[str, str], launcher: Spawner, say: Speak
) -> bool:
    """Returns whether the tree ended within its timeout."""
    policy = spec.stop
    grace = policy.timeout_ms / 1000
    still_serving = not tree.run.exited.is_set() or (spec.daemon and tree.run.code == 0)

    async def stop() -> None:
        if policy.argv and still_serving:
            head = tree.leader if tree.run.code is None else await tree.main()
            if await _stop_command(spec, base, launcher, say) and head:
                # Such commands often just ask. Give that half of the time, then signal after all.
                await within(grace / 2, tree.outlast([head]))
        await tree.terminate(getattr(signal, policy.signal, signal.SIGTERM), policy.scope)

    return await within(grace, stop())


async def _stop_command(
    spec: ProcessSpec, base: Mapping[str, str], launcher: Spawner, say: Speak
) -> bool:
    try:
        code, output = await launcher.run_command(spec, base, spec.stop.argv, None)
    except RuneyaError as error:
        say(f"the stop command failed: {error}", Level.WARN)
        return False
    if code:
        said = output.decode(errors="replace").strip()
        say(f"the stop command exited with code {code}{': ' + said if said else ''}", Level.WARN)
    return code == 0
