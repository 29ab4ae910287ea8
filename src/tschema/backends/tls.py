"""The TLS options that every server backend takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tschema.backends.options import flag
from tschema.backends.target import Target
from tschema.errors import TschemaError

if TYPE_CHECKING:
    import ssl

TLS_OPTIONS = ("tls", "tls_ca_file", "tls_cert_file", "tls_key_file", "tls_server_name", "tls_verify")


@dataclass(frozen=True)
class Tls:
    ca_file: str | None
    cert_file: str | None
    key_file: str | None
    #: The name that the server's certificate must carry, if not the host's.
    server_name: str | None
    verify: bool

    def context(self) -> "ssl.SSLContext":
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise TschemaError(
                f"cannot use the TLS files: {error}. They must be in PEM form, the key unlocked"
            ) from None
        # Python 3.13 would refuse many private CAs, which the other drivers accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


def tls_for(target: Target) -> Tls | None:
    """None if TLS was not asked for. Naming any of its files asks for it."""
    ca, cert, key, name = (
        target.options.get(f"tls_{option}") or None for option in ("ca_file", "cert_file", "key_file", "server_name")
    )
    if not flag(target, "tls", default=bool(ca or cert or key or name or target.options.get("tls_verify"))):
        return None
    if bool(cert) != bool(key):
        raise TschemaError("a TLS client certificate and its key must be given together")
    for file in filter(None, (ca, cert, key)):
        if not Path(file).is_file():
            raise TschemaError(f"the TLS file {file} does not exist")
    return Tls(ca, cert, key, name, flag(target, "tls_verify", default=True))
