import ssl
from contextlib import suppress

import pytest

from runeya.controller.proxy.authority import Authority


def shake_hands(authority, hostname):
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    trusting = ssl.create_default_context(cafile=authority.certificate_path)
    client = trusting.wrap_bio(back, there, server_hostname=hostname)
    server = authority.context_for(hostname).wrap_bio(there, back, server_side=True)
    for side in (client, server):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert()


def test_the_authority_lasts_and_can_vouch_only_for_localhost(tmp_path):
    first = Authority(tmp_path).certificate_path.read_bytes()
    authority = Authority(tmp_path)
    assert authority.certificate_path.read_bytes() == first
    assert (tmp_path / "authority.key").stat().st_mode & 0o077 == 0
    assert shake_hands(authority, "web.fix-cart.shop.localhost")
    with pytest.raises(ssl.SSLCertVerificationError, match="permitted subtree"):
        shake_hands(authority, "shop.example")
