import getpass
import socket
import subprocess

import pytest

from runeya.controller.agents.ssh.connection import connect
from runeya.controller.agents.ssh.target import Target
from runeya.core.errors import Unauthorized, Unreachable
from support.programs import free_port, require
from support.sshd import fingerprint, make_key, public_key, ssh_agent


async def run_on(address, command="echo $HOME", *consent):
    async with connect(Target.parse(address), *consent) as connection:
        return (await connection.run(command, check=True)).stdout.strip()


def agree(settings, key):
    return True


def alias(name, sshd, *more):
    lines = [f"Host {name}", "HostName 127.0.0.1", f"Port {sshd.port}", *more]
    return "\n".join([*lines, f"User {getpass.getuser()}"])


async def test_an_alias_gives_the_address_port_user_and_key(user, new_sshd):
    sshd = new_sshd()
    user.key.rename(user.home / "work key")
    keys = ["IdentityFile ~/missing", 'IdentityFile "~/work key"']
    user.configure(alias("big", sshd, *keys, "RemoteCommand false", "RequestTTY force"))
    assert await run_on("big", "tty; echo $HOME") == f"not a tty\n{sshd.home}"


async def test_a_jump_host_is_used_and_its_key_is_checked_too(user, new_sshd):
    gate, inner = new_sshd(known=False), new_sshd()
    user.configure(alias("gate", gate) + "\n" + alias("inner", inner, "ProxyJump gate"))
    with pytest.raises(Unauthorized, match="gate is not a known SSH host"):
        await run_on("inner")
    user.trust(gate)
    assert await run_on("inner") == str(inner.home)
    assert "Accepted publickey" in gate.log.read_text()


async def test_a_proxy_command_is_run_by_a_shell(user, new_sshd):
    sshd = new_sshd()
    relay = f"{require('bash')} -c 'exec 3<>/dev/tcp/%h/%p; cat <&3 & exec cat >&3' 2>$HOME/used"
    user.configure(alias("big", sshd, f"ProxyCommand {relay}"))
    assert await run_on("big") == str(sshd.home)
    assert (user.home / "used").exists()


async def test_jumps_that_go_round_in_a_circle_are_named(user):
    user.configure("Host gate\nProxyJump 127.0.0.1\nHost *\nProxyJump gate")
    with pytest.raises(Unreachable, match="circle"):
        await run_on("127.0.0.1")


async def test_a_key_that_only_ssh_agent_holds_logs_in_and_the_agent_is_not_forwarded(
    user, new_sshd, monkeypatch
):
    sshd = new_sshd()
    user.configure("ForwardAgent yes")
    with ssh_agent(user.home / "agent", user.key) as path:
        monkeypatch.setenv("SSH_AUTH_SOCK", path)
        user.key.unlink()
        assert await run_on(sshd.address, 'echo "<$SSH_AUTH_SOCK>"') == "<>"
    with pytest.raises(Unauthorized, match="No ssh-agent answers"):
        await run_on(sshd.address)


async def test_the_named_key_is_offered_before_the_many_in_ssh_agent(user, new_sshd, monkeypatch):
    sshd = new_sshd("MaxAuthTries 2")
    others = [make_key(user.home / f"other{n}") for n in range(3)]
    with ssh_agent(user.home / "agent", *others, user.key) as path:
        monkeypatch.setenv("SSH_AUTH_SOCK", path)
        assert await run_on(sshd.address) == str(sshd.home)


async def test_identities_only_keeps_other_keys_of_ssh_agent_back(user, new_sshd, monkeypatch):
    sshd = new_sshd()
    user.configure(f"IdentitiesOnly yes\nIdentityFile {make_key(user.home / 'other')}")
    with ssh_agent(user.home / "agent", user.key) as path:
        monkeypatch.setenv("SSH_AUTH_SOCK", path)
        with pytest.raises(Unauthorized, match=r"1 key tried.*ssh-copy-id -p"):
            await run_on(sshd.address)


async def test_a_key_with_a_passphrase_is_not_asked_for_but_named(user, new_sshd):
    sshd = new_sshd()
    user.configure(f"IdentityFile {make_key(user.home / 'locked', passphrase='open sesame')}")
    with pytest.raises(Unauthorized, match=f"ssh-add {user.home}/locked"):
        await run_on(sshd.address)


async def test_an_unknown_host_is_refused_with_its_fingerprint_before_any_login(user, new_sshd):
    sshd = new_sshd(known=False)
    with pytest.raises(Unauthorized, match=f"ssh -p {sshd.port} ") as refusal:
        await run_on(sshd.address)
    assert fingerprint(sshd.host_key) in refusal.value.message
    assert not user.known_hosts.exists() and "Accepted" not in sshd.log.read_text()


@pytest.mark.parametrize("hashed", [False, True])
async def test_an_accepted_key_is_saved_so_that_openssh_finds_it(user, new_sshd, hashed):
    sshd = new_sshd(known=False)
    user.known_hosts.write_text(f"other.example {public_key(user.key)}\n")
    if hashed:
        subprocess.run(["ssh-keygen", "-Hf", user.known_hosts], check=True, capture_output=True)
    user.known_hosts.write_text(user.known_hosts.read_text() + "damaged")
    await run_on(sshd.address, "true", agree)
    await run_on(sshd.address)
    find = ["ssh-keygen", "-F", sshd.key_name, "-f", user.known_hosts]
    assert public_key(sshd.host_key) in subprocess.run(find, capture_output=True, text=True).stdout
    assert ("127.0.0.1" not in user.known_hosts.read_text()) == hashed


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
async def test_a_changed_key_is_refused_whatever_the_user_would_say(user, new_sshd, kind):
    sshd = new_sshd(known=False)
    user.trust(sshd, make_key(user.home / "former", kind))
    subprocess.run(["ssh-keygen", "-Hf", user.known_hosts], check=True, capture_output=True)
    user.configure("StrictHostKeyChecking no")
    with pytest.raises(Unauthorized, match=r"has changed.* line 1 of .*ssh-keygen -f"):
        await run_on(sshd.address, "true", agree)
    assert "Accepted" not in sshd.log.read_text()


async def test_a_revoked_key_is_refused(user, new_sshd):
    sshd = new_sshd(known=False)
    user.known_hosts.write_text(f"@revoked * {public_key(sshd.host_key)}\n")
    with pytest.raises(Unauthorized, match="revoked"):
        await run_on(sshd.address, "true", agree)


async def test_a_host_with_several_keys_is_asked_for_the_one_that_we_know(user, new_sshd):
    second = make_key(user.home / "second", "ecdsa")
    sshd = new_sshd(f"HostKey {second}", known=False)
    user.trust(sshd, second)
    assert await run_on(sshd.address) == str(sshd.home)


async def test_a_host_certificate_is_trusted_through_its_authority(user, new_sshd):
    authority, key = make_key(user.home / "ca"), make_key(user.home / "signed")
    sign = ["ssh-keygen", "-qs", authority, "-I", "host", "-hn", "127.0.0.1", f"{key}.pub"]
    subprocess.run(sign, check=True)
    sshd = new_sshd(f"HostKey {key}", f"HostCertificate {key}-cert.pub", known=False)
    user.known_hosts.write_text(f"@cert-authority * {public_key(authority)}\n")
    assert await run_on(sshd.address) == str(sshd.home)


async def test_the_configured_file_and_alias_for_host_keys_are_used(user, new_sshd):
    sshd = new_sshd(known=False)
    (user.home / "big.keys").write_text(f"pet {public_key(sshd.host_key)}\n")
    user.configure(alias("big", sshd, "HostKeyAlias pet", "UserKnownHostsFile ~/%n.keys"))
    assert await run_on("big") == str(sshd.home)


async def test_a_closed_port_and_a_silent_one_are_told_apart(user):
    with pytest.raises(Unreachable, match="Connection refused"):
        await run_on(f"127.0.0.1:{free_port()}")
    user.configure("ConnectTimeout 1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unreachable, match="no answer within 1 s"):
            await run_on(address)


async def test_a_fault_in_the_configuration_is_named_by_its_line(user):
    user.configure("Host *\nPort many")
    with pytest.raises(Unreachable, match=r"config line 2: Bad port"):
        await run_on("127.0.0.1")


async def test_included_files_and_match_final_are_read(user, new_sshd):
    sshd = new_sshd()
    (user.home / ".ssh/more").write_text(alias("big", sshd))
    key = user.key.rename(user.home / "moved")
    user.configure(f"Include more\nMatch final host 127.0.0.1\nIdentityFile {key}")
    assert await run_on("big") == str(sshd.home)
