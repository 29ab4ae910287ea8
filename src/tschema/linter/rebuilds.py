"""Finds SQLite's table rebuilds: a table is dropped, and a copy of its rows ends up under its name."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tschema.backends.cost import effective
from tschema.linter import expressions
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table


@dataclass
class Rebuild:
    old: Table
    #: The table as the whole change leaves it.
    new: Table
    #: The position of the statement that drops the old table.
    dropped_at: int
    #: The lower-case names in the statements that copy the rows; None if one selects `*`.
    copied: frozenset[str] | None

    def reads(self, column: str) -> bool:
        return self.copied is None or column.lower() in self.copied

    def has(self, column: str) -> bool:
        return column.lower() in map(str.lower, self.new.columns)


@dataclass
class _Original:
    """A table that was there before the change, under its first name."""

    table: Table
    positions: list[int] = field(default_factory=list)
    dropped_at: int | None = None
    copies: list[Statement] = field(default_factory=list)


def find_rebuilds(effects: Sequence[tuple[Statement, Sequence[Action]]], end: Schema) -> dict[int, Rebuild]:
    """Follows rows through copies and renames, so it does not matter in which order a rebuild takes its steps."""
    originals: dict[str, _Original] = {}
    #: By a table's present name: whose rows it holds, and whether it is that table itself. None for a new, empty one.
    holds: dict[str, tuple[str, bool] | None] = {}
    for position, (statement, actions) in enumerate(effects):
        for action in effective(actions):
            name = action.table or ""
            held = holds.get(name, (name, True))
            if (action.verb, action.kind) == ("create", "table"):
                holds[name] = None
            elif (source := action.options.get("source")) and held is None:
                if rows := holds.get(source, (source, True)):
                    holds[name] = (rows[0], False)
                    if rows[1]:
                        originals.setdefault(rows[0], _Original(Table(rows[0]))).copies.append(statement)
            elif action.kind == "table" and action.verb in ("rename", "drop"):
                holds[name] = None
                if action.verb == "rename" and action.after:
                    holds[action.after.name] = held
                if held and held[1]:
                    _retire(originals.setdefault(held[0], _Original(Table(held[0]))), action, position)
    return {
        position: Rebuild(original.table, end.tables[name], original.dropped_at, _selected(original.copies))
        for name, original in originals.items()
        if original.dropped_at is not None and holds.get(name) == (name, False) and name in end.tables
        for position in original.positions
    }


def _retire(original: _Original, action: Action, position: int) -> None:
    if not original.positions and isinstance(action.before, Table):
        original.table = action.before
    original.positions.append(position)
    if action.verb == "drop":
        original.dropped_at = position


def _selected(copies: list[Statement]) -> frozenset[str] | None:
    text = " ".join(statement.sql + "\n" for statement in copies)
    return None if "*" in text else expressions.names(text, "sqlite")
