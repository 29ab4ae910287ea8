"""Bookkeeping on PostgreSQL. It lives in the current schema, and one in any other is never read."""

from tschema.backends.connection import Connection
from tschema.backends.postgresql.connect import quote
from tschema.backends.records import SqlRecords
from tschema.errors import TschemaError

_TABLES = """
    SELECT c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = %s AND c.relkind IN ('r', 'p') AND NOT EXISTS (
        SELECT 1 FROM pg_catalog.pg_depend d
        WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')"""


class PostgresqlRecords(SqlRecords):
    time_type = "TIMESTAMP"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        ((self.name, schema, search_path),) = connection.query(
            "SELECT current_database(), current_schema(), current_setting('search_path')"
        )
        # Behind a pooler the name in the URL can be an alias, and that is the one that Temporal's server asks for.
        self.name = connection.target.database or self.name
        if schema is None:
            raise TschemaError(
                f"no schema on the search path ({search_path}) exists and is open to this role. "
                "Create it, or have an administrator run: CREATE SCHEMA name AUTHORIZATION role;"
            )
        self.schema: str = schema

    def tables(self) -> set[str]:
        return {name for (name,) in self.connection.query(_TABLES, [self.schema])}

    def qualified(self, table: str) -> str:
        if "." in table and table not in self.tables():
            schema, _, table = table.partition(".")
            return f"{quote(schema)}.{quote(table)}"
        return f"{quote(self.schema)}.{quote(table)}"


make_records = PostgresqlRecords
