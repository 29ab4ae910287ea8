"""SQLite's own account of a database. Inspection reads the CREATE statements with the parser, so it cannot judge it."""

from contextlib import closing


def from_pragmas(database):
    with closing(database.connect()) as connection:

        def pragma(name, argument, columns):
            return connection.execute(f"SELECT {columns} FROM pragma_{name}(?)", [argument]).fetchall()

        def keys(index):
            rows = pragma("index_xinfo", index, 'name, "desc", "key"')
            return [(name, bool(descending)) for name, descending, is_key in rows if is_key]

        tables = {}
        listed = connection.execute("SELECT name, type, wr, strict FROM pragma_table_list WHERE schema = 'main'")
        for table, kind, without_rowid, strict in listed.fetchall():
            if kind != "table" or table.startswith("sqlite_"):
                continue
            columns = pragma("table_xinfo", table, 'name, type, "notnull", dflt_value, pk, hidden')
            indexes = pragma("index_list", table, 'name, "unique", origin, partial')
            primary = [name for name, *_, place, _ in sorted(columns, key=lambda column: column[4]) if place]
            rowid = [] if any(origin == "pk" for _, _, origin, _ in indexes) else primary
            references = pragma("foreign_key_list", table, '"from", lower("table"), lower(on_delete), lower(on_update)')
            tables[table] = {
                "columns": [
                    (name, _squeezed(type), bool(required) or name in rowid, _has(default), hidden)
                    for name, type, required, default, _, hidden in columns
                ],
                "primary key": primary,
                "indexes": {name: (bool(unique), bool(partial), keys(name)) for name, unique, _, partial in indexes},
                "references": sorted(references),
                "options": (bool(without_rowid), bool(strict)),
            }
        others = connection.execute("SELECT type, name FROM sqlite_master WHERE type IN ('view', 'trigger')")
        return tables, set(others)


def from_model(schema):
    tables = {
        table.name: {
            "columns": [
                (c.name, _squeezed(c.type), not c.nullable, c.default is not None, 2 + c.stored if c.generated else 0)
                for c in table.columns.values()
            ],
            "primary key": list(table.primary_key),
            "indexes": {
                index.name: (index.unique, bool(index.predicate), [(key.column, key.descending) for key in index.keys])
                for index in table.indexes.values()
                if index.name != "PRIMARY"
            },
            "references": sorted(
                (column, key.parent.lower(), key.on_delete, key.on_update)
                for key in table.foreign_keys.values()
                for column in key.columns
            ),
            "options": ("without_rowid" in table.options, "strict" in table.options),
        }
        for table in schema.tables.values()
        if not table.module
    }
    owners = [*schema.tables.values(), *schema.views.values()]
    return tables, {("view", name) for name in schema.views} | {("trigger", t) for o in owners for t in o.triggers}


def run_script(database, script):
    with closing(database.connect()) as connection:
        connection.executescript(script)


def _squeezed(type):
    return "".join(type.lower().split())


def _has(default):
    return default is not None and default.upper() != "NULL"
