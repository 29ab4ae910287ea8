"""Rewrites a plan across versions so that each table with rows is rebuilt once.

A table's statements move later, to where the last of them stands, and only past statements that provably have nothing
to do with it. The result is used only if a replay of it gives the same schema, with fewer rewrites.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from tschema.backends import get_backend
from tschema.drift.compare import compare
from tschema.model.cost import per_table
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.plan.objects import excerpt, keys_of
from tschema.plan.runs import Effect, Run, find_runs
from tschema.plan.steps import Stage, Step
from tschema.sources.config import Block
from tschema.sources.replay import Replay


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
    places = [(n, step.sent) for n, stage in enumerate(stages) for step in stage.steps if not step.skip]
    effects, expected = _replay((statement for _, statement in places), start, blocks)
    runs = [run for run in find_runs(effects, start, tables) if len(run.positions) > 1]
    runs = [run for run in runs if any(effects[position].rewritten for position in run.positions)]
    # Statements whose combination saves no rewrite are left as their author wrote them.
    while runs:
        plan = _combined(effects, runs)
        outcome, actual = _replay((statement for _, statement in plan), start, blocks)
        saved = Counter({position: _rewrites(effect, tables) for position, effect in enumerate(effects)})
        for (position, _), effect in zip(plan, outcome, strict=True):
            saved[position] -= _rewrites(effect, tables)
        saving = [run for run in runs if sum(saved[position] for position in run.positions) > 0]
        if len(saving) == len(runs):
            break
        runs = saving
    if not runs or saved.total() <= 0 or not _same(expected, actual, effects):
        return stages
    touched = [places[position][0] for run in runs for position in run.positions]
    first, last = min(touched), max(touched)
    steps = tuple(Step(statement) for position, statement in plan if first <= places[position][0] <= last)
    migrations = tuple(migration for stage in stages[first : last + 1] for migration in stage.migrations)
    return [*stages[:first], Stage(migrations, steps, atomic=False, merged=True), *stages[last + 1 :]]


def _combined(effects: Sequence[Effect], runs: Sequence[Run]) -> list[tuple[int, Statement]]:
    """Each statement of the new plan, with the position of the one whose place it takes."""
    instead: dict[int, list[Statement]] = {position: [] for run in runs for position in run.positions}
    instead |= {run.positions[-1]: run.combination.statements() for run in runs}
    return [
        (position, statement)
        for position, effect in enumerate(effects)
        for statement in instead.get(position, [effect.statement])
    ]


def _replay(statements: Iterable[Statement], start: Schema, blocks: Mapping[str, Block]) -> tuple[list[Effect], Replay]:
    backend = get_backend(start.dialect)
    ahead, behind = Replay(start.dialect, start, blocks), Replay(start.dialect, start, blocks)
    effects = []
    for statement in statements:
        actions = ahead.apply(statement)
        costs = per_table(backend.costs(actions, behind.schema))
        effects.append(Effect(statement, actions, Counter(c.table for c in costs if c.rewrites and c.table)))
        behind.apply(statement)
    return effects, ahead


def _rewrites(effect: Effect, tables: Collection[str]) -> int:
    return sum(count for table, count in effect.rewritten.items() if table in tables)


def _same(expected: Replay, actual: Replay, effects: Sequence[Effect]) -> bool:
    if len(actual.schema.unchecked) != len(expected.schema.unchecked):
        return False
    keys = keys_of(action for effect in effects for action in effect.actions)
    comparison = compare(excerpt(expected.schema, keys), excerpt(actual.schema, keys), column_order=True)
    return not (comparison.differences or comparison.unchecked or any(note.difference for note in comparison.notes))
