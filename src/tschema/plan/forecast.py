"""Puts what a plan will cost into words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from tschema.model.cost import Blocks, Cost
from tschema.model.table import Size
from tschema.model.wording import byte_size, count
from tschema.plan.steps import Stage, Step


def rewrites(stages: Sequence[Stage]) -> Counter[str]:
    """How often each table is rewritten."""
    return Counter(cost.table for cost in _costs(stages) if cost.rewrites and cost.table)


def describe(cost: Cost, sizes: Mapping[str, Size]) -> str:
    """Empty for a change that is over in a moment and loses nothing."""
    if not (cost.slow or cost.destroys):
        return ""
    verb = "Rewrites" if cost.rewrites else "Scans" if cost.scans else "Destroys data in"
    parts = [f"{verb} {_sized(cost.table, sizes)}"]
    parts += [f"blocking {cost.blocks}"] if cost.slow and cost.blocks else []
    parts += ["and destroys data"] if cost.slow and cost.destroys else []
    return ", ".join(parts) + (f": {cost.reason}." if cost.reason else ".")


def describe_holds(step: Step) -> list[str]:
    return [
        f"While it runs, {blocks} of {table} wait: its transaction has locked that table."
        for table, blocks in step.holds.items()
    ]


def summarize(stages: Sequence[Stage], sizes: Mapping[str, Size]) -> list[str]:
    """A sentence for each table that has rows and that the plan rewrites, blocks for long, or takes data from."""
    holds = Counter(held for stage in stages for step in stage.steps for held in step.holds.items())
    by_table: dict[str, list[Cost]] = {table: [] for table in (*sizes, *(table for table, _ in holds))}
    for cost in _costs(stages):
        if cost.table and cost.table in sizes:
            by_table[cost.table].append(cost)
    lines = []
    for table, costs in by_table.items():
        counts = {
            "rewrite": sum(cost.rewrites for cost in costs),
            "blocking scan": sum(cost.scans and not cost.rewrites and bool(cost.blocks) for cost in costs),
            "destructive statement": sum(cost.destroys for cost in costs),
        }
        parts = [count(number, name) for name, number in counts.items() if number]
        held = {blocks: holds[table, blocks] for blocks in get_args(Blocks) if holds[table, blocks]}
        parts += [f"locked during {count(sum(held.values()), 'statement')} that may be slow"] if held else []
        blocked = sorted({*held, *(cost.blocks for cost in costs if cost.slow and cost.blocks)})
        if parts:
            lines.append(
                f"{_sized(table, sizes) if table in sizes else table}: {', '.join(parts)}"
                + (f"; {blocked[0]} wait." if blocked else ".")
            )
    return lines


def _costs(stages: Sequence[Stage]) -> list[Cost]:
    return [cost for stage in stages for step in stage.steps for cost in step.costs]


def _sized(table: str | None, sizes: Mapping[str, Size]) -> str:
    if table is None or table not in sizes:
        return f"{table} (empty)" if table else "a table"
    size = sizes[table]
    facts = [f"about {count(size.rows, 'row')}" if size.rows else "rows not counted yet"]
    facts += [byte_size(size.bytes)] if size.bytes else []
    return f"{table} ({', '.join(facts)})"
