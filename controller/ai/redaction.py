"""What an AI must not be told, and what must not be kept of what it says."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ...core.paths import DataDir, user_state_folder
from ...core.process.environment import OWN_CREDENTIALS
from ...core.process.runtime import RuntimeDir
from ...core.protocol.conversation import Message
from ...core.secret_keys import looks_secret
from ..plan.plan import Plan
from ..state.config.ai_definitions import masked_by
from ..state.store.layout import AGENTS, KEY


def masked(message: Message, mask: Callable[[str], str]) -> Message:
    return replace(
        message,
        text=mask(message.text),
        action=message.action and replace(message.action, input=mask(message.action.input)),
        choices=tuple(replace(choice, label=mask(choice.label)) for choice in message.choices),
        design=message.design and masked_by(message.design, mask),
    )


def secrets_in(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The tool inherits these, its own API key among them, and may repeat them."""
    return tuple(v for k, v in environment.items() if k in OWN_CREDENTIALS or looks_secret(k, v))


def private_places(data: DataDir, plan: Plan) -> list[Path]:
    """The files and folders that hold keys, tokens or plain secrets."""
    own = (data.path / name for name in (KEY, AGENTS, "run", "history", "backups"))
    paths = [*own, *plan.env_files, user_state_folder(), RuntimeDir.of(data).path.parent]
    return list(dict.fromkeys(each for path in paths for each in (path, path.resolve())))
