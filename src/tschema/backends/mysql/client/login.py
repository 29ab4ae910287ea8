"""What MySQL's pure Python driver lacks for logging in. It has no hooks for any of it, hence the subclasses."""

from itertools import cycle
from socket import socket
from typing import Any, cast

from mysql.connector.authentication import MySQLAuthenticator
from mysql.connector.connection import MySQLConnection
from mysql.connector.constants import ClientFlag, ServerFlag
from mysql.connector.errors import InterfaceError, get_exception
from mysql.connector.network import MySQLSocket
from mysql.connector.protocol import MySQLProtocol

from tschema.backends.base.client.tls import ASK_FOR_TLS, Tls

_HEADER = 4
_SWITCH, _ERROR = 0xFE, 0xFF
_SEND_THE_PASSWORD = b"\x01\x04"
_ASK_FOR_KEY = {"caching_sha2_password": b"\x02", "sha256_password": b"\x01"}
_SEED_LENGTH = 20


class Driver(MySQLConnection):
    """With `tls`, nothing is sent in the clear: on its own, the driver would fall back to that."""

    def __init__(self, tls: Tls | None, cleartext_password: bool) -> None:
        super().__init__()
        self.commits_by_itself = True
        self.has_no_escapes = False
        self._tls = tls
        self._authenticator = _Authenticator(tls, cleartext_password)

    @property
    def socket(self) -> socket:
        return cast("socket", self._socket and self._socket.sock)

    def _handle_server_status(self, flags: int) -> None:
        super()._handle_server_status(flags)
        self.commits_by_itself = bool(flags & ServerFlag.STATUS_AUTOCOMMIT)
        self.has_no_escapes = bool(flags & ServerFlag.STATUS_NO_BACKSLASH_ESCAPES)

    def _do_handshake(self) -> None:
        super()._do_handshake()
        if self._tls and not self._handshake["capabilities"] & ClientFlag.SSL:  # type: ignore[index, operator]
            raise InterfaceError("TLS was asked for, but the server does not offer it")


class _Authenticator(MySQLAuthenticator):
    def __init__(self, tls: Tls | None, cleartext_password: bool) -> None:
        super().__init__()
        self._tls = tls
        self._context = (tls or Tls(None, None, None, None, verify=False, verify_name=False)).context()
        self._cleartext_password = cleartext_password
        self._seed = b""

    def setup_ssl(self, sock: MySQLSocket, host: str, ssl_options: Any, *_: Any, **settings: Any) -> bytes:
        """The driver's own context trusts the system's CAs beside the one given, and knows no other name."""
        request = MySQLProtocol.make_auth_ssl(**settings)
        sock.send(request)
        sock.switch_to_ssl(self._context, (self._tls and self._tls.server_name) or host)
        self._ssl_enabled = True
        return request

    def authenticate(self, sock: MySQLSocket, handshake: Any, *arguments: Any, **settings: Any) -> bytes:
        self._seed = bytes(handshake["auth_data"])
        if handshake.get("auth_plugin") == "mysql_clear_password":
            self._allow_cleartext(sock)
        return super().authenticate(sock, handshake, *arguments, **settings)

    def _handle_server_response(self, sock: MySQLSocket, pkt: bytes) -> bytes | None:
        private = self.ssl_enabled or _is_local(sock)
        if pkt[_HEADER] == _SWITCH and len(pkt) > _HEADER + 1:
            plugin, self._seed = MySQLProtocol.parse_auth_switch_request(pkt)
            if plugin == "mysql_clear_password":
                self._allow_cleartext(sock)
            elif plugin == "sha256_password" and not self.ssl_enabled:
                pkt = self._send_encrypted(sock, plugin)
            elif plugin == "caching_sha2_password":
                self._switch_auth_strategy(plugin)
                pkt = self._auth_strategy.auth_switch_response(sock, self._seed)  # type: ignore[union-attr]
        # The driver would send the password in the clear, and the server would refuse it.
        if pkt[_HEADER:] == _SEND_THE_PASSWORD and not private:
            pkt = self._send_encrypted(sock, "caching_sha2_password")
        return super()._handle_server_response(sock, pkt)

    def _allow_cleartext(self, sock: MySQLSocket) -> None:
        """IAM, LDAP and PAM logins need the password itself."""
        if not (self._cleartext_password or _is_local(sock) or (self._tls and self._tls.verify)):
            raise InterfaceError(
                f"the server asks for the password in the clear, and it has not been verified: {ASK_FOR_TLS}. "
                "The option cleartext_password=true sends it regardless"
            )
        # The driver's plugin checks this, and nothing else reads it from here on.
        self._ssl_enabled = True

    def _send_encrypted(self, sock: MySQLSocket, plugin: str) -> bytes:
        from cryptography.hazmat.primitives.asymmetric.padding import MGF1, OAEP
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
        from cryptography.hazmat.primitives.hashes import SHA1
        from cryptography.hazmat.primitives.serialization import load_pem_public_key

        sock.send(_ASK_FOR_KEY[plugin])
        answer = bytes(sock.recv())
        if answer[_HEADER] == _ERROR:
            raise get_exception(answer)
        password = self._passwords[1].encode() + b"\0"
        masked = bytes(byte ^ mask for byte, mask in zip(password, cycle(self._seed[:_SEED_LENGTH])))
        try:
            key = load_pem_public_key(answer[_HEADER + 1 :])
            if not isinstance(key, RSAPublicKey):
                raise ValueError
            sock.send(key.encrypt(masked, OAEP(MGF1(SHA1()), SHA1(), None)))
        except ValueError:
            raise InterfaceError(f"the server's RSA key cannot carry the password: {ASK_FOR_TLS}") from None
        return bytes(sock.recv())


def _is_local(sock: MySQLSocket) -> bool:
    return hasattr(sock, "unix_socket")
