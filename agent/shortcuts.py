"""Running a shortcut. What it prints goes into its service's log, between lines that say so."""

from collections import deque

from ..core.errors import RuneyaError
from ..core.logs.ansi import strip_escapes
from ..core.logs.levels import Level
from ..core.shortcut import ShortcutResult, ShortcutRun
from .hosted_stack import HostedStack
from .logs.lines import Cut, LineCutter
from .supervision.launcher import Launcher

_KEPT_BYTES = 64 * 1024


async def run_shortcut(
    stack: HostedStack, launcher: Launcher, asked: ShortcutRun
) -> ShortcutResult | RuneyaError:
    """It returns an error rather than raising it, since it outlives a caller who hangs up."""
    supervisor = stack.supervisors.get(asked.spec.id)
    base = stack.environment(supervisor.next.base if supervisor else None)
    cutter, tail = LineCutter(), deque[int](maxlen=_KEPT_BYTES)

    def say(text: str, level: Level | None = None) -> None:
        if supervisor:
            supervisor.log.say(text, level)

    def keep(cuts: list[Cut]) -> None:
        for cut in cuts:
            tail.extend(cut.text[-_KEPT_BYTES:])
            say(cut.text[:-1].decode())

    say(f"running the shortcut '{asked.label}'")
    try:
        code = await launcher.stream_command(
            asked.spec, base, asked.argv, None, lambda data: keep(cutter.feed(data, stack.masker))
        )
    except RuneyaError as error:
        say(f"the shortcut '{asked.label}' can't start: {error}", Level.WARN)
        return RuneyaError(stack.masker.mask_text(f"'{asked.label}' can't start: {error}"))
    keep(cutter.finish(stack.masker))
    code = 128 - code if code and code < 0 else code
    ending = "was ended" if code is None else f"exited with code {code}"
    say(f"the shortcut '{asked.label}' {ending}", None if code == 0 else Level.WARN)
    return ShortcutResult(code, strip_escapes(bytes(tail)).decode(errors="ignore"))
