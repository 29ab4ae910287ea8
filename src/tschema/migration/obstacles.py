"""What a dry run finds in the way of the run. Nothing here writes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tschema.backends.base.client.session import Holder, Session
from tschema.errors import ServerError, TschemaError
from tschema.migration import preflight
from tschema.migration.request import Request
from tschema.migration.results import Obstacle
from tschema.model import cancelling
from tschema.model.action import Action
from tschema.model.events import warn
from tschema.model.schema import Schema
from tschema.plan.places import place_of
from tschema.plan.steps import Plan, Stage, Step
from tschema.sources.database import OpenDatabase

#: A transaction is watched for at most this long.
_LONG_SECONDS = 5
_POLL_SECONDS = 0.1
_OPENINGS = {
    "refusal": "the run would be refused",
    "rights": "the run would be refused",
    "clash": "the run would fail",
    "syntax": "the run may fail",
    "drift": "the run would change a table that has drifted",
    "transaction": "the run would wait, and may give up",
    "lock": "the run would wait",
}


def announce(obstacles: Sequence[Obstacle]) -> None:
    for obstacle in obstacles:
        warn(f"{_OPENINGS[obstacle.kind]}: {obstacle.message}")


def find_obstacles(database: OpenDatabase, session: Session | None, plan: Plan, request: Request) -> Iterator[Obstacle]:
    """There is no session for a database that does not exist."""
    if session is None:
        yield from _of_a_new_database(database, plan, request)
        return
    for stage in plan.stages:
        try:
            preflight.check_stage(session, stage)
        except TschemaError as error:
            yield Obstacle("refusal", str(error))
    if not request.skip_checks:
        yield from (Obstacle("rights", text) for text in preflight.missing_rights(session, plan.stages))
    if not request.limits.no_lock and (holder := database.backend.lock_holder(database.records)):
        # What that run holds, or has half done, says nothing of the next.
        yield Obstacle("lock", f"the migration lock is held by {holder}, and the plan may be another afterwards")
        return
    steps = [step for stage in plan.stages for step in stage.steps if not step.skip]
    yield from _clashes(database, steps)
    yield from _required_columns(database, steps)
    yield from _unparsable(database, steps)
    for held in _long_held(session, steps):
        table = f"the table {held.table} is" if held.table else "a table may be"
        yield Obstacle("transaction", f"{table} held by {held.description}", held.table)


def _of_a_new_database(database: OpenDatabase, plan: Plan, request: Request) -> Iterator[Obstacle]:
    statements = [statement for stage in plan.stages for statement in stage.statements]
    try:
        database.backend.check_for_new_database(statements)
        missing = database.backend.missing_right_to_create(database.target, statements, request.replication)
    except TschemaError as error:
        yield Obstacle("refusal", str(error))
    else:
        yield from [Obstacle("rights", missing)] if missing else ()


def _clashes(database: OpenDatabase, steps: Sequence[Step]) -> Iterator[Obstacle]:
    """Yields what the server would refuse, up to a statement that the model cannot follow: that may clear the way."""
    if not any("refused" in action.flags for step in steps for action in step.actions):
        return
    from tschema.model.refusal import Obstacle as Cause
    from tschema.plan.nature import outdates_model
    from tschema.plan.objects import is_elsewhere

    has_extension = False
    for step in steps:
        names = (action.table or action.name or "" for action in step.actions if "refused" in action.flags)
        if any(is_elsewhere(name, database.live) for name in names):
            return
        refused = next((action for action in step.actions if "refused" in action.flags), None)
        if refused and refused.refusal and not (has_extension and refused.refusal.cause is Cause.UNDECLARED):
            message = f"{place_of(step.statement)}: {refused.refusal.reason}: {step.statement.opening}"
            yield Obstacle("clash", message, refused.table)
        elif outdates_model(step.statement, step.actions, database.live):
            return
        has_extension |= any(action.kind == "extension" for action in step.actions)


def _required_columns(database: OpenDatabase, steps: Sequence[Step]) -> Iterator[Obstacle]:
    """Yields each NOT NULL column with no default for a table with rows, up to a step that may take rows away."""
    if database.backend.fills_required_columns:
        return
    created: set[str | None] = set()
    for step in steps:
        if not all(map(_keeps_rows, step.actions)):
            return
        created |= {action.table for action in step.actions if (action.verb, action.kind) == ("create", "table")}
        if any(action.flags & {"no_effect", "refused"} for action in step.actions):
            continue
        for table in (hazard.table for hazard in step.hazards if hazard.rule == "add-required-column"):
            with suppress(ServerError):
                if table and table not in created and database.records.has_rows(table):
                    problem = f"{table} has rows, and a NOT NULL column with no default has no value for them"
                    yield Obstacle("clash", f"{place_of(step.statement)}: {problem}: {step.statement.opening}", table)


def _keeps_rows(action: Action) -> bool:
    """A change to rows may fire a trigger, and one to a table may detach its partitions."""
    if action.verb in ("alter", "rename", "drop"):
        return action.kind in ("column", "index", "foreign_key", "check", "trigger", "view", "function")
    return action.verb in ("create", "begin", "commit")


def _unparsable(database: OpenDatabase, steps: Sequence[Step]) -> Iterator[Obstacle]:
    """These are not certain to fail: the server may know syntax that the parser does not."""
    for step in (step for step in steps if any(action.verb == "opaque" for action in step.actions)):
        from tschema.migration.forecast import replayed

        schema = replayed([Stage((), (step,))], Schema(database.backend.name), {}).result()
        if any(entry.unparsable for entry in schema.unchecked):
            yield Obstacle("syntax", f"{place_of(step.statement)}: this cannot be parsed: {step.statement.opening}")


def _long_held(session: Session, steps: Sequence[Step]) -> list[Holder]:
    """Returns the transactions that outlast one wait for a lock. Not every role sees their age, so each is watched."""
    tables = {table for step in steps for table in step.locked_tables}
    exclusive = {table for step in steps if not step.lets_readers_be for table in step.locked_tables}
    limit, start = min(session.limits.lock_timeout or _LONG_SECONDS, _LONG_SECONDS), time.monotonic()
    holders = [h for h in session.holders(tables) if h.table in exclusive or not h.only_reads] if tables else []
    ages = {(holder.table, holder.transaction): holder.seconds for holder in holders}
    while any(ages[h.table, h.transaction] + time.monotonic() - start < limit for h in holders):
        cancelling.pause(_POLL_SECONDS)
        holders = [holder for holder in session.holders(tables) if (holder.table, holder.transaction) in ages]
    return holders
