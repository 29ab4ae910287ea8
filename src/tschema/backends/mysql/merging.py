"""Merging on MySQL, where each later expression index would copy the table again: all goes into one ALTER TABLE."""

from dataclasses import replace

from tschema.backends.cost import split_type
from tschema.backends.merging import Merging
from tschema.model.action import Action
from tschema.model.table import Column, Index, Table
from tschema.syntax.lexer import tokenize

#: In each, a later type holds every value of an earlier one.
_LADDERS = (
    ("tinyint", "smallint", "mediumint", "int", "bigint"),
    ("tinyint unsigned", "smallint unsigned", "mediumint unsigned", "int unsigned", "bigint unsigned"),
    ("tinyblob", "blob", "mediumblob", "longblob"),
    ("tinytext", "text", "mediumtext", "longtext"),
    ("varchar",),
    ("varbinary",),
)


class MysqlMerging(Merging):
    indexes_inside = True

    def suits(self, table: Table) -> bool:
        return not table.partition_by

    def index_form(self, sql: str) -> str | None:
        tokens = list(tokenize(sql, "mysql"))
        keys = [token.key for token in tokens]
        # Whoever names an algorithm or a lock wants the server to refuse anything worse.
        if "ALGORITHM" in keys or "LOCK" in keys or "ON" not in keys:
            return None
        on = keys.index("ON")
        if keys[0] == "DROP":
            return sql[: tokens[on].start].rstrip()
        return f"ADD {sql[tokens[1].start : tokens[on - 1].end]} {sql[tokens[keys.index('(', on)].start :]}"

    def is_movable(self, action: Action) -> bool:
        if "algorithm" in action.options or "lock" in action.options:
            return False
        if action.kind == "index":
            things = (action.before, action.after)
            plain = not any(isinstance(thing, Index) and thing.constraint == "primary" for thing in things)
            return plain and action.verb in ("create", "drop")
        # The server sorts out moved columns in an order of its own.
        moves = action.verb == "alter" and "positioned" in action.flags
        return action.kind == "column" and not (moves or (isinstance(action.after, Column) and action.after.identity))

    def leaves_rows(self, action: Action) -> bool:
        return (action.clause or "").upper().startswith("ALTER")

    def widens(self, action: Action) -> bool:
        old, new = action.before, action.after
        if not (isinstance(old, Column) and isinstance(new, Column)) or self.leaves_rows(action):
            return False
        (old_base, old_size), (new_base, new_size) = split_type(old.type), split_type(new.type)
        ladder = next((ladder for ladder in _LADDERS if old_base in ladder), ())
        grows = new_base in ladder and ladder.index(new_base) >= ladder.index(old_base) and new_size >= old_size
        same = replace(new, type=old.type, default=old.default, comment=old.comment, nullable=old.nullable) == old
        return grows and same and new.nullable >= old.nullable and not new.generated

    def as_addition(self, action: Action, column: Column) -> str | None:
        clause = action.clause or ""
        tokens = list(tokenize(clause, "mysql"))
        if tokens[0].key != "MODIFY":
            return None
        return f"ADD COLUMN {clause[tokens[2 if tokens[1].key == 'COLUMN' else 1].start :]}"


make_merging = MysqlMerging
