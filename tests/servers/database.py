"""What tests see of any server and database. It uses the drivers directly, so that it can judge tschema."""

import uuid
from contextlib import closing, suppress
from urllib.parse import quote, unquote, urlsplit


class Server:
    """A running server's address and the account that tests use on it."""

    backend: str
    scheme: str
    default_port: int
    database_class: type

    def __init__(self, host, port, user=None, password=None):
        self.host = host
        self.port = port
        self.user = user
        self.password = password
        # Passed to the driver's connect call: for a server that demands TLS, say.
        self.driver_options = {}

    @classmethod
    def at(cls, url):
        """The server that a URL names. The path and the query are ignored."""
        parts = urlsplit(url)
        user, password = (unquote(text) if text else None for text in (parts.username, parts.password))
        server = cls(parts.hostname, parts.port or cls.default_port, user, password)
        if parts.scheme == "https":
            server.scheme = "https"
        return server

    @property
    def address(self):
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self):
        """The server's URL, with no database in it."""
        account = ":".join(quote(text, safe="") for text in (self.user, self.password) if text)
        return f"{self.scheme}://{account}{'@' if account else ''}{self.address}"

    def database(self, name=None, create=True):
        """A database on this server, uniquely named by default. The caller drops it, or uses `with`."""
        database = self.database_class(self, name or self.database_class.unique_name())
        if create:
            database.create()
        return database

    def __repr__(self):
        return f"<{self.backend} server at {self.address}>"


class Database:
    """A database, keyspace, SQLite file or index.

    `execute` and `query` suit any DB-API driver. Each call has a connection of its own, so that none lingers to block
    the code under test; use `connect` to keep session state or to hold a transaction open.
    """

    prefix = "tschema_"

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self._connections = []

    @classmethod
    def unique_name(cls):
        return cls.prefix + uuid.uuid4().hex[:12]

    @property
    def backend(self):
        return self.server.backend

    @property
    def host(self):
        return self.server.host

    @property
    def port(self):
        return self.server.port

    @property
    def user(self):
        return self.server.user

    @property
    def url(self):
        return f"{self.server.url}/{quote(self.name, safe='')}"

    def connect(self):
        """A new connection of the raw driver, in autocommit mode. It is closed at the latest by `drop`."""
        connection = self._open()
        self._connections.append(connection)
        return connection

    def execute(self, *statements):
        """Run each statement verbatim, in autocommit mode."""
        with closing(self._open()) as connection:
            for statement in statements:
                fetch(connection, statement)

    def query(self, sql):
        """The rows of one statement, as tuples."""
        with closing(self._open()) as connection:
            return fetch(connection, sql)

    def tables(self):
        """The names of the tables; views are left out."""
        raise NotImplementedError

    def exists(self):
        raise NotImplementedError

    def create(self):
        raise NotImplementedError

    def drop(self):
        """Remove the database if it exists, whoever is still connected to it."""
        while self._connections:
            # The test may have closed or broken the connection, and each driver has its own error for that.
            with suppress(Exception):
                self._close(self._connections.pop())
        self._remove()

    def _open(self):
        raise NotImplementedError

    def _close(self, connection):
        connection.close()

    def _remove(self):
        raise NotImplementedError

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.drop()

    def __repr__(self):
        return f"<{self.backend} database {self.name}>"


def fetch(connection, statement, *parameters):
    """Run a statement on a DB-API connection and return its rows, if it has any."""
    with closing(connection.cursor()) as cursor:
        cursor.execute(statement, *([parameters] if parameters else []))
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark
