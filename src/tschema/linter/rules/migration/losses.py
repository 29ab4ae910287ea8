"""Statements that take away data or names that running code may rely on."""

from collections.abc import Iterator

from tschema.linter.rebuilds import Rebuild
from tschema.linter.rule import CASSANDRA, SQL, Example, Problem, Rule
from tschema.linter.rules.migration import PEOPLE
from tschema.linter.rules.migration.objects import made_again, noun_for, was_made_here
from tschema.linter.rules.softening import softened
from tschema.linter.steps import Step
from tschema.model.action import Action
from tschema.model.schema import Sequence, Type
from tschema.model.table import Column, Table
from tschema.model.wording import listed
from tschema.replay.changes import new_name

_RETIRE_FIRST = "Release code that no longer uses it, take a backup, and drop it a release later."


@Rule(
    "drop-table",
    "Table is dropped or emptied",
    SQL + CASSANDRA,
    "error",
    why="The rows are gone for good. Unless the table is made again, code that still uses it fails, as does a rollback "
    "to such code.",
    fix=_RETIRE_FIRST,
    quiet="The same version created the table, or the drop is part of a complete SQLite rebuild.",
    example=Example("DROP TABLE people;", "CREATE TABLE scratch (id bigint);\nDROP TABLE scratch;", PEOPLE),
    group="migration",
)
def drop_table(step: Step) -> Iterator[Problem]:
    """A statement drops a table, a schema, a database or a keyspace, or truncates a table. A SQLite rebuild
    whose copy may pass over rows is a warning."""
    if step.rebuild and (filters := step.rebuild.filters):
        table, fix = step.rebuild.new.name, "Confirm that those rows may go, and take a backup first."
        detail = f"The rebuild of {table} loses any rows that its copy passes over, with {listed(filters)}."
        yield Problem(detail, table, name="rows", severity="warning", fix=fix)
    if step.position in step.rebuilds:
        return
    reached = [action for action in step.doing("drop") if "implied" in action.flags]
    for action in step.doing("drop", "table", "schema", "database"):
        # A schema that this version made may have been given a table that it did not.
        if "implied" in action.flags or (step.is_new_part(action) and all(other.kind != "table" for other in reached)):
            continue
        kind = "keyspace" if (step.dialect, action.kind) == ("cassandra", "database") else action.kind
        others = [_named(other) for other in reached if other.table != action.table and other.kind != "sequence"]
        also = f" With it go {listed(others)}." if others else ""
        detail = f"The {kind} {action.name} is dropped, with all that it holds.{also}"
        yield Problem(detail, action.table, name=None if action.table else action.name)
    for action in step.doing("alter", "table"):
        if action.options.get("partition") == "drop":
            yield Problem(f"A partition of {action.table} is dropped, with its rows.", action.table, name="partition")
    for action in step.doing("truncate"):
        if "implied" not in action.flags:
            children = _referring(step, action.table or "") if "cascade" in action.flags else []
            also = f" CASCADE empties {listed(children)} too." if children else ""
            where = "a partition of " if "partition" in action.options else ""
            yield Problem(
                f"Every row of {where}{action.table} is deleted.{also}", action.table, fix="Take a backup first."
            )


def _unless_table_goes(step: Step, problem: Problem) -> Problem:
    """The drop of the table has a finding of its own."""
    goes = problem.table and step.outcome(problem.table).dropped
    return softened(problem, "The version goes on to drop the table." if goes else None)


def _named(action: Action) -> str:
    holder = f" on {action.table}" if action.table and action.kind not in ("table", "view") else ""
    return f"the {(action.kind or '').replace('_', ' ')} {action.name}{holder}"


def _referring(step: Step, table: str) -> list[str]:
    found = [table]
    for parent in found:
        for child in step.before.tables.values():
            if child.name not in found and any(key.parent == parent for key in child.foreign_keys.values()):
                found.append(child.name)
    return found[1:]


@Rule(
    "drop-column",
    "Column is dropped",
    SQL + CASSANDRA,
    "error",
    why="Its values are gone for good. Unless it is added again, code that still names it fails, as does a rollback to "
    "such code.",
    fix=_RETIRE_FIRST,
    quiet="The column is virtual, which is for `drop-object`, or the same version added it.",
    example=Example(
        "ALTER TABLE people DROP name;", "ALTER TABLE people ADD x text;\nALTER TABLE people DROP x;", PEOPLE
    ),
    group="migration",
)
def drop_column(step: Step) -> Iterator[Problem]:
    """A statement drops a column, or a SQLite rebuild leaves out a column or its values. It is a warning if only
    an UPDATE copies them, and a note if the version goes on to drop the table."""
    dropped = step.doing("drop", "column")
    spelled_out = {action.name for action in dropped if "implied" not in action.flags}
    for action in dropped:
        is_inherited = "implied" in action.flags and action.name in spelled_out
        if not (
            is_inherited or (isinstance(action.before, Column) and action.before.is_virtual) or step.is_new_part(action)
        ):
            problem = Problem(f"{action.table}.{action.name} is dropped.", action.table, (action.name or "",))
            yield _unless_table_goes(step, problem)
    if rebuild := step.rebuild:
        yield from _not_copied(rebuild)


def _not_copied(rebuild: Rebuild) -> Iterator[Problem]:
    table = rebuild.new.name
    for name, column in rebuild.old.columns.items():
        if (rebuild.has(name) or not column.stored) if column.generated else rebuild.reads(name):
            continue
        if rebuild.reads(name, by_update=True):
            detail = f"The rebuild of {table} copies {name} with an UPDATE, and loses any values that this passes over."
            yield Problem(detail, table, (name,), severity="warning", fix="Copy it with the rows, in the INSERT.")
        else:
            what = "does not keep the values of" if rebuild.has(name) else "leaves out"
            yield Problem(f"The rebuild of {table} {what} {name}.", table, (name,))


@Rule(
    "rename-object",
    "Name in use is changed",
    SQL + CASSANDRA,
    "warning",
    why="Running code uses the old name until it is replaced, and new code cannot start before the rename.",
    fix="Add the new name beside the old, copy the data, switch the code, and drop the old one a release later.",
    quiet="It is an index or a constraint, the step of a SQLite rebuild, or a view or table takes over the old name.",
    example=Example(
        "ALTER TABLE people RENAME TO persons;",
        "ALTER TABLE people RENAME TO persons;\nCREATE VIEW people AS SELECT * FROM persons;",
        PEOPLE,
    ),
    group="migration",
)
def rename_object(step: Step) -> Iterator[Problem]:
    """A statement renames a table, a view, a column, a schema, a routine, a sequence, a type or its member. It is
    a note if the version goes on to drop the table."""
    return (_unless_table_goes(step, problem) for problem in _renames(step))


def _renames(step: Step) -> Iterator[Problem]:
    end = step.change.end
    if rebuild := step.rebuild:
        for name, column in rebuild.old.columns.items():
            if rebuild.reads(name) and not rebuild.has(name) and not column.generated:
                detail = f"The rebuild of {rebuild.new.name} reads {name}, but keeps no column of that name."
                yield Problem(detail, rebuild.new.name, (name,), series="rebuilds")
    if step.position in step.rebuilds:
        return
    for action in step.doing("rename", "table", "view", "column", "schema"):
        new = action.after.name if action.after else action.options.get("to", "another name")
        if action.kind == "column":
            kept = action.name in end.tables.get(action.table or "", Table("")).columns
            if not (kept or step.is_new_part(action) or new.lower() == (action.name or "").lower()):
                yield Problem(f"{action.table}.{action.name} is renamed to {new}.", action.table, (action.name or "",))
        elif action.name not in end.tables and action.name not in end.views and "implied" not in action.flags:
            detail = f"The {action.kind} {action.name} is renamed to {new}."
            yield Problem(detail, action.table, name=None if action.table else action.name)
    yield from _other_renames(step)


def _other_renames(step: Step) -> Iterator[Problem]:
    for action in step.doing("rename", "function", "type", "sequence"):
        # An insert reaches a column's own sequence without its name.
        is_owned = isinstance(action.before, Sequence) and action.before.owner
        if not (is_owned or "implied" in action.flags or was_made_here(step, action) or made_again(step, action)):
            yield Problem(f"The {noun_for(action)} {action.name} is renamed to {new_name(action)}.", name=action.name)
    for action in step.doing("alter", "type"):
        old, now = action.before, action.after
        if isinstance(old, Type) and isinstance(now, Type) and len(old.fields) == len(now.fields):
            for was, field in zip(old.fields, now.fields, strict=True):
                if was.name != field.name and not was_made_here(step, action):
                    yield Problem(f"{action.name}.{was.name} is renamed to {field.name}.", name=action.name)
        is_new = action.before is not None and action.name not in step.start.types
        if action.options.get("change") == "rename_value" and not is_new:
            yield Problem(f"A value of {action.name} is renamed to '{action.options['label']}'.", name=action.name)
