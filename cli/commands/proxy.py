"""runeya proxy"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from shlex import join

import click

from ...controller.proxy.launch import listen, proxy_lock
from ...controller.proxy.settings import ProxySettings, proxy_home
from ...core.errors import RuneyaError
from ..arguments.options import json_option
from ..views.output import note, print_json, result


@click.group()
def proxy() -> None:
    """Set up the proxy that serves your stacks' hostnames.

    It starts and ends by itself.

    \b
    Examples:
      runeya proxy port 8800
      runeya proxy https on --trust
    """


@proxy.command()
@json_option
def status(as_json: bool) -> None:
    """Show the proxy's port, and whether it runs.

    \b
    Examples:
      runeya proxy status --json
    """
    settings, holder = ProxySettings.load(), proxy_lock().holder()
    pid = holder.pid if holder and holder.url else None
    if as_json:
        authority = str(proxy_home() / "authority.crt") if settings.https else None
        return print_json({**settings.to_json(), "pid": pid, "authority": authority})
    state = f"running (pid {pid})" if pid else "not running; it starts with a stack that has a port"
    return result(f"{settings.url('*.localhost')}  {state}")


@proxy.command()
@click.argument("number", type=click.IntRange(1, 65535))
def port(number: int) -> None:
    """Move the proxy to another port, for all your stacks.

    \b
    Examples:
      runeya proxy port 8800
    """
    settings = ProxySettings.load()
    if number != settings.port:
        for each in listen(number):
            each.close()
    _apply(replace(settings, port=number))


@proxy.command()
@click.argument("switch", type=click.Choice(["on", "off"]), default="on")
@click.option("--trust", is_flag=True, help="Also have your browsers trust the authority.")
def https(switch: str, trust: bool) -> None:
    """Serve the hostnames over HTTPS too, from a local authority limited to .localhost.

    \b
    Examples:
      runeya proxy https on --trust
      runeya proxy https off
    """
    if switch == "off":
        if trust:
            raise click.UsageError("--trust goes with 'on'.")
        return _apply(replace(ProxySettings.load(), https=False))
    from ...controller.proxy.authority import NAME, Authority

    certificate = Authority(proxy_home()).certificate_path
    if trust:
        _trust(certificate, NAME)
    _apply(replace(ProxySettings.load(), https=True))
    advice = "Restart your browser." if trust else "To have browsers trust it, add --trust."
    return note(f"The authority's certificate is {certificate}. {advice}")


def _apply(settings: ProxySettings) -> None:
    """Save the settings, and end a proxy that has others. The stacks start the next."""
    settings.save()
    lock = proxy_lock()
    if (holder := lock.holder()) and holder.url not in ("", settings.url("localhost")):
        lock.evict(holder.pid)
    note(f"Addresses are now {settings.url('NAME.localhost')}.")
    note("To pass them to services that use namedUrl: runeya up -d")


def _trust(certificate: Path, name: str) -> None:
    """Add the authority to the user's own store: the login keychain, or Chromium's database."""
    if sys.platform == "darwin":
        keychain = Path.home() / "Library/Keychains/login.keychain-db"
        command = ["security", "add-trusted-cert", "-p", "ssl", "-k", str(keychain)]
    else:
        (store := Path.home() / ".pki/nssdb").mkdir(mode=0o700, parents=True, exist_ok=True)
        command = ["certutil", "-d", f"sql:{store}", "-A", "-t", "C,,", "-n", name, "-i"]
    command.append(str(certificate))
    try:
        failed = subprocess.run(command).returncode
    except FileNotFoundError:
        raise RuneyaError(
            f"{command[0]} is not installed, so nothing was changed.",
            "Install libnss3-tools (nss-tools on Fedora), and try again.",
        ) from None
    if failed:
        raise RuneyaError(f"This failed: {join(command)}", "Import that file in your browser.")
