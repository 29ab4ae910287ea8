"""The names of tables and their columns."""

from tschema.backends.base.columns import Columns


class SqliteColumns(Columns):
    # The columns of a virtual table cannot be read without its module.
    query = """
        SELECT 'main', m.name, p.name FROM main.sqlite_master m, pragma_table_info(m.name) p
        WHERE m.type = 'table' AND m.rootpage > 0 AND substr(m.name, 1, 7) <> 'sqlite_' AND {}"""
    names = ("'main'", "m.name COLLATE NOCASE")

    def own_schema(self) -> str:
        return "main"
