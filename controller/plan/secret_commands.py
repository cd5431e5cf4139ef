"""Secrets that come from a command. A plan holds a stand-in, and the value stays in memory."""

import asyncio
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_text_escapes
from ...core.logs.masking import Masker
from ...core.protocol.spec import FROM_COMMAND, ProcessSpec, inherited
from ...core.secret_keys import guessed_secrets

_STAND_IN = re.compile(f"\0{re.escape(FROM_COMMAND)}([^\0]*)\0")
_LONGEST = 128 * 1024


class SecretCommand(NamedTuple):
    key: str
    command: str
    timeout_ms: int

    @property
    def stand_in(self) -> str:
        return inherited(FROM_COMMAND + json.dumps(self))


Results = dict[SecretCommand, str | RuneyaError]


def commands_in(texts: Iterable[str]) -> list[SecretCommand]:
    found = (each for text in texts if "\0" in text for each in _STAND_IN.findall(text))
    return [SecretCommand(*json.loads(each)) for each in dict.fromkeys(found)]


def fill_text(text: str, results: Results) -> str:
    def value(match: re.Match[str]) -> str:
        command = SecretCommand(*json.loads(match[1]))
        if command not in results:
            raise RuneyaError(f"The command of {command.key} has not run yet.", "Run: runeya up")
        if isinstance(result := results[command], RuneyaError):
            raise result.with_traceback(None)
        return result

    return _STAND_IN.sub(value, text)


def fill_spec(spec: ProcessSpec, results: Results) -> ProcessSpec:
    if not (commands := commands_in(spec.env.values())):
        return spec
    env = {key: fill_text(value, results) for key, value in spec.env.items()}
    values = (fill_text(command.stand_in, results) for command in commands)
    return replace(spec, env=env, secrets=(*spec.secrets, *values))


async def run_commands(
    commands: Iterable[SecretCommand], environment: Mapping[str, str], root: Path
) -> Results:
    """Run them one after another, so that a password manager asks to be unlocked only once."""
    results: Results = {}
    for command in commands:
        try:
            results[command] = await _run(command, environment, root)
        except RuneyaError as problem:
            results[command] = problem
    return results


async def _run(secret: SecretCommand, environment: Mapping[str, str], root: Path) -> str:
    from ...core.process.reaped import spawned

    def failure(
        cause: str, fix: str = "Try it in your shell, and sign in if it asks."
    ) -> RuneyaError:
        return RuneyaError(f"The command of the secret {secret.key} {cause}.", fix)

    output = b""
    async with spawned(("/bin/sh", "-c", secret.command), environment, root, "") as process:
        try:
            async with asyncio.timeout(secret.timeout_ms / 1000):
                while len(output) <= _LONGEST and (more := await process.read(_LONGEST)):
                    output += more
        except TimeoutError:
            raise failure(
                f"took over {secret.timeout_ms / 1000:g} s",
                "It has no terminal to ask on, so sign in first. Or raise its timeoutMs.",
            ) from None
    if len(output) > _LONGEST:
        raise failure("printed over 128 KiB", "Have it print the value alone.")
    value = output.decode(errors="replace").rstrip("\r\n")
    if process.code:
        said = strip_text_escapes(process.stderr.decode(errors="replace"))
        said = Masker([value, *guessed_secrets(environment)]).mask_text(said)
        last = "".join(filter(str.isprintable, said.strip().rpartition("\n")[2]))[:300].rstrip(".")
        raise failure(f"exited with code {process.code}" + f": {last}" * bool(last))
    if not value or "\0" in value or "\ufffd" in value:
        raise failure(
            "printed no UTF-8 text", "Have it print the value, in base64 if it is binary."
        )
    return value
