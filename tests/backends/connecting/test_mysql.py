"""On a MySQL that demands TLS and a password."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.backends.connecting.certificates import CLIENT
from tests.backends.connecting.contract import PASSWORD, USER, Contract, Secure, refusal
from tests.servers.mysql import MySQL
from tschema import TschemaError
from tschema.api.databases import validate_health
from tschema.backends import get_backend
from tschema.backends.url import parse_url


@pytest.fixture(scope="module")
def secure(certificates):
    server = MySQL({"require-secure-transport": "ON"})
    files = {"ca": certificates.ca, "cert": certificates.server, "key": certificates.server_key}
    server.settings |= {f"ssl-{name}": server.write(name, path.read_bytes()) for name, path in files.items()}
    with server:
        server.database("app")
        for user, demand in ((USER, "NONE"), (CLIENT, "X509"), ("reader", "NONE")):
            server.query(f"CREATE USER {user} IDENTIFIED BY %s REQUIRE {demand}", PASSWORD)
        server.query(f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP ON app.* TO {USER}")
        server.query("GRANT SELECT ON app.* TO reader")
        yield Secure(server, "mysql", "app", "temporal-sql-tool", "--ep {host} -p {port} --db {database}")


class TestContract(Contract):
    pass


def connect(url):
    return get_backend("mysql").connect(parse_url(url))


@pytest.mark.parametrize("plugin", ["caching_sha2_password", "sha256_password"])
def test_a_first_login_works_without_tls(secure, plugin):
    """The server has not cached the password yet, so it wants it encrypted with its RSA key."""
    secure.server.query(f"CREATE USER {plugin} IDENTIFIED WITH {plugin} BY %s", PASSWORD)
    secure.server.query("SET GLOBAL require_secure_transport = OFF")
    try:
        assert "Access denied" in refusal(secure.url(user=plugin, password="mistaken", tls="false"))
        for _ in ("first", "cached"):
            assert validate_health(secure.url(user=plugin, tls="false")).server
    finally:
        secure.server.query("SET GLOBAL require_secure_transport = ON")


def test_the_unix_socket(secure):
    assert validate_health(secure.url(socket=secure.server.directory / "socket")).server


def test_the_go_driver_s_tls_attribute_stands_in_for_the_flags(secure, cli):
    for attribute, code in (("tls=skip-verify", 0), ("tls=preferred", 0), ("tls=true", 1)):
        result = cli(*secure.flags(), "--pw", PASSWORD, "--ca", attribute, "ping", program=secure.program)
        assert result.code == code, result


def test_other_options_are_session_variables(secure):
    options = {"tx_isolation": "'READ-COMMITTED'", "time_zone": "'+02:00'", "wait_timeout": 77, "parseTime": "true"}
    with connect(secure.url(**options, sql_mode="ANSI_QUOTES")) as connection:
        values = connection.query("SELECT @@transaction_isolation, @@time_zone, @@wait_timeout, @@sql_mode")
    assert values == [("READ-COMMITTED", "+02:00", 77, "ANSI_QUOTES")]
    with connect(secure.url()) as connection:
        assert connection.query("SELECT @@transaction_isolation") == [("REPEATABLE-READ",)]
    with pytest.raises(TschemaError, match=r"no_such.*Unknown system variable"):
        connect(secure.url(no_such=1))


def test_the_connect_timeout_does_not_limit_a_statement(secure):
    with connect(secure.url(timeout="1s", readTimeout="1s")) as connection:
        assert connection.query("SELECT SLEEP(1.3)") == [(0,)]


def test_a_user_with_rights_on_one_database_installs_and_a_reader_checks(secure, cli):
    for command in (["create-database"], ["migrate", "--store", "temporal"]):
        result = cli(*command, "--url", secure.url())
        assert result.code == 0, result
    for command in (["status"], ["diff"], ["migrate", "--dry-run"]):
        result = cli(*command, "--url", secure.url(user="reader"))
        assert result.code == 0, result
    refused = cli("create-database", "--url", secure.url(database="absent"))
    assert (refused.code, "CREATE DATABASE `absent`" in refused.err) == (1, True), refused


@contextmanager
def server_without_tls():
    """It greets, asks for the password in the clear as IAM and LDAP logins do, and keeps what it is sent."""

    def send(stream, number, payload):
        stream.sendall(struct.pack("<I", len(payload))[:3] + bytes([number]) + payload)

    def serve():
        stream, _ = listener.accept()
        with stream, suppress(OSError):
            abilities = struct.pack("<HBHHB10x", 0xA209, 255, 2, 0x0008, 21)
            send(stream, 0, b"\n8.4.0\0\1\0\0\0" + b"12345678\0" + abilities + b"123456789012\0caching_sha2_password\0")
            received.append(stream.recv(4096))
            send(stream, 2, b"\xfemysql_clear_password\0")
            received.append(stream.recv(4096))
            send(stream, 4, b"\xff\x15\x04#28000Access denied")

    received = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield f"mysql://{USER}:{PASSWORD}@127.0.0.1:{listener.getsockname()[1]}/app", received
        thread.join(10)


@pytest.mark.parametrize(
    ("query", "message", "sent"),
    [
        ("", "asks for the password in the clear", False),
        ("?allowCleartextPasswords=true", "Access denied", True),
        ("?allowCleartextPasswords=true&ssl-mode=REQUIRED", "does not offer it", False),
    ],
)
def test_a_password_goes_in_the_clear_only_if_that_is_allowed(query, message, sent):
    with server_without_tls() as (url, received):
        assert message in refusal(url + query)
    assert (PASSWORD.encode() in b"".join(received)) == sent
