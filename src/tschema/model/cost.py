"""What a change costs a table that holds rows. Each backend's `cost` module says; lint and forecasts read it."""

from collections.abc import Iterable
from dataclasses import field
from typing import Literal

from tschema.model.action import Action
from tschema.model.frozen import frozen

Blocks = Literal["writes", "reads and writes"]


@frozen
class Cost:
    """What one action does to one table: whether it rewrites, scans, blocks or destroys."""

    table: str | None
    #: It writes a new copy of the table.
    rewrites: bool = False
    #: It reads every row, to check a constraint or to build an index.
    scans: bool = False
    #: What other connections cannot do while it runs. Unless it is `slow`, that is only for a moment.
    blocks: Blocks | None = None
    #: Stored values are gone afterwards.
    destroys: bool = False
    #: What causes it, as a phrase: `adding the stored generated column total`.
    reason: str = ""
    action: Action | None = field(default=None, compare=False, repr=False)
    #: False where the rewrite is only assumed, since the files do not tell.
    certain: bool = field(default=True, compare=False)

    @property
    def slow(self) -> bool:
        """Whether the change takes longer the more rows there are."""
        return self.rewrites or self.scans


def per_table(costs: Iterable[Cost]) -> list[Cost]:
    """Sums one statement's costs for each table.

    A statement rewrites a table once, under the strongest of its locks.
    """
    groups: dict[str | None, list[Cost]] = {}
    for cost in costs:
        groups.setdefault(cost.table, []).append(cost)
    return [_sum(table, group) for table, group in groups.items()]


def _sum(table: str | None, costs: list[Cost]) -> Cost:
    gravest = max(costs, key=lambda cost: (cost.rewrites, cost.destroys, cost.scans))
    locks = {cost.blocks for cost in costs}
    return Cost(
        table,
        gravest.rewrites,
        any(cost.scans for cost in costs),
        "reads and writes" if "reads and writes" in locks else "writes" if "writes" in locks else None,
        any(cost.destroys for cost in costs),
        gravest.reason,
        gravest.action,
    )
