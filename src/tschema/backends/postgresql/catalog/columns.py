"""The names of tables and their columns."""

from tschema.backends.base.columns import Columns


class PostgresqlColumns(Columns):
    query = """
        SELECT n.nspname, c.relname, a.attname FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        WHERE c.relkind IN ('r', 'p') AND {} AND NOT EXISTS (
            SELECT 1 FROM pg_catalog.pg_depend d
            WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')"""
    names = ("n.nspname", "c.relname")

    def own_schema(self) -> str:
        return str(self._connection.query("SELECT pg_catalog.current_schema()")[0][0] or "")
