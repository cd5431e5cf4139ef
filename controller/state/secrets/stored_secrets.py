"""Every place in a stack where a ciphertext belongs, and the command that sets it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from shlex import join

from ....core.secret_keys import credentials_in, is_placeholder
from ..config.stack import Stack
from ..models.channel import by_name
from ..models.ciphertext import is_ciphertext
from ..store.layout import ENVIRONMENTS, LOCAL


@dataclass(frozen=True, slots=True)
class StoredSecret:
    place: str
    key: str
    value: str = field(repr=False)
    arguments: tuple[str, ...]

    @property
    def command(self) -> str:
        return join(("runeya", *self.arguments))


def stored_secrets(stack: Stack) -> Iterator[StoredSecret]:
    for environment in stack.environments:
        place = f"{ENVIRONMENTS}, environment '{environment.name}'"
        for variable in environment.variables.values():
            if variable.secret:
                arguments = ("env", "set", variable.key, "--secret", "--env", environment.name)
                yield StoredSecret(place, variable.key, variable.value, arguments)
    for service in stack.services:
        label = stack.label(service)
        place = f"{stack.file_of(service)}, service '{label}'"
        for secret in service.env_secrets:
            yield StoredSecret(
                place, secret.key, secret.value, ("secret", "set", label, secret.key)
            )
        for link in service.environments:
            for override in link.overrides.values():
                if override.secret:
                    arguments = ("secret", "set", label, override.key, "--env", link.activate_on)
                    yield StoredSecret(place, override.key, override.value, arguments)
    for personal in stack.local.overrides.variables:
        if personal.secret:
            arguments = ("env", "set", personal.key, "--secret", "--personal")
            arguments += ("--env", personal.environment) if personal.environment else ()
            arguments += ("--service", personal.service) if personal.service else ()
            yield StoredSecret(LOCAL, personal.key, personal.value, arguments)
    for name, channel in by_name(stack.local.channels).items():
        for key, value in channel.credentials.items():
            if is_ciphertext(value):  # plain text is that channel's fault, and must block no `up`
                arguments = ("notify", "add", channel.kind, name)
                yield StoredSecret(f"{LOCAL}, channel '{name}'", key, value, arguments)
    for key, value in (stack.local.backup.s3.credentials if stack.local.backup.s3 else {}).items():
        if is_ciphertext(value):
            yield StoredSecret(f"{LOCAL}, backup", key, value, ("backup", "set", "--credentials"))


def unmarked_secrets(stack: Stack) -> set[str]:
    """Find the credentials inside plain values, and the personal values that replace a secret."""
    personal = [each for each in stack.local.overrides.variables if not each.secret]
    tables = [environment.variables for environment in stack.environments]
    tables += (link.overrides for service in stack.services for link in service.environments)
    values = [each.value for table in tables for each in table.values() if not each.secret]
    values += (value for service in stack.services for value in service.env.values())
    values += (each.value for each in personal)
    keys = {secret.key for secret in stored_secrets(stack)}
    replacing = {v.value for v in personal if v.key in keys and not is_placeholder(v.value)}
    return replacing.union(*map(credentials_in, values)) - {""}
