"""Merging on MySQL, where each later expression index would copy the table again: all goes into one ALTER TABLE."""

from tschema.backends.base.editing import is_read_by_table, references_to
from tschema.backends.base.merging import Merging
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.table import Column, Index, Table
from tschema.syntax.lexer import has_word, tokenize


class MysqlMerging(Merging):
    indexes_inside = True

    def is_movable(self, action: Action, schema: Schema) -> bool:
        table, old, new = schema.tables.get(action.table or ""), action.before, action.after
        # Whoever names an algorithm or a lock wants the server to refuse anything worse.
        if table is None or table.partition_by or "algorithm" in action.options or "lock" in action.options:
            return False
        match action.verb, old, new:
            case ("create", None, Index() as index) | ("drop", Index() as index, None):
                # The server names an index after what else the statement holds.
                is_named = action.clause is None or has_word(action.clause.partition("(")[0], index.name)
                in_key = any(_is_in_foreign_key(table, name, schema) for name in index.columns[:1])
                return is_named and index.method == "btree" and index.constraint != "primary" and not in_key
            case "create", None, Column() as column:
                # What a NOT NULL column with no default is filled with depends on how the table is rebuilt.
                return not column.identity and bool(column.nullable or column.default or column.generated)
            case "alter", Column() as column, Column() as changed:
                is_plain = not (column.generated or changed.generated or column.identity or changed.identity)
                is_free = not _is_in_foreign_key(table, column.name, schema)
                # The server sorts out moved columns in an order of its own.
                stays = "positioned" not in action.flags
                # A copy puts the time, or a zero, for a NULL that an ALTER by itself would refuse.
                is_plain &= changed.nullable or not column.nullable
                return is_plain and is_free and stays and not is_read_by_table(table, column.name, "mysql")
            case "drop", Column() as column, None:
                return not column.identity
        return False

    def index_form(self, sql: str) -> str:
        tokens = list(tokenize(sql, "mysql"))
        keys = [token.key for token in tokens]
        on = keys.index("ON")
        if keys[0] == "DROP":
            return sql[: tokens[on].start].rstrip()
        return f"ADD {sql[tokens[1].start : tokens[on - 1].end]} {sql[tokens[keys.index('(', on)].start :]}"

    def leaves_rows(self, action: Action) -> bool:
        return (action.clause or "").upper().startswith("ALTER")


def _is_in_foreign_key(table: Table, column: str, schema: Schema) -> bool:
    """The server makes, drops and demands indexes for such a column by what the whole statement leaves."""
    as_parent = (key.parent_columns for _, key in references_to(schema, table.name))
    return any(column in columns for columns in (*(key.columns for key in table.foreign_keys.values()), *as_parent))
