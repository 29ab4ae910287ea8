"""Finds SQLite's table rebuilds: a table is dropped, and a copy of its rows ends up under its name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tschema.backends.base.cost import effective
from tschema.linter import expressions
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.replay.created import created_table
from tschema.replay.effect import Effect


@dataclass
class Rebuild:
    #: The old table, as it is when it is dropped.
    old: Table
    #: The table as the whole change leaves it.
    new: Table
    #: The position of the statement that drops the old table.
    dropped_at: int
    #: The lower-case names in the queries that copy the rows, with `*` if one selects every column.
    copied: set[str]
    #: The statements through which the rows reach the new table.
    queries: list[str]

    def reads(self, column: str) -> bool:
        is_rowid = self.old.primary_key == (column,) and self.old.columns[column].type.lower() == "integer"
        return not self.copied.isdisjoint(("*", column.lower(), *(["rowid"] if is_rowid else ())))

    def fills(self, column: str) -> bool:
        return any(expressions.replaces_nulls(query, column, "sqlite") for query in self.queries)

    @property
    def filters(self) -> list[str]:
        """The keywords for which the copy may pass over rows."""
        return list(dict.fromkeys(word for query in self.queries for word in expressions.row_filters(query, "sqlite")))

    def has(self, column: str) -> bool:
        return column.lower() in map(str.lower, self.new.columns)


def find_rebuilds(effects: Sequence[Effect], end: Schema) -> dict[int, Rebuild]:
    """By the position of each statement that renames or drops an old table.

    It follows rows through copies and renames, so it does not matter in which order a rebuild takes its steps.
    """
    # All names here are in lower case. An original is a table that was there before the change, under its first name.
    #: The original that now has a name, where that is another; None for a table that the change made.
    original_at: dict[str, str | None] = {}
    #: For each table, the originals that it has rows from, and what was selected from each.
    copies: dict[str, dict[str, set[str]]] = defaultdict(dict)
    #: For each table, the statements that brought it rows of each original.
    queries: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    #: For each original, the actions that rename or drop it.
    retirements: dict[str, dict[int, Action]] = defaultdict(dict)
    for position, effect in enumerate(effects):
        statement, actions = effect.statement, effect.actions
        for action in effective(actions):
            name = (action.table or "").lower()
            if (action.verb, action.kind) == ("create", "table"):
                original_at[name] = None
            elif action.kind == "table" and action.verb in ("rename", "drop"):
                original, rows, brought = original_at.get(name, name), copies.pop(name, {}), queries.pop(name, {})
                original_at[name] = None
                if original:
                    retirements[original][position] = action
                if action.verb == "rename" and action.after:
                    original_at[action.after.name.lower()], copies[action.after.name.lower()] = original, rows
                    queries[action.after.name.lower()].update(brought)
        for source, target in _copied_between(statement, effective(actions)):
            passed_on = dict(copies[source])
            if original := original_at.get(source, source):
                passed_on[original] = expressions.selected(statement.sql, "sqlite")
            for original, names in passed_on.items():
                copies[target].setdefault(original, set()).update(names)
                queries[target][original] += [*(queries[source][original] if source != target else ()), statement.sql]

    rebuilds: dict[int, Rebuild] = {}
    for new in end.tables.values() if retirements else ():
        name = new.name.lower()
        steps = retirements.get(name, {})
        if steps and steps[max(steps)].verb == "drop" and name in copies[name]:
            old = steps[max(steps)].before
            old = old if isinstance(old, Table) else Table(new.name)
            rebuild = Rebuild(old, new, max(steps), copies[name][name], queries[name][name])
            rebuilds |= dict.fromkeys(steps, rebuild)
    return rebuilds


def _copied_between(statement: Statement, actions: Sequence[Action]) -> Iterator[tuple[str, str]]:
    """The source and the target of INSERT ... SELECT, or of CREATE TABLE ... AS SELECT."""
    for action in actions:
        if source := action.options.get("source"):
            yield source.lower(), (action.table or "").lower()
        elif action.verb in ("create", "other") and (target := created_table(statement.sql, "sqlite")):
            yield from ((source, target.lower()) for source in expressions.sources(statement.sql, "sqlite"))
