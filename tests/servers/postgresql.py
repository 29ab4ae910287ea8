"""PostgreSQL, from conda-forge."""

import signal
import subprocess
from contextlib import closing

from tests.servers import install
from tests.servers.database import Database, Server, fetch, quoted
from tests.servers.process import LOOPBACK, Process, chosen_version, free_port

VERSION = "18"
SETTINGS = {
    "unix_socket_directories": "",
    # Neither loses a commit when only the server, and not the machine, crashes.
    "fsync": "off",
    "full_page_writes": "off",
    "max_connections": 200,
    # pg_dump locks every table in one transaction.
    "max_locks_per_transaction": 1024,
    "max_wal_size": "256MB",
}
TABLES = """
    SELECT CASE schemaname WHEN 'public' THEN '' ELSE schemaname || '.' END || tablename
    FROM pg_tables WHERE schemaname !~ '^pg_' AND schemaname <> 'information_schema'
"""


def programs(version=None):
    """The directory that holds postgres, psql and pg_dump."""
    # The older builds look for time zones in their prefix, but do not depend on them.
    return install.conda(f"postgresql={version or chosen_version('postgresql', VERSION)}", "tzdata") / "bin"


class PostgreSQLDatabase(Database):
    def tables(self):
        """Tables outside `public` are named `schema.table`."""
        return {name for (name,) in self.query(TABLES)}

    def exists(self):
        return bool(self.server.query("SELECT 1 FROM pg_database WHERE datname = %s", self.name))

    def create(self):
        self.server.query(f"CREATE DATABASE {quoted(self.name)}")

    def _open(self):
        return self.server.connect(self.name)

    def _remove(self):
        with closing(self.server.connect()) as connection:
            if connection.info.server_version >= 130000:
                fetch(connection, f"DROP DATABASE IF EXISTS {quoted(self.name)} WITH (FORCE)")
                return
            fetch(connection, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", self.name)
            fetch(connection, f"DROP DATABASE IF EXISTS {quoted(self.name)}")


class PostgreSQLServer(Server):
    backend = scheme = "postgresql"
    default_port = 5432
    database_class = PostgreSQLDatabase

    def connect(self, name="postgres"):
        import psycopg

        account = {"host": self.host, "port": self.port, "user": self.user, "password": self.password}
        return psycopg.connect(dbname=name, autocommit=True, **account | self.driver_options)

    def query(self, sql, *parameters):
        """Run a statement outside any test's database: to create a role, say."""
        with closing(self.connect()) as connection:
            return fetch(connection, sql, *parameters)


class PostgreSQL(Process, PostgreSQLServer):
    """A private PostgreSQL. `settings` are those of postgresql.conf, and `hba` is the text of pg_hba.conf."""

    stop_signal = signal.SIGINT
    # An immediate shutdown: no checkpoint, and recovery at the next start. SIGKILL would leave the backends running.
    kill_signal = signal.SIGQUIT

    def __init__(self, settings=None, *, version=None, hba="host all all all trust"):
        self.bin = programs(version)
        self.hba = hba
        PostgreSQLServer.__init__(self, LOOPBACK, free_port(), "postgres")
        Process.__init__(self, settings)

    def _initialise(self):
        self._run(self.bin / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")

    def _command(self):
        own = {"listen_addresses": self.host, "port": self.port, "hba_file": self.write("hba.conf", self.hba + "\n")}
        options = [f"--{name}={value}" for name, value in (SETTINGS | own | self.settings).items()]
        return [self.bin / "postgres", "-D", self.directory / "data", *options]

    def _ready(self):
        # The port opens before recovery ends.
        probe = [self.bin / "pg_isready", "-q", "-h", self.host, "-p", str(self.port), "-U", "postgres"]
        return subprocess.run(probe, env={}).returncode == 0
