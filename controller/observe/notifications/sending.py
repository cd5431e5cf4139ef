"""One attempt to send a notification, to a channel of any kind."""

from ....core.errors import RuneyaError
from ...state.config.stack import Stack
from ...state.edits.notifications import find_channel
from ...state.models.channel import ChannelKind
from ...state.notifications.destination import Destination, open_channel
from ...state.secrets.keyring import Keyring
from .notice import TEST_NOTICE, Notice

TIMEOUT = 10.0


async def send(destination: Destination, notice: Notice, timeout: float = TIMEOUT) -> None:
    if destination.kind is ChannelKind.DESKTOP:
        from .desktop import show

        await show(notice, timeout)
    else:
        from .posting import post

        await post(destination, notice, timeout)


async def send_test(stack: Stack, keyring: Keyring, name: str) -> str:
    """With no retry, since someone is waiting for the answer."""
    channel = find_channel(stack, name)
    try:
        await send(open_channel(name, channel, keyring), TEST_NOTICE)
    except RuneyaError as error:
        raise RuneyaError(f"The test did not reach '{name}'. {error.message}", error.fix) from None
    return f"Sent a test to '{name}'."
