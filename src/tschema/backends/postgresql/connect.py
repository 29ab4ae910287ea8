"""Connecting to PostgreSQL, and creating and dropping its databases."""

import os
import socket
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import psycopg

from tschema.backends import BACKENDS
from tschema.backends.connection import Connection, Row, Server
from tschema.backends.options import DEFAULT_CONNECT_SECONDS
from tschema.backends.secrets import PASSWORD_OPTIONS, password_for, redact
from tschema.backends.target import Target
from tschema.backends.tls import TLS_OPTIONS, tls_for
from tschema.errors import DatabaseMissingError, ServerError, TschemaError

quote = BACKENDS["postgresql"].quote

_LOOKALIKES = ("CockroachDB", "YugabyteDB", "-YB-", "Redshift", "Greenplum", "CrateDB", "Materialize")
# The second is what a racing CREATE DATABASE runs into.
_ALREADY_THERE = ("42P04", "23505")


class PostgresqlConnection(Connection):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        try:
            # Nothing is prepared on the server, and parameters are bound here: that works behind any pooler.
            self.driver = psycopg.connect(
                autocommit=True, prepare_threshold=None, cursor_factory=psycopg.ClientCursor, **_parameters(target)
            )
        except psycopg.Error as error:
            raise _connect_error(target, error) from None

    def server(self) -> Server:
        ((banner,),) = self.query("SELECT pg_catalog.version()")
        version = (self.driver.info.parameter_status("server_version") or "").partition(" ")[0]
        other = next((name for name in _LOOKALIKES if name in banner), None)
        return Server(other.replace("-YB-", "YugabyteDB"), version, True) if other else Server("PostgreSQL", version)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            cursor = self.driver.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description is not None else []
        except psycopg.Error as error:
            raise server_error(error) from None

    def close(self) -> None:
        self.driver.close()


def connect(target: Target, *, writable: bool = False) -> PostgresqlConnection:
    return PostgresqlConnection(target)


def create_database(target: Target, default_database: str | None = None, **_: object) -> bool:
    """False if it was there already, which a role needs no further right to find out."""
    try:
        connect(target).close()
        return False
    except DatabaseMissingError:
        pass
    except ServerError:
        pass  # A pooler or pg_hba.conf may refuse a database that does not exist in words of its own.
    with _maintenance_connection(target, default_database) as connection:
        if _exists(connection, target.database):
            return False
        try:
            connection.query(f"CREATE DATABASE {quote(target.database)}")
        except ServerError as error:
            if error.code in _ALREADY_THERE:
                return False
            owner = quote(connection.driver.info.user)
            raise ServerError(
                f"cannot create the database {target.database} on {target.address}: {error}\n"
                f"An administrator can run: CREATE DATABASE {quote(target.database)} OWNER {owner};",
                error.code,
            ) from None
    return True


def drop_database(target: Target, default_database: str | None = None) -> bool:
    """False if it was not there."""
    with _maintenance_connection(target, default_database) as connection:
        existed = _exists(connection, target.database)
        connection.query(f"DROP DATABASE IF EXISTS {quote(target.database)}")
    return existed


def check_server(target: Target) -> Server:
    """Logs in, whether or not the database exists yet."""
    try:
        connection = connect(target)
    except DatabaseMissingError:
        connection = _maintenance_connection(target, None)
    with connection:
        return connection.server()


def server_error(error: psycopg.Error) -> ServerError:
    parts = (error.diag.message_primary or str(error), error.diag.message_detail, error.diag.message_hint)
    return ServerError(redact("\n".join(filter(None, parts))), error.sqlstate or "")


def _exists(connection: Connection, database: str) -> bool:
    return bool(connection.query("SELECT 1 FROM pg_catalog.pg_database WHERE datname = %s", [database]))


def _maintenance_connection(target: Target, default_database: str | None) -> PostgresqlConnection:
    """Managed services call their spare database `defaultdb`."""
    try:
        return connect(replace(target, database=default_database or "postgres"))
    except TschemaError as error:
        if default_database or "database" not in str(error):
            raise
        try:
            return connect(replace(target, database="defaultdb"))
        except TschemaError:
            raise error from None


def _parameters(target: Target) -> dict[str, Any]:
    """What is left out falls to libpq's own sources: PGUSER, PGPASSWORD, .pgpass, PGSSLMODE."""
    parameters: dict[str, Any] = {
        "host": ",".join(target.hosts) or None,
        "port": target.port,
        "dbname": target.database or None,
        "user": target.user or None,
        "password": password_for(target) or None,
        "client_encoding": "UTF8",
        "fallback_application_name": f"tschema {socket.gethostname()}:{os.getpid()}",
        **_tls_parameters(target),
    }
    if "PGCONNECT_TIMEOUT" not in os.environ:
        parameters["connect_timeout"] = int(DEFAULT_CONNECT_SECONDS)
    keywords = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    settings = []
    for name, value in target.options.items():
        if name in keywords:
            parameters[name] = value
        elif name not in (*TLS_OPTIONS, *PASSWORD_OPTIONS):
            settings.append("-c " + f"{name}={value}".replace("\\", "\\\\").replace(" ", "\\ "))
    if settings:
        parameters["options"] = " ".join([parameters.get("options", ""), *settings]).strip()
    return parameters


def _tls_parameters(target: Target) -> dict[str, str | None]:
    tls = tls_for(target)
    if tls is None:
        return {"sslmode": "disable"} if target.options.get("tls") else {}
    parameters = {
        "sslmode": "verify-full" if tls.verify else "require",
        "sslrootcert": tls.ca_file or ("system" if tls.verify else None),
        "sslcert": tls.cert_file,
        "sslkey": tls.key_file,
    }
    if tls.server_name and len(target.hosts) == 1:
        # libpq connects to `hostaddr` and checks the certificate against `host`.
        try:
            address = socket.getaddrinfo(target.hosts[0], None, type=socket.SOCK_STREAM)[0][4][0]
        except OSError as error:
            raise ServerError(f"cannot connect to PostgreSQL at {target.address}: {error.strerror}") from None
        parameters |= {"host": tls.server_name, "hostaddr": str(address)}
    return parameters


def _connect_error(target: Target, error: psycopg.Error) -> TschemaError:
    lines = (line.rpartition("failed: ")[2].removeprefix("FATAL:").strip() for line in str(error).splitlines())
    reason = redact(
        "; ".join(dict.fromkeys(line for line in lines if line and not line.startswith(("Multiple", "Is"))))
    )
    # libpq gives no SQLSTATE for a failed connection.
    if f'database "{target.database}" does not exist' in str(error):
        return DatabaseMissingError(f"the database {target.database} does not exist on {target.address}")
    message = f"cannot connect to PostgreSQL at {target.address or 'the local socket'}: {reason}"
    if "no encryption" in reason or "SSL off" in reason or "SSL required" in reason:
        message += "\nThe server may demand TLS: add ?tls=true to the URL, or pass --tls"
    elif target.port == BACKENDS["mysql"].default_port:
        message += f"\nPort {target.port} is MySQL's; PostgreSQL usually listens on 5432"
    return ServerError(message)
