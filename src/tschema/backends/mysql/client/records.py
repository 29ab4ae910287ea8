"""Bookkeeping on MySQL."""

from collections.abc import Sequence

from tschema.backends.base.client.records import SqlRecords
from tschema.backends.mysql.client.connect import quote


class MysqlRecords(SqlRecords):
    text_type = "LONGTEXT"

    def tables(self) -> set[str]:
        rows = self.connection.query(f"SHOW FULL TABLES FROM {quote(self.connection.target.database)}")
        return {name for name, kind in rows if kind == "BASE TABLE"}

    def qualified(self, table: str) -> str:
        return f"{quote(self.connection.target.database)}.{quote(table)}"

    def write(self, sql: str, parameters: Sequence[object] = ()) -> None:
        if sql.isascii():
            return super().write(sql, parameters)
        # The database's name must not be read in a character set that a version has chosen.
        self.connection.query("SET @tschema_client = @@character_set_client, character_set_client = utf8mb4")
        try:
            return super().write(sql, parameters)
        finally:
            self.connection.query("SET character_set_client = @tschema_client")

    def own_name(self, names: list[str]) -> str:
        """The column's collation ignores case, for Temporal's server too."""
        return next((name for name in names if name.lower() == self.name.lower()), self.name)

    def upsert(self, table: str, key: dict[str, object], values: dict[str, object]) -> None:
        assignments = ", ".join(f"{column} = VALUES({column})" for column in values)
        self.insert(table, key | values, f" ON DUPLICATE KEY UPDATE {assignments}")
