"""SQLite: a directory stands in for the server."""

import sqlite3
from pathlib import Path
from urllib.parse import quote

from tests.servers.database import Database, Server

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"


class SQLiteDatabase(Database):
    @property
    def path(self):
        return self.server.directory / (self.name if Path(self.name).suffix else f"{self.name}.db")

    @property
    def url(self):
        return f"sqlite://{quote(str(self.path))}"

    def tables(self):
        return {name for (name,) in self.query(TABLES)} if self.exists() else set()

    def exists(self):
        return self.path.exists()

    def create(self):
        self.path.touch(exist_ok=False)

    def _open(self):
        return sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)

    def _remove(self):
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)


class SQLiteDirectory(Server):
    backend = scheme = "sqlite"
    database_class = SQLiteDatabase

    def __init__(self, directory):
        super().__init__(host=None, port=None)
        self.directory = directory

    @property
    def address(self):
        return str(self.directory)
