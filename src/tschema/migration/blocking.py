"""Which steps keep the application from writing, so that their time can be added up."""

from collections.abc import Iterable

from tschema.backends.base.backend import Backend
from tschema.model.records import Ledger
from tschema.plan.steps import Stage, Step


class Blocking:
    """Says whether a step blocks. A table that the same run makes has no writers; an online step times itself."""

    def __init__(self, backend: Backend, ledger: Ledger, stages: Iterable[Stage]) -> None:
        self._backend = backend
        self._is_possible = bool(ledger.tables) and backend.locks_tables
        actions = (action for stage in stages for step in stage.steps for action in step.actions)
        self._new = {a.table for a in actions if (a.verb, a.kind) == ("create", "table")} - ledger.tables

    def __call__(self, step: Step) -> bool:
        if not self._is_possible:
            return False
        # A file has one writer at a time. With no parser, any statement may block.
        if self._backend.embedded or step.holds or not step.actions:
            return True
        if any(cost.slow for cost in step.costs):
            return any(cost.blocks and cost.table not in self._new for cost in step.costs)
        # Writers queue behind a quick change for as long as it waits for its lock.
        return any(table not in self._new for table in step.locked_tables) and not any(
            "concurrently" in action.flags for action in step.actions
        )
