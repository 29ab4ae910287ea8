"""Rewrites a plan across versions so that each table with rows is rebuilt once.

A table's statements move later, to where the last of them stands, and only past statements that provably have nothing
to do with it. The result is used only if a replay of it gives the same schema, with fewer rewrites.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from tschema.backends import get_backend
from tschema.backends.merging import Merging
from tschema.drift.compare import compare
from tschema.model.action import Action
from tschema.model.cost import per_table
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Column
from tschema.plan.combine import Combination
from tschema.plan.objects import excerpt, keys_of
from tschema.plan.steps import Stage, Step
from tschema.sources.config import Block
from tschema.sources.replay import Replay
from tschema.syntax.lexer import has_word

_TABLE_PARTS = ("table", "column", "index", "check", "foreign_key")


@dataclass(frozen=True)
class _Effect:
    statement: Statement
    actions: Sequence[Action]
    rewritten: Counter[str]
    #: The stage that it comes from, counted from the first that is being merged.
    stage: int


@dataclass
class _Run:
    """Statements on one table that combine."""

    combination: Combination
    positions: list[int] = field(default_factory=list)
    #: A statement with one of these words in it may depend on them.
    names: set[str] = field(default_factory=set)


def merge(stages: Sequence[Stage], start: Schema, tables: Collection[str], blocks: Mapping[str, Block]) -> list[Stage]:
    """`tables` are those whose rewrites are worth saving. Stages that gain nothing stay as they are."""
    merged: list[Stage] = []
    replay = Replay(start.dialect, start, blocks)
    for can_merge, group in groupby(stages, _can_merge):
        batch = list(group)
        merged += _merge_batch(batch, replay.schema, tables, blocks) if can_merge else batch
        if batch[-1] is not stages[-1]:
            replay.run(step.sent for stage in batch for step in stage.steps if not step.skip)
    return merged


def _can_merge(stage: Stage) -> bool:
    """Settings and the file's own transactions belong to their version, and a begun stage keeps its record."""
    verbs = {action.verb for step in stage.steps for action in step.actions}
    rebuilds_index = any(len(step.instead) > 1 for step in stage.steps)
    return not (stage.begun or stage.merged or rebuilds_index or verbs & {"set", "begin", "commit", "rollback"})


def _merge_batch(
    stages: list[Stage], start: Schema, tables: Collection[str], blocks: Mapping[str, Block]
) -> list[Stage]:
    sources = [(step.sent, n) for n, stage in enumerate(stages) for step in stage.steps if not step.skip]
    effects, expected = _replay(sources, start, blocks)
    runs = [run for run in _runs(effects, start, tables) if _saves(run, effects, start, blocks)]
    if not runs:
        return stages
    moved = {position for run in runs for position in run.positions}
    combined = {run.positions[-1]: run.combination.statements() for run in runs}
    plan = [
        (statement, effect.stage)
        for position, effect in enumerate(effects)
        for statement in combined.get(position, [] if position in moved else [effect.statement])
    ]
    outcome, actual = _replay(plan, start, blocks)
    if _rewrites(outcome, tables) >= _rewrites(effects, tables) or not _same(expected, actual, effects):
        return stages
    first, last = effects[min(moved)].stage, effects[max(moved)].stage
    steps = tuple(Step(statement) for statement, stage in plan if first <= stage <= last)
    migrations = tuple(migration for stage in stages[first : last + 1] for migration in stage.migrations)
    return [*stages[:first], Stage(migrations, steps, atomic=False, merged=True), *stages[last + 1 :]]


def _replay(
    statements: Sequence[tuple[Statement, int]], start: Schema, blocks: Mapping[str, Block]
) -> tuple[list[_Effect], Replay]:
    backend = get_backend(start.dialect)
    ahead, behind = Replay(start.dialect, start, blocks), Replay(start.dialect, start, blocks)
    effects = []
    for statement, stage in statements:
        actions = ahead.apply(statement)
        costs = per_table(backend.costs(actions, behind.schema))
        effects.append(_Effect(statement, actions, Counter(c.table for c in costs if c.rewrites and c.table), stage))
        behind.apply(statement)
    return effects, ahead


def _runs(effects: Sequence[_Effect], start: Schema, tables: Collection[str]) -> list[_Run]:
    backend = get_backend(start.dialect)
    merging: Merging = backend.part("merging").make_merging()
    parents = {name for table in start.tables.values() for name in table.options.get("inherits", "").split(", ")}
    suitable = {name for name in tables if name in start.tables and merging.suits(start.tables[name])} - parents
    runs: list[_Run] = []
    current: dict[str, _Run] = {}
    for position, effect in enumerate(effects):
        table = _sole_table(effect)
        for name in [name for name, run in current.items() if name != table and not _is_apart(effect, run.names)]:
            del current[name]
        if table is None or table not in suitable:
            continue
        if not (table in current and current[table].combination.add(effect.statement, effect.actions)):
            current.pop(table, None)
            run = _Run(Combination(merging, start.dialect, _reference(table, start)))
            if not run.combination.add(effect.statement, effect.actions):
                continue
            runs.append(current.setdefault(table, run))
        current[table].positions.append(position)
        current[table].names |= _names(table, effect)
    return runs


def _names(table: str, effect: _Effect) -> set[str]:
    """The words by which another statement could depend on this one."""
    indexes = (action.name or table for action in effect.actions if action.kind == "index")
    names = {name.rpartition(".")[2] for name in (table, *indexes)}
    numbered = [a.after for a in effect.actions if isinstance(a.after, Column) and a.after.identity]
    # The server names a column's sequence, and two tables may draw from one.
    if numbered or has_word(effect.statement.sql, "nextval"):
        names |= {"nextval", "sequence", "sequences", *(f"{table.rpartition('.')[2]}_{c.name}_seq" for c in numbered)}
    return names


def _sole_table(effect: _Effect) -> str | None:
    """The one table that a plain, understood statement changes."""
    tables = {
        action.table for action in effect.actions if not (action.kind == "sequence" and "implied" in action.flags)
    }
    unusual = any(not action.flags.isdisjoint(("refused", "declared")) for action in effect.actions)
    # A version comment may open in one clause and close in another.
    return tables.pop() if len(tables) == 1 and not unusual and "/*!" not in effect.statement.sql else None


def _is_apart(effect: _Effect, names: Collection[str]) -> bool:
    """Whether it makes no difference if this statement runs before or after changes to the objects of these names."""
    for action in effect.actions:
        creates = action.verb == "create" and "or_replace" not in action.flags
        reshapes = action.verb in ("alter", "drop") and action.kind in _TABLE_PARTS and "cascade" not in action.flags
        if not (creates or reshapes or action.verb == "other") or "refused" in action.flags:
            return False
        if (action.table or "").rpartition(".")[2] in names:
            return False
        # Its query may reach the table through a function or a view.
        if creates and action.kind in ("table", "view") and has_word(effect.statement.sql, "select"):
            return False
    declared = all("declared" in action.flags for action in effect.actions)
    return declared or not any(has_word(effect.statement.sql, name) for name in names)


def _reference(table: str, schema: Schema) -> str:
    quote = get_backend(schema.dialect).quote
    namespace, _, name = table.partition(".")
    return f"{quote(namespace)}.{quote(name)}" if name and namespace in schema.namespaces else quote(table)


def _saves(run: _Run, effects: Sequence[_Effect], start: Schema, blocks: Mapping[str, Block]) -> bool:
    """A lone rewrite is left as its author wrote it, unless a later statement undoes it."""
    rewrites = sum(effects[position].rewritten.total() for position in run.positions)
    if rewrites != 1:
        return rewrites > 1
    earlier = [(effect.statement, 0) for effect in effects[: run.positions[0]]]
    outcome, _ = _replay([*earlier, *((statement, 1) for statement in run.combination.statements())], start, blocks)
    return not any(effect.rewritten for effect in outcome if effect.stage == 1)


def _rewrites(effects: Sequence[_Effect], tables: Collection[str]) -> int:
    return sum(count for effect in effects for table, count in effect.rewritten.items() if table in tables)


def _same(expected: Replay, actual: Replay, effects: Sequence[_Effect]) -> bool:
    if len(actual.schema.unchecked) != len(expected.schema.unchecked):
        return False
    keys = keys_of(action for effect in effects for action in effect.actions)
    comparison = compare(excerpt(expected.schema, keys), excerpt(actual.schema, keys), column_order=True)
    return not (comparison.differences or comparison.unchecked or any(note.difference for note in comparison.notes))
