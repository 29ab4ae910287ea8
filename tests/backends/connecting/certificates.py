"""Certificates for the tests' own servers and clients."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

#: The server's certificate has these names and no address, so 127.0.0.1 is a wrong name for it.
HOST, OTHER_NAME = "localhost", "db.test"
CLIENT = "certified"


class Certificates:
    """Files in a directory. The keys can be read by anyone, as when Kubernetes mounts them."""

    def __init__(self, directory):
        self.directory = directory
        self.ca, _, authority = self._issue("Test CA")
        self.wrong_ca, _, _ = self._issue("Another CA")
        self.server, self.server_key, _ = self._issue("server", authority, [HOST, OTHER_NAME])
        self.client, self.client_key, _ = self._issue(CLIENT, authority)

    @property
    def client_options(self):
        return {"tls_cert_file": self.client, "tls_key_file": self.client_key}

    def _issue(self, name, authority=None, hosts=()):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, signing_key = authority or (subject, key)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        ).add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(list(map(x509.DNSName, hosts))), critical=False)
        pem = serialization.Encoding.PEM
        paths = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        paths[0].write_bytes(builder.sign(signing_key, hashes.SHA256()).public_bytes(pem))
        paths[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        paths[1].chmod(0o644)
        return *paths, (subject, key)
