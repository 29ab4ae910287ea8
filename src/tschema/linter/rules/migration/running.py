"""How a version runs: its transactions, and whether it can be run again."""

from collections.abc import Iterator, Sequence

from tschema.backends import get_backend
from tschema.linter.rule import CASSANDRA, SQL, Example, Problem, Rule
from tschema.linter.rules.migration import PEOPLE
from tschema.linter.rules.softening import softened
from tschema.linter.steps import Step
from tschema.model.action import DDL_VERBS, Action
from tschema.model.table import Index
from tschema.replay.session import Wrapping

#: What each server can create IF NOT EXISTS and drop IF EXISTS.
_GUARDED = {
    "postgresql": ("table", "column", "index", "sequence", "schema", "extension"),
    "mysql": ("table", "database"),
    "sqlite": ("table", "index", "view", "trigger"),
    "cassandra": ("table", "column", "index", "view", "type", "database"),
}


@Rule(
    "transaction-control",
    "Transaction does not do what it seems to",
    SQL,
    "error",
    why="What follows an unclosed BEGIN is rolled back at the end. After a nested BEGIN, a stray COMMIT or DDL on "
    "MySQL, a failure leaves part of the work done.",
    fix="Give each BEGIN one COMMIT, or remove both.",
    quiet="The BEGIN is in the body of a routine, a trigger or a DO block. PostgreSQL takes a BEGIN and a COMMIT "
    "inside a runner's transaction.",
    example=Example(
        "BEGIN;\nALTER TABLE people ADD city text;", "BEGIN;\nALTER TABLE people ADD city text;\nCOMMIT;", PEOPLE
    ),
    group="migration",
)
def transaction_control(step: Step) -> Iterator[Problem]:
    """A BEGIN is nested or never closed, or a COMMIT or ROLLBACK has no BEGIN. On MySQL, DDL follows a BEGIN.
    It is a note for a COMMIT on MySQL in a version with no BEGIN."""
    session, verbs = step.session, {action.verb for action in step.actions}
    is_open, is_committed = session.in_transaction, step.change.wrapping is Wrapping.UNTIL_COMMIT
    if "begin" in verbs and session.has_begun and not verbs & {"commit", "rollback"}:
        yield Problem("This BEGIN stands in a transaction that is still open.", name="nested")
    elif "begin" in verbs and is_open and step.dialect == "sqlite":
        yield Problem(
            "SQLite refuses a BEGIN in the runner's transaction.", name="wrapped", fix="Remove it and its COMMIT."
        )
    elif "begin" in verbs and not (
        is_committed or any(each.verb in ("commit", "rollback") for each in step.later(None))
    ):
        yield Problem("This BEGIN is never committed.", name="unclosed")
    elif verbs & {"commit", "rollback"} and not is_open and session.settings.get("autocommit") not in ("0", "off"):
        yield softened(
            Problem("No transaction that the version has begun is open here.", name="unmatched"), _leans_on_runner(step)
        )
    elif is_open and _commits(step, step.actions) and not _commits(step, session.uncommitted):
        detail = "MySQL commits the open transaction before this statement, and cannot roll it back."
        yield Problem(detail, step.actions[0].table, name="implicit", fix="Move the DDL out of the transaction.")


def _leans_on_runner(step: Step) -> str | None:
    verbs = [action.verb for _, action in step.change.by_table[None] if action.verb in ("begin", "commit", "rollback")]
    if step.dialect == "mysql" and set(verbs) == {"commit"}:
        return "It does nothing, unless the runner has begun one."
    return None


def _commits(step: Step, actions: Sequence[Action]) -> bool:
    return not get_backend(step.dialect).transactional_ddl and any(action.verb in DDL_VERBS for action in actions)


@Rule(
    "not-rerunnable",
    "Statement fails if it is run again",
    SQL + CASSANDRA,
    "note",
    why="The version does not run in one transaction. If it stops part-way, a tool that keeps no progress starts it "
    "again, and fails on what is already done.",
    fix="Add IF NOT EXISTS or IF EXISTS. Cassandra has those for columns from 4.1.",
    quiet="The version can run in one transaction, or the server has no guard for that statement.",
    example=Example(
        "CREATE INDEX CONCURRENTLY by_name ON people (name);",
        "CREATE INDEX CONCURRENTLY IF NOT EXISTS by_name ON people (name);",
        PEOPLE,
    ),
    group="migration",
    opt_in=True,
)
def not_rerunnable(step: Step) -> Iterator[Problem]:
    """A version cannot run in one transaction, and a statement of it lacks a guard that the server offers."""
    if get_backend(step.dialect).transactional_ddl and not step.change.leaves_autocommit:
        return
    if action := next((action for action in step.actions if _lacks_guard(action, step.dialect)), None):
        guard = "IF NOT EXISTS" if action.verb == "create" else "IF EXISTS"
        yield Problem(
            f"The {action.verb} of the {action.kind} {action.name} has no {guard}.", action.table, name=action.name
        )


def _lacks_guard(action: Action, dialect: str) -> bool:
    if action.verb not in ("create", "drop") or action.kind not in _GUARDED[dialect]:
        return False
    is_key = isinstance(action.after, Index) and action.after.constraint
    return not (is_key or action.flags & {"if_exists", "if_not_exists", "implied", "declared", "in_block"})
