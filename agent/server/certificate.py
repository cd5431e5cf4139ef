"""The agent's self-signed certificate. Controllers pin it, so its name and dates mean nothing."""

import ssl
from datetime import UTC, datetime
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.protocol.passphrase import fingerprint_of


def provide_certificate(path: Path) -> str:
    """Make one unless there is one. Returns its fingerprint."""
    if not path.exists():
        write_atomically(path, _generate())
    server_context(path)
    text = path.read_text()
    start, end = text.index(ssl.PEM_HEADER), text.index(ssl.PEM_FOOTER) + len(ssl.PEM_FOOTER)
    return fingerprint_of(ssl.PEM_cert_to_DER_cert(text[start:end]))


def server_context(path: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.num_tickets = 0
    try:
        context.load_cert_chain(path)
    except ssl.SSLError:
        raise RuneyaError(
            f"{path} does not hold a certificate and its key.",
            "Remove it to get a new one, then pair again with: runeya agent add --replace",
        ) from None
    return context


def _generate() -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Runeya agent")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem) + private
