"""runeya notify"""

import click

from ...core.errors import BadRequest, RuneyaError
from ..arguments.options import json_option
from ..arguments.secret_input import read_value, secret_in_argv
from ..client.names import complete_names
from ..group import Group
from ..views.output import note, print_json, print_table, result, show_error, warn
from .editing import one_line, open_store, report

_kinds = click.argument("kinds", metavar="KIND...", nargs=-1, required=True)
_personal = click.option("--personal", is_flag=True, help="For this checkout alone.")
_service = click.argument("service", shell_complete=complete_names)


@click.group(cls=Group, invoke_without_command=True)
@json_option
@click.pass_context
def notify(context: click.Context, as_json: bool) -> None:
    """Choose which notifications you get, and where.

    With no command, it shows the preferences, the muted services and the channels.

    \b
    Examples:
      runeya notify add desktop && runeya notify test
      runeya notify off service_error_log --personal
      runeya notify mute worker
    """
    if context.invoked_subcommand is None:
        context.invoke(list_settings, as_json=as_json)


@notify.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """Show the preferences, the muted services and the channels.

    \b
    Examples:
      runeya notify list --json
    """
    from ...controller.state.notifications.overview import overview

    store = open_store()
    stack = store.load()
    for warning in stack.warnings:
        warn(warning)
    settings = overview(stack, store)
    if as_json:
        print_json(settings.to_json())
        return
    print_table(
        ["KIND", "NOTIFY"],
        [
            [kind, ("on" if on else "off") + (" (personal)" if kind in settings.personal else "")]
            for kind, on in settings.preferences.items()
        ],
    )
    muted = (stack.label(stack.service(service_id)) for service_id in settings.muted)
    result(f"\nMuted: {', '.join(muted) or 'none'}\n")
    rows = [
        [c.name, c.kind, one_line(f"broken: {c.problem}" if c.problem else c.target)]
        for c in settings.channels
    ]
    if rows:
        print_table(["CHANNEL", "KIND", "TARGET"], rows)
        for channel in settings.channels:
            if channel.paired:
                result(one_line(f"'{channel.name}' is paired with {', '.join(channel.paired)}."))
            if channel.chat_problem:
                warn(f"Chat through '{channel.name}' fails. {channel.chat_problem}")
    else:
        result("There is no channel yet. Add one with: runeya notify add desktop")


@notify.command()
@_kinds
@_personal
def on(kinds: tuple[str, ...], personal: bool) -> None:
    """Turn kinds of notification on.

    \b
    Examples:
      runeya notify on ai_conversation_complete ai_conversation_error
    """
    _prefer(dict.fromkeys(kinds, True), personal)


@notify.command()
@_kinds
@_personal
def off(kinds: tuple[str, ...], personal: bool) -> None:
    """Turn kinds of notification off.

    \b
    Examples:
      runeya notify off service_error_log --personal
    """
    _prefer(dict.fromkeys(kinds, False), personal)


@notify.command("set")
@click.argument("kind")
@click.argument("value", metavar="true|false", type=click.BOOL)
@_personal
def set_preference(kind: str, value: bool, personal: bool) -> None:
    """Turn one kind of notification on or off.

    \b
    Examples:
      runeya notify set service_health_changed false
    """
    _prefer({kind: value}, personal)


def _prefer(preferences: dict[str, bool], personal: bool) -> None:
    from ...controller.state.edits.notifications import set_preferences

    report(set_preferences(open_store(), preferences, personal=personal))


@notify.command()
@_service
def mute(service: str) -> None:
    """Turn off notifications about a service, in this checkout.

    \b
    Examples:
      runeya notify mute worker
    """
    from ...controller.state.edits.notifications import set_muted

    report(set_muted(open_store(), service, muted=True))


@notify.command()
@_service
def unmute(service: str) -> None:
    """Turn notifications about a service back on.

    \b
    Examples:
      runeya notify unmute worker
    """
    from ...controller.state.edits.notifications import set_muted

    report(set_muted(open_store(), service, muted=False))


# Stray arguments are taken in, since click would print them back, and one may be the secret.
@notify.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.argument("kind")
@click.argument("name", required=False)
@click.option("--chat-id", metavar="ID", help="Telegram: the chat to write to.")
@click.option("--server", metavar="URL", help="Telegram: a Bot API server of your own.")
@click.pass_context
def add(
    context: click.Context, kind: str, name: str | None, chat_id: str | None, server: str | None
) -> None:
    """Add a channel: desktop, slack, discord, telegram or webhook.

    The webhook's URL, or the bot's token, is read from a prompt or stdin, and stored encrypted.

    \b
    Examples:
      runeya notify add desktop
      runeya notify add slack team < webhook-url.txt
      runeya notify add telegram --chat-id 123456789
    """
    from ...controller.state.edits.notifications import add_channel, name_for_channel
    from ...controller.state.models.channel import ChannelKind
    from ...controller.state.notifications.destination import channel_kind

    chosen = channel_kind(kind)
    if context.args or ":" in (name or ""):
        raise secret_in_argv(f"runeya notify add {chosen}")
    if chosen is ChannelKind.TELEGRAM and not chat_id:
        raise BadRequest("A telegram channel needs a chat.", "Give its id with --chat-id.")
    if chosen is not ChannelKind.TELEGRAM and (chat_id or server):
        raise BadRequest("--chat-id and --server are for telegram alone.", "Leave them out.")
    store = open_store()
    name_for_channel(store.inspect().stack, store.keyring(), chosen, name)  # before the prompt
    url, token = server, None
    if chosen is ChannelKind.TELEGRAM:
        token = read_value("the bot's token")
    elif chosen is not ChannelKind.DESKTOP:
        url = read_value("the webhook's URL")
    report(add_channel(store, chosen, name, url=url, token=token, chat_id=chat_id))


@notify.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove a channel.

    \b
    Examples:
      runeya notify rm team
    """
    from ...controller.state.edits.notifications import remove_channel

    report(remove_channel(open_store(), name))


@notify.command()
@click.argument("name", required=False)
def pair(name: str | None) -> None:
    """Let a Telegram chat ask the AI about the stack, and answer scenarios' questions.

    It prints a one-time code to send to the channel's bot. Runs from a chat are read-only.

    \b
    Examples:
      runeya notify pair
    """
    from ...controller.state.edits.notifications import pair_chat
    from ...controller.state.notifications.pairing import CODE_MINUTES

    code = pair_chat(open_store(), name)
    note(f"Within {CODE_MINUTES} minutes, and with the stack up, send this to your bot:")
    result(f"/pair {code}")
    note("If it does not answer, see why with: runeya notify")


@notify.command()
@click.argument("name", required=False)
def unpair(name: str | None) -> None:
    """Stop answering a Telegram channel's chats. Notifications go on.

    \b
    Examples:
      runeya notify unpair
    """
    from ...controller.state.edits.notifications import unpair_chats

    report(unpair_chats(open_store(), name))


@notify.command("test")
@click.argument("name", required=False)
@click.pass_context
def send_tests(context: click.Context, name: str | None) -> None:
    """Send a test to one channel, or to all. The stack need not be running.

    \b
    Examples:
      runeya notify test
      runeya notify test team
    """
    import asyncio

    from ...controller.observe.notifications.sending import send_test
    from ...controller.state.edits.notifications import find_channel
    from ...controller.state.models.channel import by_name

    store = open_store()
    stack = store.inspect().stack  # a fault in another file is no reason not to test
    if not stack.local.channels:
        store.load()
        raise RuneyaError("There is no channel to test.", "Add one: runeya notify add desktop")
    if name:
        find_channel(stack, name)

    async def reaches(channel: str) -> bool:
        try:
            result(await send_test(stack, store.keyring(), channel))
        except RuneyaError as error:
            show_error(error)
            return False
        return True

    async def all_are_reached() -> bool:
        return all(
            await asyncio.gather(*map(reaches, [name] if name else by_name(stack.local.channels)))
        )

    if not asyncio.run(all_are_reached()):
        context.exit(1)
