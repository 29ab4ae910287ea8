"""Moves the rows of a set of tables into a new shape, by installing that afresh around them."""

from tschema.backends.base.client.connection import Connection
from tschema.errors import TschemaError
from tschema.model.schema import Schema
from tschema.model.table import Column
from tschema.syntax.dialects import DIALECTS

quote = DIALECTS["sqlite"].quote


def around_install(connection: Connection, old: Schema, new: Schema) -> tuple[list[str], list[str]]:
    """Returns what to run before and after the statements that create `new`.

    Its triggers refill its full-text tables.
    """
    _check_references(connection, old)
    before, after = [], []
    for table in old.tables.values():
        name, kept = quote(table.name), quote(f"tschema_old_{table.name}")
        successor = None if table.module else new.tables.get(table.name)
        if successor:
            columns = [c for c in successor.columns.values() if c.name in table.columns and not c.generated]
            listed = ", ".join(quote(column.name) for column in columns)
            before.append(f"CREATE TABLE {kept} AS SELECT {listed} FROM {name}")
            after += [f"INSERT INTO {name} ({listed}) SELECT {', '.join(map(_value, columns))} FROM {kept}"]
            after += [f"DROP TABLE {kept}"]
        before.append(f"DROP TABLE {name}")
    # Dropping a table takes with it the indexes and triggers that its user added.
    known = {name for s in (old, new) for table in s.tables.values() for name in (*table.indexes, *table.triggers)}
    rows = connection.query("SELECT name, tbl_name, sql FROM sqlite_master WHERE type IN ('index', 'trigger')")
    # A trigger's row names the table as its author spelt it.
    dropped = {name.lower() for name in old.tables}
    return before, after + [sql for name, table, sql in rows if sql and table.lower() in dropped and name not in known]


def _check_references(connection: Connection, old: Schema) -> None:
    """Where foreign keys are enforced, dropping a table deletes its rows first, and that cascades."""
    if connection.query("PRAGMA foreign_keys") != [(1,)]:
        return
    dropped = {name.lower() for name in old.tables}
    query = """SELECT m.name, k."table" FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE type = 'table'"""
    for child, parent in connection.query(query):
        if parent.lower() in dropped and child.lower() not in dropped:
            raise TschemaError(
                f"{parent} must be rebuilt, which would change the rows of {child} that refer to it. "
                "Nothing was changed. Take foreign_keys out of the URL for this run"
            )


def _value(column: Column) -> str:
    name = quote(column.name)
    return name if column.nullable or column.default is None else f"COALESCE({name}, {column.default})"
