"""Puts what a plan will cost into words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tschema.model.cost import Blocks, Cost
from tschema.model.table import Size
from tschema.model.wording import byte_size, count, duration
from tschema.plan.steps import Estimate, Plan, Stage, Step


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


@dataclass
class TableForecast:
    """What a plan does to one table."""

    costs: list[Cost] = field(default_factory=list)
    #: For each statement that may be slow while a transaction holds the table: who waits.
    holds: list[Blocks] = field(default_factory=list)
    #: Each way in which a statement on it keeps from blocking.
    online: set[str] = field(default_factory=set)
    blocks_since: str = ""

    @property
    def blocks(self) -> Blocks | None:
        return min({*self.holds, *(cost.blocks for cost in self.costs if cost.slow and cost.blocks)}, default=None)


def by_table(plan: Plan) -> dict[str, TableForecast]:
    """Returns a forecast for each table that has rows and that the plan touches, or that a transaction holds."""
    tables = {table: TableForecast() for table in plan.sizes}
    for step in (step for stage in plan.stages for step in stage.steps):
        for table, blocks in step.holds.items():
            tables.setdefault(table, TableForecast()).holds.append(blocks)
        for cost in step.costs:
            if cost.table and cost.table in plan.sizes:
                found = tables[cost.table]
                found.costs.append(cost)
                found.online |= {step.online} if step.online else set()
                found.blocks_since = found.blocks_since or step.blocks_since
    return tables


def summarize(plan: Plan) -> Iterator[str]:
    """Yields sentences on each table that the plan rewrites, blocks for long, or takes data from."""
    for table, found in by_table(plan).items():
        counts = {
            "rewrite": sum(cost.rewrites for cost in found.costs),
            "blocking scan": sum(cost.scans and not cost.rewrites and bool(cost.blocks) for cost in found.costs),
            "destructive statement": sum(cost.destroys for cost in found.costs),
        }
        parts = [count(number, name) for name, number in counts.items() if number]
        parts += [f"locked during {count(len(found.holds), 'statement')} that may be slow"] if found.holds else []
        parts += ["changed online"] if found.online and not parts else []
        if parts:
            waits = f"; {found.blocks} wait" if found.blocks else "; writes go on" if found.online else ""
            yield f"{_sized(table, plan.sizes) if table in plan.sizes else table}: {', '.join(parts)}{waits}."
        if found.blocks_since:
            yield f"{table} cannot be changed online, since {found.blocks_since}."
        if needs := _needs(plan.estimates.get(table, Estimate())):
            yield f"{'Rewriting' if found.blocks_since else 'Copying'} {table} takes {needs}."


def _needs(estimate: Estimate) -> str:
    parts = [f"about {byte_size(estimate.bytes)} of free disk"] if estimate.bytes else []
    if estimate.span is None:
        # No sample was tried, so nothing is known of how the change makes the rows grow.
        return parts[0] + ", going by its present size" if parts else ""
    return ", and ".join([*parts, " to ".join(dict.fromkeys(map(duration, estimate.span)))])


def forecast_json(plan: Plan) -> Iterator[dict[str, object]]:
    for table, found in by_table(plan).items():
        size, estimate = plan.sizes.get(table, Size()), plan.estimates.get(table, Estimate())
        rewritten = sum(cost.rewrites for cost in found.costs)
        yield {
            "table": table,
            "rows": size.rows,
            "bytes": size.bytes,
            "rewrites": rewritten,
            "blocks": found.blocks,
            "online": bool(found.online),
            "blocks_since": found.blocks_since or None,
            "free_bytes_needed": estimate.bytes or (size.bytes if rewritten else 0),
            "seconds": [round(each, 1) for each in estimate.span] if estimate.span else None,
        }


def _costs(stages: Sequence[Stage]) -> list[Cost]:
    return [cost for stage in stages for step in stage.steps for cost in step.costs]


def _sized(table: str | None, sizes: Mapping[str, Size]) -> str:
    if table is None or table not in sizes:
        return f"{table} (empty)" if table else "a table"
    size = sizes[table]
    facts = [f"about {count(size.rows, 'row')}" if size.rows else "rows not counted yet"]
    facts += [byte_size(size.bytes)] if size.bytes else []
    return f"{table} ({', '.join(facts)})"
