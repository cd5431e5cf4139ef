"""A local certificate authority, which can vouch for names under `.localhost` and nothing else."""

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.paths import private_folder

NAME = "Runeya local authority"
_PEM = serialization.Encoding.PEM
_SERVERS_ONLY = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])


class Authority:
    def __init__(self, folder: Path) -> None:
        """Open the authority in this folder, making it if need be."""
        self.certificate_path = private_folder(folder) / "authority.crt"
        private = folder / "authority.key"
        if not private.exists():
            write_atomically(private, _new_authority())
        try:
            self._certificate = x509.load_pem_x509_certificate(private.read_bytes())
            key = serialization.load_pem_private_key(private.read_bytes(), None)
        except ValueError:
            fix = "Delete it, and run: runeya proxy https on --trust"
            raise RuneyaError(f"{private} is damaged.", fix) from None
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        write_atomically(self.certificate_path, self._certificate.public_bytes(_PEM), sync=False)

    def context_for(self, hostname: str) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        certificate = (
            _draft("Runeya service", key, days=390)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(hostname)]), critical=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as file:  # `ssl` reads keys only from files
            file.write(_bundle(key, certificate))
            file.flush()
            context.load_cert_chain(file.name)
        return context


def _new_authority() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    limits = x509.NameConstraints(
        permitted_subtrees=[x509.DNSName("localhost")],
        excluded_subtrees=[x509.IPAddress(ip_network(each)) for each in ("0.0.0.0/0", "::/0")],
    )
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    certificate = (
        _draft(NAME, key, days=3650)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .add_extension(limits, critical=True)
        .sign(key, hashes.SHA256())
    )
    return _bundle(key, certificate)


def _draft(subject: str, key: ec.EllipticCurvePrivateKey, days: int) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, NAME)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(_SERVERS_ONLY, critical=False)
    )


def _bundle(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> bytes:
    plain = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return plain + certificate.public_bytes(_PEM)
