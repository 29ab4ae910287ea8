"""Bookkeeping in a SQLite file."""

import re
from datetime import UTC, datetime

from tschema.backends.base.client.records import SqlRecords
from tschema.syntax.dialects import DIALECTS

# Go's driver writes `2024-05-01 12:00:00.123456789 +0000 UTC`.
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?")


class SqliteRecords(SqlRecords):
    def tables(self) -> set[str]:
        rows = self.connection.query("SELECT name FROM main.sqlite_master WHERE type = 'table'")
        return {name for (name,) in rows if not name.startswith("sqlite_")}

    def qualified(self, table: str) -> str:
        return f"main.{DIALECTS['sqlite'].quote(table)}"

    def own_name(self, names: list[str]) -> str:
        """The name is the path as someone once typed it, so a sole row is this file's, whatever it says."""
        return names[0] if len(names) == 1 else self.name

    def to_stored(self, time: datetime) -> object:
        return time.strftime("%Y-%m-%d %H:%M:%S.%f")

    def from_stored(self, value: object) -> datetime:
        match = _TIME.match(str(value))
        return (datetime.fromisoformat(match[0]) if match else datetime.min).replace(tzinfo=UTC)
