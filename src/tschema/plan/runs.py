"""Finds the statements on each table that can be brought together, and the barriers between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from tschema.backends import get_backend
from tschema.backends.merging import Merging
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Column
from tschema.plan.combine import Combination
from tschema.syntax.lexer import has_word

_TABLE_PARTS = ("table", "column", "index", "check", "foreign_key")
_NOT_A_WORD = re.compile(r"[^\w$]+")


@dataclass(frozen=True)
class Effect:
    statement: Statement
    actions: Sequence[Action]
    rewritten: Counter[str]


@dataclass
class Run:
    """Statements on one table that combine, by their positions."""

    combination: Combination
    positions: list[int] = field(default_factory=list)


def find_runs(effects: Sequence[Effect], start: Schema, tables: Collection[str]) -> list[Run]:
    merging: Merging = get_backend(start.dialect).part("merging").make_merging()
    parents = {name for table in start.tables.values() for name in table.options.get("inherits", "").split(", ")}
    suitable = {name for name in tables if name in start.tables and merging.suits(start.tables[name])} - parents
    runs: list[Run] = []
    current: dict[str, Run] = {}
    # For each word, by table, the run that ends at another table's statement that uses it.
    watchers: defaultdict[str, dict[str, Run]] = defaultdict(dict)
    for position, effect in enumerate(effects):
        table = _sole_table(effect)
        if _is_barrier(effect):
            current = {name: run for name, run in current.items() if name == table}
        for word in _words_used(effect):
            for other in [name for name in watchers[word] if name != table]:
                if watchers[word].pop(other) is current.get(other):
                    del current[other]
        if table is None or table not in suitable:
            continue
        if not (table in current and current[table].combination.add(effect.statement, effect.actions)):
            current.pop(table, None)
            run = Run(Combination(merging, start.dialect, _reference(table, start)))
            if not run.combination.add(effect.statement, effect.actions):
                continue
            runs.append(current.setdefault(table, run))
        current[table].positions.append(position)
        for word in _words_defined(table, effect):
            watchers[word][table] = current[table]
    return runs


def _sole_table(effect: Effect) -> str | None:
    """The one table that a plain, understood statement changes."""
    tables = {
        action.table for action in effect.actions if not (action.kind == "sequence" and "implied" in action.flags)
    }
    unusual = any(not action.flags.isdisjoint(("refused", "declared")) for action in effect.actions)
    # A version comment may open in one clause and close in another.
    return tables.pop() if len(tables) == 1 and not unusual and "/*!" not in effect.statement.sql else None


def _is_barrier(effect: Effect) -> bool:
    """Whether it may depend on a table that it does not name."""
    for action in effect.actions:
        creates = action.verb == "create" and "or_replace" not in action.flags
        reshapes = action.verb in ("alter", "drop") and action.kind in _TABLE_PARTS and "cascade" not in action.flags
        if not (creates or reshapes or action.verb == "other") or "refused" in action.flags:
            return True
        # Its query may reach the table through a function or a view.
        if creates and action.kind in ("table", "view") and has_word(effect.statement.sql, "select"):
            return True
    return False


def _words_defined(table: str, effect: Effect) -> set[str]:
    """The words by which another statement could depend on this one."""
    indexes = (action.name or table for action in effect.actions if action.kind == "index")
    names = [name.rpartition(".")[2] for name in (table, *indexes)]
    numbered = [a.after for a in effect.actions if isinstance(a.after, Column) and a.after.identity]
    # The server names a column's sequence, and two tables may draw from one.
    if numbered or has_word(effect.statement.sql, "nextval"):
        names += ["nextval", "sequence", "sequences", *(f"{names[0]}_{column.name}_seq" for column in numbered)]
    return {max(_words(name), key=len) for name in names}


def _words_used(effect: Effect) -> set[str]:
    """Strings and comments count too. The empty word stands for any name that has no letter."""
    declared = all("declared" in action.flags for action in effect.actions)
    texts = [action.table or "" for action in effect.actions] + ([] if declared else [effect.statement.sql])
    return {"", *_words(" ".join(texts))}


def _words(text: str) -> list[str]:
    return _NOT_A_WORD.split(text.lower())


def _reference(table: str, schema: Schema) -> str:
    quote = get_backend(schema.dialect).quote
    namespace, _, name = table.partition(".")
    return f"{quote(namespace)}.{quote(name)}" if name and namespace in schema.namespaces else quote(table)
