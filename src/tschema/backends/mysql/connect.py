"""Connecting to MySQL, and creating and dropping its databases."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mysql.connector import Error as DriverError
from mysql.connector.connection import MySQLConnection as Driver

from tschema.backends import BACKENDS
from tschema.backends.connection import Connection, Row, Server
from tschema.backends.options import DEFAULT_CONNECT_SECONDS, flag, refuse_unknown, seconds
from tschema.backends.secrets import PASSWORD_OPTIONS, password_for, redact
from tschema.backends.target import Target
from tschema.backends.tls import TLS_OPTIONS, tls_for
from tschema.errors import DatabaseMissingError, ServerError, TschemaError

quote = BACKENDS["mysql"].quote

_OPTIONS = (*TLS_OPTIONS, *PASSWORD_OPTIONS, "connect_timeout", "socket")
_LOOKALIKES = ("MariaDB", "TiDB", "Vitess", "OceanBase", "SingleStore", "Dolt")
_UNKNOWN_DATABASE = 1049
_DATABASE_EXISTS = "1007"
_NO_DATABASE_TO_DROP = "1008"
_TLS_REQUIRED = 3159


class MysqlConnection(Connection):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        try:
            # The pure Python driver: the C one does not load on Debian 12, and cannot be interrupted.
            self.driver = Driver(**_parameters(target))
        except (DriverError, OSError) as error:
            raise _connect_error(target, error) from None

    def server(self) -> Server:
        ((version,),) = self.query("SELECT VERSION()")
        other = next((name for name in _LOOKALIKES if name.lower() in version.lower()), None)
        return Server(other or "MySQL", version.partition("-")[0], lookalike=other is not None)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            cursor = self.driver.cursor(buffered=True)
            cursor.execute(sql, tuple(parameters))
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
        except DriverError as error:
            raise server_error(error) from None

    def execute(self, sql: str) -> None:
        """Sends the text untouched, which a cursor does not, and discards however many results it has."""
        try:
            for result in self.driver.cmd_query_iter(sql):
                if "columns" in result:
                    self.driver.get_rows(raw=True)
        except DriverError as error:
            raise server_error(error) from None

    def close(self) -> None:
        with suppress(DriverError):
            self.driver.close()


def connect(target: Target, *, writable: bool = False) -> MysqlConnection:
    return MysqlConnection(target)


def create_database(target: Target, default_database: str | None = None, **_: object) -> bool:
    """False if it was there already, which a user needs no further right to find out."""
    with suppress(DatabaseMissingError, ServerError):
        connect(target).close()
        return False
    statement = f"CREATE DATABASE {quote(target.database)} CHARACTER SET utf8mb4"
    with connect(replace(target, database=default_database or "")) as connection:
        try:
            connection.query(statement)
        except ServerError as error:
            if error.code == _DATABASE_EXISTS:
                return False
            raise ServerError(
                f"cannot create the database {target.database} on {target.address}: {error}\n"
                f"An administrator can run: {statement};",
                error.code,
            ) from None
    return True


def drop_database(target: Target, default_database: str | None = None) -> bool:
    """False if it was not there."""
    with connect(replace(target, database=default_database or "")) as connection:
        try:
            connection.query(f"DROP DATABASE {quote(target.database)}")
        except ServerError as error:
            if error.code == _NO_DATABASE_TO_DROP:
                return False
            raise
    return True


def check_server(target: Target) -> Server:
    """Logs in, whether or not the database exists yet."""
    with connect(replace(target, database="")) as connection:
        return connection.server()


def server_error(error: DriverError) -> ServerError:
    return ServerError(redact(f"{error.msg} (error {error.errno})"), str(error.errno))


def _parameters(target: Target) -> dict[str, Any]:
    refuse_unknown(target, _OPTIONS)
    if len(target.hosts) > 1:
        raise TschemaError("a MySQL URL takes one host")
    parameters: dict[str, Any] = {
        "host": target.hosts[0] if target.hosts else "localhost",
        "port": target.port or BACKENDS["mysql"].default_port,
        "unix_socket": target.options.get("socket"),
        "user": target.user or "",
        "password": password_for(target) or "",
        "database": target.database,
        "autocommit": True,
        "connection_timeout": math.ceil(seconds(target, "connect_timeout", DEFAULT_CONNECT_SECONDS)),
    }
    if tls := tls_for(target):
        return parameters | {
            "ssl_ca": tls.ca_file,
            "ssl_cert": tls.cert_file,
            "ssl_key": tls.key_file,
            "ssl_verify_cert": tls.verify,
            "ssl_verify_identity": tls.verify,
        }
    return parameters | {"ssl_disabled": not flag(target, "tls", default=True)}


def _connect_error(target: Target, error: Exception) -> TschemaError:
    number = getattr(error, "errno", None)
    if number == _UNKNOWN_DATABASE:
        return DatabaseMissingError(f"the database {target.database} does not exist on {target.address}")
    message = f"cannot connect to MySQL at {target.address}: {redact(getattr(error, 'msg', None) or str(error))}"
    if number == _TLS_REQUIRED:
        message += "\nThe server demands TLS: add ?tls=true to the URL, or pass --tls"
    return ServerError(message, str(number))
