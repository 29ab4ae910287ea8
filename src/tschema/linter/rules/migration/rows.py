"""Statements whose outcome depends on the rows that a table already holds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tschema.backends import get_backend
from tschema.linter import expressions
from tschema.linter.column_types import INTEGER_BITS, base_type, narrows, widens
from tschema.linter.rule import MYSQL, POSTGRESQL, SQL, Example, Problem, Rule
from tschema.linter.rules.migration import PEOPLE
from tschema.linter.rules.migration.groundwork import just_emptied, lacks_value, needs_value, unless_empty, unless_small
from tschema.linter.rules.softening import once_for_statement, softened
from tschema.linter.steps import Step
from tschema.linter.wording import columns_of
from tschema.model.action import Action
from tschema.model.table import Column, Index, Table
from tschema.replay.changes import new_name, stem

#: A default that gives each row a value of its own.
_RANDOM_UUID = re.compile(r"(\w+\.)?(gen_random_uuid|uuid_generate_v4|uuidv4|uuidv7)\(\)(::text)?", re.IGNORECASE)
_ZONED = {"timestamp without time zone", "timestamp with time zone"}


@Rule(
    "add-required-column",
    "New NOT NULL column has no default",
    SQL,
    "error",
    why="PostgreSQL and SQLite refuse it if the table has rows, and MySQL fills them with zeros or empty strings. "
    "Inserts from code that does not know the column fail.",
    fix="Give it a default. Or add it as nullable, fill it in, and then make it NOT NULL.",
    quiet="The column has a default, or is an identity or generated column.",
    example=Example(
        "ALTER TABLE people ADD city text NOT NULL;", "ALTER TABLE people ADD city text NOT NULL DEFAULT '';", PEOPLE
    ),
    group="migration",
)
def add_required_column(step: Step) -> Iterator[Problem]:
    """A NOT NULL column with no default is added, also by a SQLite rebuild. On MySQL it is a warning. This rule, and
    the others about a table's rows or a lock on them, give a note if the same version has emptied the table. Outside
    MySQL, those others do so too once such a column is added, which takes an empty table."""
    for action in step.doing("create", "column"):
        if lacks_value(step, action):
            table, name = action.table, action.name or ""
            detail = f"{table}.{name} is added as NOT NULL, with no value for the rows that exist."
            problem = Problem(detail, table, (name,), severity="warning" if step.dialect == "mysql" else None)
            yield softened(problem, just_emptied(step, table))
    if rebuild := step.rebuild:
        table = rebuild.new.name
        for name in (column.name for column in rebuild.left_to_default() if needs_value(step, column)):
            detail = f"The rebuild of {table} adds {name} as NOT NULL, with no value for the rows that it copies."
            problem = Problem(detail, table, (name,), fix="Give it a default, or a value in the INSERT.")
            yield softened(problem, just_emptied(step, table))


@Rule(
    "add-unique",
    "New unique key may meet duplicates",
    SQL,
    "warning",
    why="One duplicate fails the migration part-way, and it may be only in production.",
    fix="Look for duplicates before the upgrade, and remove them.",
    quiet="Some of its columns are already unique, or one of them is new and holds only NULLs.",
    example=Example("CREATE UNIQUE INDEX ON people (name);", "CREATE UNIQUE INDEX ON people (id, name);", PEOPLE),
    group="migration",
)
@unless_empty
def add_unique(step: Step) -> Iterator[Problem]:
    """A primary key or a unique index is added to a table that exists, also by a SQLite rebuild."""
    for action in step.doing("create", "index"):
        index, name = action.after, action.table or ""
        if not isinstance(index, Index) or not index.unique or "using_index" in action.flags:
            continue
        if not (_is_implied(index, _vouching(step, name, step.table(name))) or _has_fresh_column(step, action, index)):
            yield _duplicates(name, index, sql=_duplicates_sql(step, name, index))
    if rebuild := step.rebuild:
        for index in rebuild.new.indexes.values():
            has_values = index.columns and rebuild.old.columns.keys() >= set(index.columns)
            if index.unique and has_values and not _is_implied(index, _vouching(step, rebuild.new.name, rebuild.old)):
                yield _duplicates(rebuild.new.name, index, sql=_duplicates_sql(step, rebuild.new.name, index))


def _duplicates(table: str, index: Index, sql: str | None) -> Problem:
    keys = [key.column or key.expression or "" for key in index.keys]
    about = columns_of(table, keys) if index.columns else f"{table} ({', '.join(keys)})"
    where = f" where {' '.join(index.predicate.split())}" if index.predicate else ""
    detail = f"{about} becomes unique{where}, which the rows that exist may not be."
    return Problem(detail, table, index.columns, index.name, sql=sql)


def _vouching(step: Step, name: str, table: Table) -> list[Index]:
    """The table's indexes, and those that this version has dropped without writing to the table since."""
    earlier = (action for at, action in step.change.by_name.get(stem(name), ()) if at < step.position)
    moves = (action for action in earlier if (action.verb, action.kind, new_name(action)) == ("rename", "table", name))
    first = next((action.table or "" for action in moves), name)
    actions = [*(step.earlier(first) if first != name else ()), *step.earlier(name), *step.risky]
    old = (step.start.tables.get(first) or table).indexes.values()
    return [*table.indexes.values(), *_after(old, actions), *_after(table.indexes.values(), step.risky)]


def _after(indexes: Iterable[Index], actions: Iterable[Action]) -> list[Index]:
    """Those whose values the actions leave alone, on the columns' new names."""
    kept, dropped = list(indexes), set()
    for action in actions:
        if (action.verb, action.kind) == ("drop", "index"):
            dropped.add(action.name)
        elif (action.verb, action.kind) == ("create", "table"):  # A rebuild, whose INSERT brings the same values.
            dropped.clear()
        elif action.verb in ("insert", "update"):
            kept = [index for index in kept if index.name not in dropped]
        elif (action.verb, action.kind) == ("rename", "column"):
            keys = (
                [replace(key, column=new_name(action)) if key.column == action.name else key for key in index.keys]
                for index in kept
            )
            kept = [replace(index, keys=tuple(its)) for index, its in zip(kept, keys, strict=True)]
        elif _may_change_values(action):
            kept = [index for index in kept if {action.name, new_name(action)}.isdisjoint(index.columns)]
    return kept


def _may_change_values(action: Action) -> bool:
    old, new = action.before, action.after
    if action.verb == "alter" and "using" not in action.flags and isinstance(old, Column) and isinstance(new, Column):
        return (old.type, old.collation, old.generated) != (new.type, new.collation, new.generated)
    return action.kind == "column"


def _starts_distinct(column: Column, index: Index) -> bool:
    """Whether a column that is added holds only NULLs, or a value of its own in each row."""
    if column.default and column.default.upper() != "NULL":
        return bool(_RANDOM_UUID.fullmatch(column.default))
    return column.nullable and not column.generated and "nulls_not_distinct" not in index.options


def _is_implied(index: Index, others: Iterable[Index]) -> bool:
    """Whether rows that one of the others admits cannot clash in this index."""

    def compared(of: Index) -> set[object]:
        return {(key.column, key.expression, key.prefix, key.collation) for key in of.keys}

    return any(
        other.unique
        and other.valid
        and other.predicate in (None, index.predicate)
        and compared(other) <= compared(index)
        and ("nulls_not_distinct" in other.options or "nulls_not_distinct" not in index.options)
        for other in others
    )


def _has_fresh_column(step: Step, action: Action, index: Index) -> bool:
    """Whether a key column was added by this version, and is still all NULL or is numbered by the server."""
    is_filled = False
    for other in reversed([*step.earlier(action.table), *step.risky]):
        is_filled = is_filled or other.verb in ("update", "insert")
        column = other.after
        if other.verb != "create" or not isinstance(column, Column) or column.name not in index.columns:
            continue
        if column.identity or (not is_filled and _starts_distinct(column, index)):
            return True
    return False


def _duplicates_sql(step: Step, table: str, index: Index) -> str | None:
    """The query only reads, and is left out where it could not run before the upgrade."""
    known = step.start.tables.get(table)
    is_plain = not index.predicate and len(index.columns) == len(index.keys)
    was_there = is_plain and known is not None and known.columns.keys() >= set(index.columns)
    reshaped = {
        other.name
        for other in (*step.earlier(table), *step.risky)
        if other.kind == "column" and other.verb in ("create", "rename", "drop")
    }
    is_renamed = known is None and table in step.before.tables
    if is_renamed or (reshaped and not (was_there and reshaped.isdisjoint(index.columns))):
        return None
    keys = []
    for key in index.keys:
        text = step.quote.name(key.column) if key.column else f"({key.expression})"
        if key.collation or "ARRAY" in (key.expression or "").upper():
            return None
        keys.append(f"left({text}, {key.prefix})" if key.prefix else text)
    tests = [] if "nulls_not_distinct" in index.options else [f"{key} IS NOT NULL" for key in keys]
    tests += [f"({index.predicate})"] if index.predicate else []
    where = f" WHERE {' AND '.join(tests)}" if tests else ""
    positions = ", ".join(str(number + 1) for number in range(len(keys)))
    source = step.quote.table(table) + where
    return f"SELECT {', '.join(keys)}, count(*) FROM {source} GROUP BY {positions} HAVING count(*) > 1;"


@Rule(
    "column-type-change",
    "Type change rewrites the table",
    POSTGRESQL + MYSQL,
    "warning",
    why="The server copies the table and rebuilds its indexes. MySQL blocks writes meanwhile; PostgreSQL, reads too.",
    fix="Add a column of the new type, fill it in batches, and switch the code over. Or schedule the downtime.",
    quiet="The stored values stay as they are. On PostgreSQL: a longer varchar, varchar to text, more numeric "
    "precision at the same scale. On MySQL: a longer varchar that stays on one side of 255 bytes.",
    example=Example("ALTER TABLE people ALTER age TYPE bigint;", "ALTER TABLE people ALTER name TYPE text;", PEOPLE),
    group="migration",
)
@unless_empty
def column_type_change(step: Step) -> Iterator[Problem]:
    """A column's type changes in a way that rewrites the table. It is an error if the new type holds less, unless
    it is a wider integer."""
    return once_for_statement(step, _type_changes(step))


def _type_changes(step: Step) -> Iterator[Problem]:
    for cost in step.costs:
        action = cost.action
        if not (action and cost.rewrites and changes_type(step, action)) or is_member_change(action):
            continue
        old, new, about = action.before, action.after, (action.table, (action.name or "",))
        subject = f"{action.table}.{action.name}"
        if not (isinstance(old, Column) and isinstance(new, Column) and old.type):
            to = f" to {new.type}" if isinstance(new, Column) and new.type else ""
            yield Problem(f"{subject} is changed{to}. Unless it only grows, that rewrites the table.", *about)
        elif _only_loses_sign(old.type, new.type):
            detail = (
                f"{subject} changes from {old.type} to {new.type}, which rewrites the table and fails on negatives."
            )
            yield Problem(detail + rewrite_count(step, action.table), *about)
        elif narrows(old.type, new.type, step.dialect):
            detail = f"{subject} narrows from {old.type} to {new.type}: values that do not fit fail or are rounded."
            yield Problem(
                detail, *about, severity="error", fix="Check that every value fits, and schedule the rewrite."
            )
        else:
            same = "changes its collation" if old.collation != new.collation else "is converted"
            how = same if old.type == new.type else f"changes from {old.type} to {new.type}"
            detail = f"{subject} {how}, which rewrites the table{_rewritten_if(step, action, old, new)}."
            problem = Problem(detail + rewrite_count(step, action.table), *about)
            # A USING, or a conversion to another kind of type, may lose part of each value or fail on one.
            is_exact = widens(old.type, new.type, step.dialect) and old.collation == new.collation
            yield unless_small(step, problem) if is_exact and "using" not in action.flags else problem


def _only_loses_sign(old: str, new: str) -> bool:
    """Whether an integer is widened, and made unsigned on the way."""
    grows = INTEGER_BITS.get(base_type(old), 64) < INTEGER_BITS.get(base_type(new), 0)
    return grows and "unsigned" in new and "unsigned" not in old


def _rewritten_if(step: Step, action: Action, old: Column, new: Column) -> str:
    """What the files do not tell, and the rewrite depends on; or the reason, where it would come as a surprise."""
    types = {base_type(old.type), base_type(new.type)}
    if types == _ZONED and "using" not in action.flags:
        return " unless the session's time zone is UTC"
    if step.dialect == "mysql" and types == {"varchar"} and old.collation == new.collation:
        is_stated = new.collation or step.table(action.table).options.get("collation") or step.before.live
        return f", since it passes 255 bytes{'' if is_stated else ' in utf8mb4'}"
    return ""


def changes_type(step: Step, action: Action) -> bool:
    if (action.verb, action.kind) != ("alter", "column") or "implied" in action.flags:
        return False
    return get_backend(step.dialect).changes_type(action, step.before)


def is_member_change(action: Action) -> bool:
    """Whether it changes the values of a MySQL ENUM or SET, for which there is a rule of its own."""
    old, new = action.before, action.after
    if not (isinstance(old, Column) and isinstance(new, Column)) or old.type == new.type:
        return False
    return any(old.type.startswith(kind) and new.type.startswith(kind) for kind in ("enum(", "set("))


def rewrite_count(step: Step, table: str | None) -> str:
    earlier = step.rewrites[table]
    return f" That is rewrite {earlier + 1} of it in the versions checked." if earlier else ""


@Rule(
    "unbounded-write",
    "Every row is written",
    SQL,
    "warning",
    why="The old values are gone, and other writers wait until it commits. On a large table it also floods the log.",
    fix="Do it in batches, outside the migration. If the WHERE was forgotten, add it.",
    quiet="The statement has a WHERE, or is an INSERT.",
    example=Example("UPDATE people SET age = 0;", "UPDATE people SET age = 0 WHERE id = 1;", PEOPLE),
    group="migration",
)
def unbounded_write(step: Step) -> Iterator[Problem]:
    """An UPDATE or a DELETE has no WHERE. If it only fills columns that the same version added, it is a note for a
    small table, and on SQLite, where every migration holds up all writers."""
    for action in step.risky:
        if action.verb in ("update", "delete") and "unbounded" in action.flags:
            shuts_out = step.effect.in_transaction and step.holds.get(action.table or "") == "reads and writes"
            also = ", while an earlier statement's lock keeps readers out of it too" if shuts_out else ""
            series = "updates" if action.verb == "update" else None
            problem = Problem(f"Every row of {action.table} is {action.verb}d{also}.", action.table, series=series)
            if not _only_fills(step, action.table):
                yield problem
            elif step.dialect == "sqlite":
                yield softened(problem, "It only fills columns that the version adds.")
            else:
                yield unless_small(step, problem)


def _only_fills(step: Step, table: str | None) -> bool:
    """Whether an UPDATE leaves every old value as it is. A trigger might not."""
    assigned = expressions.assigned_columns(step.statement.sql, step.dialect)
    new = {(name or "").lower() for kind, name in step.created.parts.get(table, ()) if kind == "column"}
    triggers = step.table(table).triggers.values()
    return bool(assigned) and assigned <= new and not any("update" in trigger.events for trigger in triggers)
