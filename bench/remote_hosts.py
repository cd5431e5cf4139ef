"""Two network namespaces joined by a veth pair, with an agent and an sshd in the far one."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .processes import wait

NEAR, FAR = "10.77.0.1", "10.77.0.2"
_PROGRAMS = {
    "ip": "iproute2",
    "nsenter": "util-linux",
    "rsync": "rsync",
    "ssh": "openssh-client",
    "sshd": "openssh-server",
}


class Far:
    """The other host. It shares our files, and has a home folder of its own."""

    def __init__(self, home: Path, pid: int) -> None:
        self.home = home
        self.prefix = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        self.passphrase = secrets.token_urlsafe(18)
        self.ssh = ["ssh", "-F", str(home / "ssh_config")]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}

    def run(self, *argv: str, **variables: str) -> None:
        env = self.env | variables
        done = subprocess.run([*self.prefix, *argv], env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{argv[0]} failed: {done.stdout}{done.stderr}")

    def start_agent(self) -> None:
        argv = ("runeya", "agent", "serve", "--listen", f"{FAR}:9546", "--detach")
        self.run(*argv, RUNEYA_AGENT_PASSPHRASE=self.passphrase)

    def start_sshd(self) -> None:
        home = self.home
        for key in ("host_key", "user_key"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / key]
            subprocess.run(keygen, check=True, env=self.env)
        (home / "known_hosts").write_text(f"{FAR} {(home / 'host_key.pub').read_text()}")
        (home / "sshd_config").write_text(
            f"ListenAddress {FAR}\nHostKey {home}/host_key\nPidFile none\nUsePAM no\n"
            f"AuthorizedKeysFile {home}/user_key.pub\nStrictModes no\nPermitUserRC no\n"
            f"PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={home}\n"
        )
        (home / "ssh_config").write_text(
            f"HostName {FAR}\nUser {getpass.getuser()}\nIdentityFile {home}/user_key\n"
            f"IdentitiesOnly yes\nUserKnownHostsFile {home}/known_hosts\nBatchMode yes\n"
        )
        os.makedirs("/run/sshd", exist_ok=True)  # its service would have made this
        self.run(str(shutil.which("sshd")), "-f", f"{home}/sshd_config", "-E", f"{home}/sshd.log")
        await_port(FAR, 22)


def await_port(host: str, port: int) -> None:
    def answers() -> bool:
        with suppress(OSError), socket.create_connection((host, port), 1):
            return True
        return False

    if not wait(answers, 30):
        raise TimeoutError(f"Nothing listens on {host}:{port}.")


@contextmanager
def far_host(home: Path) -> Iterator[Far]:
    if missing := [package for name, package in _PROGRAMS.items() if not shutil.which(name)]:
        sys.exit(f"error: The remote cases need these packages: {' '.join(missing)}")
    with joined_host(home) as far:
        yield far


@contextmanager
def joined_host(home: Path) -> Iterator[Far]:
    """The near host is this process's own namespace, which must have been made for it."""
    if os.geteuid() or [name for _, name in socket.if_nameindex() if _is_up(name)] != ["lo"]:
        sys.exit("error: The remote cases need namespaces of their own. Run bench/run as root.")
    home.mkdir()
    holding = ["unshare", "-n", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        holder.stdout.readline()
        far = Far(home, holder.pid)
        pair = f"link add wire type veth peer name wire netns {holder.pid}\n"
        for prefix, first, address in (([], pair, NEAR), (far.prefix, "", FAR)):
            steps = f"{first}addr add {address}/24 dev wire\nlink set wire up\nlink set lo up\n"
            subprocess.run([*prefix, "ip", "-batch", "-"], input=steps.encode(), check=True)
        try:
            yield far
        finally:
            subprocess.run(["ip", "link", "delete", "wire"], check=True)


def _is_up(device: str) -> bool:
    return bool(subprocess.check_output(["ip", "-o", "link", "show", "dev", device, "up"]))
