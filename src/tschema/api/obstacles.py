"""Drift in the tables that a plan changes. It is `diff` that judges, so that the two never disagree."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tschema.backends.base.client.target import Target
from tschema.errors import TschemaError
from tschema.migration.request import Request
from tschema.migration.results import MigrateResult, Obstacle
from tschema.model.events import listening
from tschema.syntax.lexer import has_word

if TYPE_CHECKING:
    from tschema.drift.outcome import Drift

_NAMES_NO_TABLE = re.compile(r"(?is)(?:DROP|ALTER)\s+INDEX\b(?!.*\sON\s)")


def drift_obstacles(target: Target, request: Request, result: MigrateResult) -> Iterator[Obstacle]:
    """Yields none for an upgrade that is under way or was interrupted, which has no one version to drift from."""
    stages = result.plan.stages
    steps = [step for stage in stages for step in stage.steps]
    actions = [action for step in steps if not step.skip for action in step.actions]
    changed = {action.table for action in actions if action.table and action.verb not in ("other", "set")}
    if not changed or stages[0].begun or any(obstacle.kind == "lock" for obstacle in result.obstacles):
        return
    from tschema.api.diff import diff
    from tschema.drift.formats.wording import sentence

    try:
        with listening(lambda event: None):
            found = diff(url=target, schema_dir=request.schema_dir, store=request.store, config=request.config)
    except TschemaError:
        return  # Nothing describes the recorded version, as in a history that starts after it.
    for drift in unexplained(found.differences, result):
        if drift.table in changed:
            yield Obstacle("drift", sentence(drift), drift.table)


def unexplained(differences: "Sequence[Drift]", planned: MigrateResult) -> "list[Drift]":
    """Leaves out what another tool's interrupted run has left. It records no progress, but the plan finds its work."""
    steps = (step for stage in planned.plan.stages for step in stage.steps)
    begun = [step.statement.sql for step in steps if step.leftover is not None]
    return [drift for drift in differences if not any(_is_about(sql, drift) for sql in begun)]


def _is_about(sql: str, drift: "Drift") -> bool:
    return has_word(sql, drift.name) and bool(has_word(sql, drift.table or drift.name) or _NAMES_NO_TABLE.match(sql))
