import os
import ssl
import subprocess
import sys

from support.programs import require
from support.receivers import receiving

POST_AS_A_CONTROLLER = """
import asyncio, gc, os, sys
from runeya.core.process.loading import loading_quickly

before = dict(os.environ)
with loading_quickly():
    from runeya.controller.state.notifications.destination import Destination
    from runeya.controller.observe.notifications.notice import TEST_NOTICE
    from runeya.controller.observe.notifications.posting import post
    from runeya.controller.state.models.channel import ChannelKind
assert dict(os.environ) == before and gc.isenabled()
asyncio.run(post(Destination(ChannelKind.WEBHOOK, sys.argv[1]), TEST_NOTICE, 60))
"""


def test_a_daemon_still_trusts_the_systems_certificates_and_no_other(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *make.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def post(**variables):
        argv = [sys.executable, "-P", "-c", POST_AS_A_CONTROLLER, f"{receiver.url}/hook"]
        return subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True)

    with receiving(tls) as receiver:
        assert "not be verified" in post().stderr and not receiver.posts
        assert post(SSL_CERT_FILE=str(certificate)).returncode == 0
        assert len(receiver.posts["/hook"]) == 1
