"""MySQL, from conda-forge."""

from contextlib import closing, suppress

from tests.servers import install
from tests.servers.database import Database, Server, fetch, quoted
from tests.servers.process import LOOPBACK, Process, chosen_version, free_port

VERSION = "8.4"
SETTINGS = {
    "mysqlx": "OFF",
    "skip-log-bin": None,
    # None of these three loses a commit when only the server, and not the machine, crashes.
    "innodb-flush-log-at-trx-commit": 2,
    "innodb-flush-method": "nosync",
    "innodb-doublewrite": "OFF",
    "innodb-use-native-aio": "OFF",
    "max-connections": 300,
}
TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND table_type = 'BASE TABLE'"


class MySQLDatabase(Database):
    def tables(self):
        return {name for (name,) in self.server.query(TABLES, self.name)}

    def exists(self):
        return bool(self.server.query("SELECT 1 FROM information_schema.schemata WHERE schema_name = %s", self.name))

    def create(self):
        self.server.query(f"CREATE DATABASE {quoted(self.name, '`')} CHARACTER SET utf8mb4")

    def _open(self):
        return self.server.connect(self.name)

    def _remove(self):
        from mysql.connector import DatabaseError

        with closing(self.server.connect()) as connection:
            # An open transaction would block the drop. Its session may also end by itself before the KILL.
            for (session,) in fetch(
                connection, "SELECT id FROM information_schema.processlist WHERE db = %s", self.name
            ):
                with suppress(DatabaseError):
                    fetch(connection, f"KILL {session}")
            fetch(connection, "SET lock_wait_timeout = 60, foreign_key_checks = 0")
            fetch(connection, f"DROP DATABASE IF EXISTS {quoted(self.name, '`')}")


class MySQLServer(Server):
    backend = scheme = "mysql"
    default_port = 3306
    database_class = MySQLDatabase

    def connect(self, name=None):
        import mysql.connector

        account = {"host": self.host, "port": self.port, "user": self.user, "password": self.password or ""}
        # For TLS the driver loads the system's CAs on every connection, which takes longer than most queries.
        account["ssl_disabled"] = not (self.password or "require-secure-transport" in getattr(self, "settings", ()))
        return mysql.connector.connect(database=name, autocommit=True, **account | self.driver_options)

    def query(self, sql, *parameters):
        """Run a statement outside any test's database: to create a user, say."""
        with closing(self.connect()) as connection:
            return fetch(connection, sql, *parameters)


class MySQL(Process, MySQLServer):
    """A private MySQL. `settings` are mysqld's options without the dashes; None stands for one with no value."""

    def __init__(self, settings=None, *, version=None):
        self.bin = install.conda(f"mysql-server={version or chosen_version('mysql', VERSION)}") / "bin"
        MySQLServer.__init__(self, LOOPBACK, free_port(), "root")
        Process.__init__(self, settings)

    def _initialise(self):
        # Some settings, such as lower-case-table-names, must be the same when the data directory is made.
        self._run(*self._command(), "--initialize-insecure")

    def _command(self):
        own = {
            "datadir": self.directory / "data",
            "socket": self.directory / "socket",
            "bind-address": self.host,
            "port": self.port,
        }
        settings = SETTINGS | own | self.settings
        options = [f"--{name}" if value is None else f"--{name}={value}" for name, value in settings.items()]
        return [self.bin / "mysqld", "--no-defaults", *options]
