"""Facts about a database file's health."""

from collections.abc import Iterator

from tschema.backends.base.client.connection import Connection
from tschema.backends.base.health import DanglingRows, Health, Unreadable
from tschema.errors import ServerError

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%references%'"
_VIOLATIONS = "SELECT parent, count(*) FROM pragma_foreign_key_check(%s) GROUP BY parent"


class SqliteHealth(Health):
    """Finds the rows that break a foreign key."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def dangling_rows(self) -> Iterator[DanglingRows | Unreadable]:
        """Reads every table with a foreign key. One at a time, since a key with no unique parent stops the check."""
        for (table,) in self._connection.query(_TABLES):
            try:
                yield from (
                    DanglingRows(table, parent, rows) for parent, rows in self._connection.query(_VIOLATIONS, [table])
                )
            except ServerError as error:
                yield Unreadable(str(error))
