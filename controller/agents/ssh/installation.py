"""Installing or upgrading an agent on a host, from logging in to pairing."""

from contextlib import suppress
from dataclasses import replace
from shlex import quote

from ....core.errors import BadRequest, RuneyaError, Unreachable
from ....core.process.runtime import AGENT_PORT
from ....core.protocol.passphrase import generate_passphrase
from ....core.version import VERSION
from ...state.store.records import Edited
from ...state.store.state_store import StateStore
from ..pairing import amend, pair, probe
from . import host_keys
from .connection import connect
from .delivery import Delivery
from .host_facts import HostFacts
from .library import asyncssh
from .options import InstallOptions, Subject, find_subject
from .progress import Progress
from .settings import Settings
from .site import Site, open_site
from .tunnel import require_forwarding


async def install_agent(store: StateStore, requests: InstallOptions, progress: Progress) -> Edited:
    subject, target = find_subject(store, requests), requests.target

    def consent(settings: Settings, key: asyncssh.SSHKey) -> bool:
        if requests.host_keys:
            return key.get_fingerprint() in requests.host_keys
        return host_keys.ask(settings, key, progress.ask)

    progress.step(f"Connecting to {target}")
    async with (
        connect(target, consent) as connection,
        open_site(connection, target, requests.python) as site,
    ):
        await require_forwarding(connection, target, subject.port or AGENT_PORT)
        host = HostFacts(**await site.ask("survey"))
        version = host.markers["python_full_version"]
        progress.done(f"Connected to {target}: {host.platform}, Python {version}")
        return await _Installation(store, requests, subject, site, host, progress).run()


class _Installation:
    def __init__(
        self,
        store: StateStore,
        requests: InstallOptions,
        subject: Subject,
        site: Site,
        host: HostFacts,
        progress: Progress,
    ) -> None:
        self._store = store
        self._requests = requests
        self._subject = subject
        self._site = site
        self._host = host
        self._progress = progress
        self._former = host.agents.get(str(subject.port))  # the release that is there now
        self._was_unit = subject.port in host.units
        self._keeps_pairing = bool(subject.record and self._former and not requests.new_passphrase)

    async def run(self) -> Edited:
        self._leave_others_alone()
        as_unit = self._wants_unit()
        delivery = Delivery(self._site, self._host, self._requests.wheels, self._progress)
        release = await delivery.deliver()
        if as_unit and (warning := await self._site.ask("linger")):
            self._progress.warn(warning)
        name = self._subject.name
        unchanged = self._keeps_pairing and (release, as_unit) == (self._former, self._was_unit)
        if unchanged and (await probe(self._store, name)).reachable:
            edited = Edited(f"The agent '{name}' is up to date.")
        else:
            try:
                edited = await self._start(release, as_unit)
            except RuneyaError as error:
                raise await self._undo(error) from None
        await self._site.ask("confirm")
        if self._requests.python:
            await self._site.ask("remember_python")
        if self._keeps_pairing and self._requests.workdir is not None:
            await amend(self._store, name, {"workdir": self._requests.workdir})
        return edited

    def _leave_others_alone(self) -> None:
        """Pairing anew would lock out whichever checkout installed an agent."""
        port = self._subject.port
        if self._former and not (self._subject.record or self._requests.new_passphrase):
            raise BadRequest(
                f"The agent on the host's port {port} is not paired with this checkout under the "
                f"name '{self._subject.name}'.",
                "Leave out --port to install another beside it, or take it over with "
                "--new-passphrase.",
            )
        if port is None and self._host.agents:
            self._progress.warn(
                f"The host has other agents, which stay as they are (port "
                f"{', '.join(sorted(self._host.agents))}). To take one over, give its --port and "
                "--new-passphrase."
            )

    def _wants_unit(self) -> bool:
        wanted = self._requests.systemd
        if not self._host.has_systemd:
            if wanted or (wanted is None and self._was_unit):
                raise RuneyaError(
                    "`systemctl --user` does not work on the host.",
                    "Fix that, or run this again with --no-systemd.",
                )
            return False
        if wanted is not None or self._former:
            return self._was_unit if wanted is None else wanted
        answer = self._progress.ask(
            "Run it as a systemd user unit, with lingering, so that it starts at boot? [Y/n] "
        )
        if answer is None:
            self._progress.warn("It won't start at boot. For that, run this again with --systemd.")
        return answer is not None and answer.lower() in ("", "y", "yes")

    async def _start(self, release: str, as_unit: bool) -> Edited:
        name, site, progress = self._subject.name, self._site, self._progress
        port = self._subject.port or await site.ask("free_port", first=AGENT_PORT)
        passphrase = None if self._keeps_pairing else generate_passphrase()
        progress.step("Starting the agent")
        await site.ask("start", port=port, release=release, as_unit=as_unit, passphrase=passphrase)
        how = f", as the unit runeya-agent-{port}" if as_unit else ""
        progress.done(f"Started on the host's 127.0.0.1:{port}{how}")
        if passphrase:
            progress.step("Pairing")
            url, workdir = self._requests.target.agent_url(port), self._requests.workdir
            edited = await pair(self._store, name, url, passphrase, workdir=workdir, replace=True)
            advice = f"To use it: runeya service set SERVICE agentId={quote(name)}"
            return replace(edited, message=f"{edited.message}\n{advice}")
        progress.step("Checking that it answers")
        if not (row := await probe(self._store, name)).reachable:
            raise RuneyaError(
                f"The agent started, but can't be used: {row.problem}",
                "If the pairing is at fault, run this again with --new-passphrase.",
            )
        return Edited(f"The agent '{name}' now runs runeya {VERSION}. No service was stopped.")

    async def _undo(self, error: RuneyaError) -> RuneyaError:
        """`error`, with what has become of the host."""
        self._progress.step("Undoing")
        outcome = "The host undoes this start by itself."
        try:
            with suppress(Unreachable):
                await self._site.ask("undo")
                outcome = "The agent from before runs again." if self._former else "It was removed."
        except RuneyaError as second:
            outcome = f"Going back failed too. {second.message}"
        return type(error)(f"{error.message}\n  {outcome}", error.fix)
