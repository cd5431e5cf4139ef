"""runeya key"""

from pathlib import Path

import click

from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..arguments.secret_input import read_value, secret_in_argv
from ..group import Group
from ..views.output import note, print_json, result, warn
from .editing import open_store, report

# Stray arguments are taken in, since click would print them back, and one may be the password.
_TAKE_STRAYS = {"allow_extra_args": True, "ignore_unknown_options": True}


@click.group(cls=Group)
def key() -> None:
    """Share, rotate and move the key that encrypts the secrets.

    \b
    Examples:
      runeya key share ada ada.pub       for a teammate, with no password
      runeya key export team.key.json    for a teammate, under a password
      runeya key import team.key.json
      runeya key rotate
    """


@key.command(context_settings=_TAKE_STRAYS)
@click.argument("file", required=False)
@click.option("-o", "--output", metavar="FILE", help="The same as FILE.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--bare", is_flag=True, help="The key in hex with no password, for RUNEYA_KEY.")
@click.pass_context
def export(
    context: click.Context, file: str | None, output: str | None, force: bool, bare: bool
) -> None:
    """Write the key in an envelope that a password protects.

    The password comes from a prompt or stdin. With no FILE, the envelope goes to stdout.

    \b
    Examples:
      runeya key export team.key.json
      runeya key export --bare | gh secret set RUNEYA_KEY
    """
    from ...controller.state.secrets.cipher import key_id
    from ...controller.state.secrets.envelope import Envelope
    from ...controller.state.secrets.sharing import key_to_share
    from ...core.files import write_atomically
    from ..arguments.envelope_input import choose_password

    _refuse_strays(context, file, "export")
    if file and output:
        raise BadRequest("There are two files to write.", "Give FILE or --output, not both.")
    path = _destination(file or output, force)
    shared, warnings = key_to_share(open_store())
    for warning in warnings:
        warn(warning)
    text = shared.hex() if bare else Envelope.around(shared, choose_password()).render()
    if path is None:
        result(text)
    else:
        write_atomically(path, f"{text}\n".encode())
        result(f"Wrote the key {key_id(shared)} to {path}.")
    if not bare:
        note("Send the password by another channel. To take the key in: runeya key import FILE")


@key.command("import", context_settings=_TAKE_STRAYS)
@click.argument("file", required=False)
@click.option("--retired", is_flag=True, help="Only read with it, and keep the current key.")
@click.pass_context
def take_in(context: click.Context, file: str | None, retired: bool) -> None:
    """Take in an exported key, and put everything under it.

    It is first checked against the stored secrets. This also fixes a merge that has mixed the
    secrets of two keys. The password comes from a prompt or stdin. With no FILE, paste the
    envelope.

    \b
    Examples:
      runeya key import team.key.json
      runeya key import team.key.json < password.txt
    """
    from ...controller.state.secrets.sharing import import_key
    from ...controller.state.store.document import refuse_unknown_schema
    from ..arguments.envelope_input import read_envelope

    _refuse_strays(context, file, "import")
    store = open_store()
    refuse_unknown_schema(store.folder)  # before the prompt
    envelope, password = read_envelope(file)
    report(import_key(store, envelope.open(password), as_retired=retired))


@key.command()
@click.argument("name", required=False)
@click.argument("public_key", nargs=-1)
def share(name: str | None, public_key: tuple[str, ...]) -> None:
    """Encrypt the key to a teammate's SSH or age public key, in a committed file.

    Their clone then runs with no password. PUBLIC_KEY is the key itself, a file of keys, or - for
    stdin. With no NAME, list the teammates.

    \b
    Examples:
      runeya key share ada ~/Downloads/id_ed25519.pub
      curl https://github.com/USER.keys | runeya key share ada -
    """
    from ...controller.state.secrets import teammates

    if name is None:
        return result(teammates.describe(open_store()))
    return report(teammates.share(open_store(), name, teammates.read_public_keys(public_key)))


@key.command()
@click.argument("name")
def unshare(name: str) -> None:
    """Remove a teammate, rotate the key for the rest, and list the secrets to change.

    \b
    Examples:
      runeya key unshare ada
    """
    from ...controller.state.secrets import teammates

    report(teammates.unshare(open_store(), name))


@key.command()
@click.argument("private_key", required=False, type=click.Path(True, path_type=Path))
def unlock(private_key: Path | None) -> None:
    """Take in the shared key with a private key that has a passphrase, or is in an unusual place.

    The passphrase comes from a prompt or stdin.

    \b
    Examples:
      runeya key unlock
      runeya key unlock ~/keys/work
    """
    from ...controller.state.secrets import teammates

    def ask(path: Path) -> str:
        return read_value(f"the passphrase of {path}")

    report(teammates.take_shared_key(open_store(), private_key, ask))


@key.command()
def rotate() -> None:
    """Re-encrypt everything under a new key.

    It is all or nothing, and no service restarts. The old key is kept, so that history and backups
    stay restorable. Teammates then need the new key.

    \b
    Examples:
      runeya key rotate && runeya key export team.key.json
    """
    from ...controller.state.secrets.rotation import rotate_key

    report(rotate_key(open_store()))


@key.command()
def mend() -> None:
    """Put what your other keys open under this checkout's key.

    That is for a merge with a branch from before a rotation.

    \b
    Examples:
      git merge old-branch && runeya key mend
    """
    from ...controller.state.secrets.rotation import fix_keys

    report(fix_keys(open_store()))


@key.command()
@click.argument("place", type=click.Choice(["keychain", "file"]))
def move(place: str) -> None:
    """Move the key to the system keychain, or back to its file.

    \b
    Examples:
      runeya key move keychain
    """
    from ...controller.state.secrets.key_location import move_to_file, move_to_keychain

    report((move_to_keychain if place == "keychain" else move_to_file)(open_store()))


@key.command()
@json_option
def status(as_json: bool) -> None:
    """Show where the key is, and its id, which is safe to compare with a teammate's.

    \b
    Examples:
      runeya key status
    """
    from ...controller.state.secrets.key_status import key_standing

    found = key_standing(open_store())
    if as_json:
        return print_json(found.to_json())
    result(f"Key:      {f'{found.id} ({found.source})' if found.id else f'none: {found.problem}'}")
    doubts = f", {found.under_other_keys} under another key of yours" * bool(found.under_other_keys)
    doubts += f", {found.closed} that no key of yours opens" * bool(found.closed)
    result(f"Secrets:  {found.secrets} committed{doubts}")
    if found.retired:
        result(f"Retired:  {', '.join(found.retired)}")
    return None


def _refuse_strays(context: click.Context, file: str | None, command: str) -> None:
    strays = [
        word for word in (file, *context.args) if word and word.startswith("-") and word != "-"
    ]
    unknown = [word.partition("=")[0] for word in strays if word.startswith("--")]
    if unknown and not unknown[0].startswith("--pass"):
        raise click.NoSuchOption(unknown[0], ctx=context)
    if strays or context.args:
        raise secret_in_argv(f"runeya key {command} FILE")


def _destination(file: str | None, force: bool) -> Path | None:
    if file in (None, "-", "/dev/stdout"):
        return None
    path = Path(file)
    if not path.parent.is_dir():
        raise BadRequest(f"There is no folder {path.parent}.", "Create it, or name another file.")
    if path.exists() and not path.is_file():
        raise BadRequest(f"{path} is not a file.", "Name a file, or leave it out for stdout.")
    if path.exists() and path.stat().st_size and not force:
        raise BadRequest(f"{path} exists.", "Name another file, or add --force to replace it.")
    return path
