"""Rewrites a plan across versions so that each table with rows is rebuilt once.

A table's statements move later, to where the last of them stands. They and all that they pass must be of listed forms
that are known to commute. The result is used only if a replay of it gives the same schema, with fewer rewrites.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tschema.backends import get_backend
from tschema.compare.schemas import compare
from tschema.config.settings import Block
from tschema.model.action import Action
from tschema.model.cost import per_table
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.version import Migration
from tschema.plan.nature import nature_of, outdates_model
from tschema.plan.objects import excerpt, keys_of
from tschema.plan.runs import Effect, Run, find_runs, is_bundled_block, movable_on
from tschema.plan.steps import Stage, Step
from tschema.replay.replay import Replay

_SESSION_VERBS = ("set", "begin", "commit", "rollback", "other")


def merge(stages: Sequence[Stage], start: Schema, tables: Collection[str], blocks: Mapping[str, Block]) -> list[Stage]:
    """`tables` are those whose rewrites are worth saving. Stages that gain nothing stay as they are."""
    merged: list[Stage] = []
    replay = Replay(start.dialect, start, blocks)
    for batch, can_merge in _batches(stages, Replay(start.dialect, start, blocks)):
        merged += _merge_batch(batch, replay.schema, tables, blocks) if can_merge else batch
        for stage in batch:
            replay.run(step.sent for step in stage.steps if not step.skip).end_version()
    return merged


def merge_whole(migrations: tuple[Migration, ...], start: Schema, blocks: Mapping[str, Block]) -> Stage | None:
    """One stage for all these versions, whether or not that saves a rewrite. None if they cannot share one."""
    stages = [replace(Stage.of(migration), atomic=False) for migration in migrations]
    whole = Stage(migrations, tuple(step for stage in stages for step in stage.steps), atomic=False, merged=True)
    batches = [can_merge for batch, can_merge in _batches(stages, Replay(start.dialect, start, blocks)) if batch]
    return _merge_batch([whole], start, start.tables, blocks)[0] if batches == [True] else None


def _batches(stages: Sequence[Stage], replay: Replay) -> Iterator[tuple[list[Stage], bool]]:
    """All the stages in groups, each with whether its versions may share a stage, and so a connection."""
    batch: list[Stage] = []
    has_data = False
    for number, stage in enumerate(stages):
        steps, natures = [], set()
        for statement in (step.sent for step in stage.steps if not step.skip):
            actions = replay.apply(statement)
            if outdates_model(statement, actions, replay.schema):
                yield from ((batch, True), (list(stages[number:]), False))
                return
            if not is_bundled_block(statement, actions, replay.schema.dialect):
                steps.append(actions)
                natures.add(nature_of(statement, actions, replay.schema))
        replay.end_version()
        if not _can_merge(stage, steps, replay.schema.dialect):
            yield from ((batch, True), ([stage], False))
            batch, has_data = [], False
            continue
        # A data statement can leave state on the connection for another to read, such as the last id.
        if has_data and "data" in natures:
            yield batch, True
            batch = []
        batch.append(stage)
        has_data |= "data" in natures
    yield batch, True


def _can_merge(stage: Stage, steps: Sequence[Sequence[Action]], dialect: str) -> bool:
    """Settings and the file's own transactions belong to their version, and a begun stage keeps its record."""
    verbs = {action.verb for actions in steps for action in actions}
    rebuilds_index = not all(step.fits_transaction for step in stage.steps)
    # A version that would be one transaction must not be left with something gone.
    needs_rollback = stage.atomic and get_backend(dialect).transactional_ddl and len(steps) > 1 and verbs != {"create"}
    return not (stage.begun or stage.merged or rebuilds_index or needs_rollback) and verbs.isdisjoint(_SESSION_VERBS)


def _merge_batch(
    stages: list[Stage], start: Schema, tables: Collection[str], blocks: Mapping[str, Block]
) -> list[Stage]:
    if not stages:
        return []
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
    result = list(stages)
    for first, last in reversed(_spans((places[run.positions[0]][0], places[run.positions[-1]][0]) for run in runs)):
        within = (effect for (at, _), effect in zip(plan, outcome, strict=True) if first <= places[at][0] <= last)
        steps = tuple(Step(effect.statement, actions=tuple(effect.actions)) for effect in within)
        migrations = tuple(migration for stage in stages[first : last + 1] for migration in stage.migrations)
        result[first : last + 1] = [Stage(migrations, steps, atomic=False, merged=True)]
    return result


def _spans(runs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The first and last stage of each group of runs that overlap. The versions between groups stay as they are."""
    spans: list[tuple[int, int]] = []
    for first, last in sorted(runs):
        if spans and first <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(last, spans[-1][1]))
        else:
            spans.append((first, last))
    return spans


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
        costs = per_table(backend.costs(actions, behind.schema, {}))
        rewritten = Counter(cost.table for cost in costs if cost.rewrites and cost.table)
        effects.append(Effect(statement, actions, rewritten, movable_on(statement, actions, behind.schema)))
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
