"""Merging on PostgreSQL: one ALTER TABLE rewrites the table once, and indexes are then built concurrently."""

from itertools import islice

from tschema.backends.cost import split_type
from tschema.backends.merging import Merging
from tschema.backends.postgresql.names import quote
from tschema.model.action import Action
from tschema.model.table import Column, Table
from tschema.syntax.lexer import tokenize

_IN_CATALOG = ("column_default", "set_not_null", "drop_not_null")
_MOVABLE = ("add_column", "drop_column", "alter_column_type", *_IN_CATALOG)
#: In each, a later type holds every value of an earlier one.
_LADDERS = (("smallint", "integer", "bigint", "numeric"), ("character varying", "text"))


class PostgresqlMerging(Merging):
    indexes_inside = False

    def suits(self, table: Table) -> bool:
        return not (table.partition_by or table.partition_of or "inherits" in table.options)

    def index_form(self, sql: str) -> str | None:
        tokens = list(islice(tokenize(sql, "postgresql"), 4))
        keys = [token.key for token in tokens]
        if keys[0] == "DROP" or "CONCURRENTLY" in keys:
            return sql
        end = tokens[keys.index("INDEX")].end
        return f"{sql[:end]} CONCURRENTLY{sql[end:]}"

    def is_movable(self, action: Action) -> bool:
        return action.options.get("change") in _MOVABLE and "cascade" not in action.flags

    def leaves_rows(self, action: Action) -> bool:
        return action.options.get("change") in _IN_CATALOG

    def widens(self, action: Action) -> bool:
        old, new = action.before, action.after
        if not (isinstance(old, Column) and isinstance(new, Column)) or "using" in action.flags:
            return False
        (old_base, old_size), (new_base, new_size) = split_type(old.type), split_type(new.type)
        ladder = next((ladder for ladder in _LADDERS if old_base in ladder), ())
        if new_base not in ladder or ladder.index(new_base) < ladder.index(old_base):
            return False
        return not new_size or (len(old_size) == len(new_size) == 1 and new_size >= old_size)

    def as_addition(self, action: Action, column: Column) -> str | None:
        if "using" in action.flags or column.collation:
            return None
        return f"ADD COLUMN {quote(column.name)} {column.type}"


make_merging = PostgresqlMerging
