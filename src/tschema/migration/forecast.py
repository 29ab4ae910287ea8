"""Works out what each step costs this database, and so which versions can be one transaction."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tschema.config.settings import Block
from tschema.errors import ServerError
from tschema.linter.hazards import hazards_of
from tschema.model.cost import per_table
from tschema.model.schema import Schema
from tschema.model.table import Size
from tschema.plan.holding import with_holds
from tschema.plan.nature import nature_of
from tschema.plan.origins import follow_renames, live_names
from tschema.plan.steps import Plan, Stage, Step
from tschema.replay.changes import Changes
from tschema.sources.database import OpenDatabase

#: Changing this many rows is over before anyone minds the locks that earlier statements hold.
_FEW_ROWS = 10_000


def replayed(stages: Sequence[Stage], start: Schema, blocks: Mapping[str, Block]) -> Changes:
    """Returns the effects of the steps that run."""
    changes = Changes(start, blocks, one_run=True, follows_code=False)
    for stage in stages:
        changes.add("", [(step.sent for step in stage.steps if not step.skip)])
    return changes


def forecast(database: OpenDatabase, stages: Sequence[Stage], changes: Changes) -> Plan:
    """Returns the plan in which each step has its costs and hazards. `changes` are these stages, replayed."""
    start, effects, hazards = changes.start, iter(changes.effects), hazards_of(changes)

    def priced(step: Step) -> Step:
        if step.skip:
            return step
        effect = next(effects)
        actions, costs = step.actions or tuple(effect.actions), tuple(per_table(effect.costs))
        return replace(step, actions=actions, costs=costs, hazards=next(hazards), in_transaction=effect.in_transaction)

    stages = [replace(stage, steps=tuple(map(priced, stage.steps))) for stage in stages]
    sizes = _sizes(database, stages, start)
    stages = [replace(s, atomic=s.atomic and (database.backend.embedded or _is_brief(s, sizes, start))) for s in stages]
    stages = stages if database.backend.embedded else [with_holds(stage, start) for stage in stages]
    return Plan(tuple(stages), sizes)


def _sizes(database: OpenDatabase, stages: Sequence[Stage], start: Schema) -> dict[str, Size]:
    """Of each table that has rows and that a step touches, under every name that it goes by.

    Where several tables have one name in turn, it stands for the largest.
    """
    origins, touched = live_names(start), dict[tuple[str, str], None]()
    for step in (step for stage in stages for step in stage.steps):
        names = (*(cost.table for cost in step.costs), *(action.table for action in step.actions))
        touched |= {(name, origins[name]): None for name in names if name and name in origins}
        follow_renames(origins, step.actions)
    estimates: Mapping[str, Size] = {}
    with suppress(ServerError):
        estimates = _with_heirs(database.backend.sizes(database.records.connection), start) if touched else {}
    sizes: dict[str, Size] = {}
    for name, now in touched:
        size = estimates.get(now, Size())
        if _has_rows(database, start, now, size):
            sizes[name] = max(sizes.get(name, size), size, key=lambda each: each.bytes or 0)
    return sizes


def _with_heirs(sizes: Mapping[str, Size], schema: Schema) -> dict[str, Size]:
    """A change to a table is made to those that inherit from it too. Partitions are counted already."""
    totals = dict(sizes)
    for heir in sizes.keys() & schema.tables.keys():
        line, own = [heir], sizes[heir]
        for name in line:
            parents = schema.tables[name].options.get("inherits", "").split(", ")
            line += [parent for parent in parents if parent in sizes and parent in schema.tables and parent not in line]
        for name in line[1:]:
            rows, size = (totals[name].rows or 0) + (own.rows or 0), (totals[name].bytes or 0) + (own.bytes or 0)
            totals[name] = Size(rows or None, size)
    return totals


def _has_rows(database: OpenDatabase, schema: Schema, table: str, size: Size) -> bool:
    """An estimate of none may only mean that the table was never analysed. Row security may hide every row."""
    if table in schema.tables and schema.tables[table].row_security and size.rows != 0:
        return True
    with suppress(ServerError):
        return database.records.has_rows(table)
    return True


def _is_brief(stage: Stage, sizes: Mapping[str, Size], schema: Schema) -> bool:
    """A transaction keeps every lock to its end, so a slow statement in one would block for the others too."""
    held: set[str] = set()
    for step in stage.steps:
        if nature_of(step.statement, step.actions, schema) == "data":
            # A block is taken to work on the tables that the statements before it have changed.
            is_block = any(action.verb == "opaque" for action in step.actions)
            tables = held if is_block else {action.table or "" for action in step.actions if not action.rows}
            if held and any((sizes.get(table, Size()).rows or 0) > _FEW_ROWS for table in tables):
                return False
        elif any(cost.slow and cost.table in sizes for cost in step.costs):
            return False
        held |= {cost.table for cost in step.costs if cost.blocks and cost.table and cost.table in sizes}
    return True
