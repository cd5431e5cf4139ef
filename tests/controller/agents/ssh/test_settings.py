import pytest

from runeya.controller.agents.ssh.settings import read_settings
from runeya.controller.agents.ssh.target import Target
from runeya.core.errors import Unreachable


def test_the_configuration_means_what_it_means_to_openssh(user):
    user.configure(
        """
        Match exec "test %h = big"
            HostName real.invalid  # a comment
        Match originalhost=big
            ProxyCommand relay ${A:-b} %k %h %p
            ConnectTimeout 1m
            IdentityFile "~/my keys/%r"
            UserKnownHostsFile "~/my hosts/%k" /etc/more
        Host direct
            ProxyCommand none
        Host *
            ProxyJump gate
        """
    )
    big = read_settings(Target("big", "me", 2222))
    assert (big.hostname, big.connect_seconds, big.jumps) == ("real.invalid", 60, [])
    assert big.proxy_command == "relay ${A:-b} big real.invalid 2222"
    assert big.identities == [user.home / "my keys/me"]
    assert [*map(str, big.user_known_hosts)] == [f"{user.home}/my hosts/big", "/etc/more"]
    direct = read_settings(Target("direct"))
    assert (direct.proxy_command, direct.jumps) == (None, [])
    assert read_settings(Target("other")).jumps == [Target("gate")]


def test_a_missing_ssh_is_named(user, monkeypatch):
    monkeypatch.setenv("PATH", str(user.home))
    with pytest.raises(Unreachable, match="Can't run ssh"):
        read_settings(Target("big"))
