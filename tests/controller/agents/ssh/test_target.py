import pytest

from runeya.controller.agents.ssh.target import Target, parse_agent_url
from runeya.core.errors import BadRequest


@pytest.mark.parametrize(
    ("url", "target", "port"),
    [
        ("ssh://big", Target("big"), 9546),
        ("ssh://me@big.example.com:2222/9600", Target("big.example.com", "me", 2222), 9600),
        ("ssh://[::1]:2222", Target("::1", None, 2222), 9546),
        ("ssh://me%40corp@Big_Box/1", Target("Big_Box", "me@corp"), 1),
    ],
)
def test_a_url_names_a_host_and_a_port_and_is_written_back_the_same(url, target, port):
    assert parse_agent_url(url) == (target, port)
    assert target.agent_url(port) == url


@pytest.mark.parametrize(
    "url",
    ["ssh://", "ssh://a b", "ssh://a:0", "ssh://a:70000", "ssh://a/x", "ssh://-oX", "ssh://@a"],
)
def test_a_malformed_url_is_refused_with_the_right_form(url):
    with pytest.raises(BadRequest, match="Write it as"):
        parse_agent_url(url)


def test_a_password_in_an_address_is_refused_and_not_repeated():
    with pytest.raises(BadRequest) as refusal:
        parse_agent_url("ssh://me:hunter2@big")
    assert "hunter2" not in str(refusal.value)
