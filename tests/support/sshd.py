"""A real sshd on loopback, with a scratch home on each side of it."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import pytest
from packaging.markers import default_environment
from packaging.tags import sys_tags

from runeya.controller.agents.ssh.delivery import dependencies
from runeya.controller.agents.ssh.host_facts import HostFacts

from .programs import free_port, is_alive, require
from .waiting import until


def make_key(path, kind="ed25519", passphrase=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    keygen = [require("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path]
    subprocess.run(keygen, check=True)
    return path


def public_key(path):
    return Path(f"{path}.pub").read_text().strip()


def fingerprint(path):
    return subprocess.check_output(["ssh-keygen", "-lf", f"{path}.pub"], text=True).split()[1]


@cache
def twin():
    """What a host with the Python of these tests says about itself."""
    tags = [str(tag) for tag in sys_tags()]
    return HostFacts(sys.executable, dict(default_environment()), tags, [], [], {}, [], False)


class User:
    """The developer's side: the home whose .ssh is read."""

    def __init__(self, home):
        self.home = home
        self.key = make_key(home / ".ssh/id_ed25519")
        self.known_hosts = home / ".ssh/known_hosts"

    def configure(self, text):
        with (self.home / ".ssh/config").open("a") as file:
            file.write(text + "\n")

    def trust(self, sshd, key=None):
        with self.known_hosts.open("a") as file:
            file.write(f"{sshd.key_name} {public_key(key or sshd.host_key)}\n")


class Sshd:
    """Its commands find only the programs in `bin` and in /usr/bin."""

    def __init__(self, authorized, *options, env=None, shell=None):
        program = require("sshd", "/usr/sbin")
        self.folder = Path(tempfile.mkdtemp(prefix="runeya-host-", dir="/tmp"))  # short
        self.home, self.bin = self.folder / "home", self.folder / "bin"
        self.ours = self.home / ".local/share/runeya"
        self.home.mkdir()
        self.bin.mkdir()
        self.give_program("systemctl", "#!/bin/sh\nexit 1\n")  # never the developer's own
        self.port = free_port()
        self.key_name = f"[127.0.0.1]:{self.port}"
        self.address = f"{getpass.getuser()}@127.0.0.1:{self.port}"
        self.host_key = make_key(self.folder / "host_key")
        self.log = self.folder / "sshd.log"
        self.authorized_keys = self.folder / "authorized_keys"
        self.authorized_keys.write_text(public_key(authorized) + "\n")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "RUNEYA_RUNTIME_DIR": str(self.folder / "run"),
            "PIP_NO_INDEX": "1",
            **(env or {}),
        }
        settings = [
            *options,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {self.host_key}",
            f"AuthorizedKeysFile {self.authorized_keys}",
            "SetEnv " + " ".join(f'"{key}={value}"' for key, value in self.env.items()),
            *([f'ForceCommand exec {shell} -c "$SSH_ORIGINAL_COMMAND"'] if shell else []),
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PermitUserRC no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
        ]
        (self.folder / "config").write_text("\n".join(settings) + "\n")
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # its service would have made this
        self.process = subprocess.Popen(
            [program, "-D", "-f", self.folder / "config", "-E", self.log],
            stdin=subprocess.DEVNULL,
            env={},
        )
        until(self._listens, what=self.log.read_text)

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def give_python(self, python=sys.executable):
        """As `python3`, with no pip."""
        bare = self.folder / "python"
        subprocess.run([python, "-m", "venv", "--without-pip", bare], check=True)
        self.give_program("python3", f'#!/bin/sh\nexec {bare}/bin/python "$@"\n')

    def give_program(self, name, text):
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def stock_libraries(self):
        """As if an earlier installation had sent them, which spares a test several seconds."""
        (self.ours / "libraries").mkdir(parents=True)
        for each in dependencies(twin()):
            (self.ours / "libraries" / each.folder(twin())).symlink_to(
                each.installed.locate_file("")
            )

    def logins(self):
        """The processes that serve connections."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def processes(self):
        """What commands have left running on the host."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("HOME") == str(self.home) or any(
                    word.startswith(str(self.home)) for word in process.cmdline()
                )
                if ours and is_alive(process.pid):
                    found.append(process)
        return found

    def close(self):
        def all_gone():
            left = [*self.logins(), *self.processes()]
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            return not any(is_alive(process.pid) for process in left)

        until(all_gone)
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def ssh_agent(path, *keys):
    """A real ssh-agent at the socket `path`, which holds `keys`."""
    argv = [require("ssh-agent"), "-D", "-a", path]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()  # it listens by now
            env = {**os.environ, "SSH_AUTH_SOCK": str(path)}
            subprocess.run(["ssh-add", "-q", *keys], env=env, check=True)
            yield str(path)
        finally:
            agent.terminate()


@pytest.fixture
def user(private_home, monkeypatch):
    """Ask for it before a checkout, which copies the environment."""
    monkeypatch.setenv("HOME", str(private_home))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    for name in ("SSH_AUTH_SOCK", "PIP_FIND_LINKS", "PIP_CONSTRAINT"):
        monkeypatch.delenv(name, raising=False)
    return User(private_home)


@pytest.fixture
def new_sshd(user):
    """Starts servers that let the user's key in, and that the user knows unless told otherwise."""
    started = []

    def start(*options, known=True, **more):
        started.append(Sshd(user.key, *options, **more))
        if known:
            user.trust(started[-1])
        return started[-1]

    yield start
    for sshd in started:
        sshd.close()
