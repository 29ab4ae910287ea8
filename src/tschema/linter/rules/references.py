"""Foreign keys, one at a time."""

import re
from collections.abc import Iterator

from tschema.linter import expressions
from tschema.linter.column_types import (
    FIXED_TEXT,
    INTEGER_BITS,
    VARYING_TEXT,
    base_type,
    length_of,
    sqlite_affinity,
    underlying_type,
)
from tschema.linter.rule import POSTGRESQL, SQL, SQLITE, Example, Problem, Rule
from tschema.linter.rules.softening import may_name, softened, unless_changed, unless_unfollowed
from tschema.linter.subject import Subject, nullable_columns, unique_keys, why_small
from tschema.linter.wording import columns_of
from tschema.model.table import ForeignKey, Index, Table
from tschema.model.wording import listed

USERS = "CREATE TABLE users (id bigint PRIMARY KEY);"
_ACTOR = re.compile(r"(_by|By)(_?(user|User)?_?(id|Id|ID))?$|^(creator|updater|modifier)_?(id|Id)$")
_KINDS = re.compile(r"(^|[_.])(kinds?|types?|status(es)?|currenc(y|ies)|countr(y|ies)|languages?)$", re.IGNORECASE)


@Rule(
    "fk-index",
    "Foreign key has no index",
    POSTGRESQL + SQLITE,
    "warning",
    why="Each delete of a parent row, and each change of its key, reads the whole child table. So may a join.",
    fix="Index the columns. That costs a little on every write, so list a child that stays small under "
    "conventions.small_tables.",
    quiet="An index starts with the columns, in any order, or a key lies within them. A partial index counts only if "
    "its condition is that those columns are not NULL. MySQL makes such indexes itself.",
    example=Example(
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES users);",
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES users);\n"
        "CREATE INDEX ON posts (user_id);",
        given=USERS,
    ),
)
@unless_unfollowed
def fk_index(subject: Subject) -> Iterator[Problem]:
    """No index starts with a foreign key's columns. It is a note if an index starts with one of several, or the
    table can hold only one row or is among the `small_tables`. So it is if the key has no ON DELETE action, and
    records who did something, has a partial index or refers to a list of values. The keys of the tables that one
    migration creates share a warning."""
    seen = set()
    for table, key in subject.foreign_keys:
        if (table.name, frozenset(key.columns)) in seen or _is_indexed(subject, table, key.columns):
            continue
        seen.add((table.name, frozenset(key.columns)))
        detail = f"{columns_of(table.name, key.columns)} refers to {key.parent}, and no index starts with it."
        if partial := _starting_with(table, key.columns):
            detail = f"{detail.removesuffix('.')} but {partial.name}, which cannot serve every look-up."
        series = "new tables" if table.name in subject.suggest.empty else None
        sql = _index_sql(subject, table, key) if subject.suggest.are_read(table.name) else None
        problem = Problem(detail, table.name, key.columns, location=key.location, sql=sql, series=series)
        yield softened(problem, _can_go_without(subject, table, key))


def _starting_with(table: Table, columns: tuple[str, ...]) -> Index | None:
    indexes = table.indexes.values()
    return next(
        (index for index in indexes if {key.column for key in index.keys[: len(columns)]} == set(columns)), None
    )


def _can_go_without(subject: Subject, table: Table, key: ForeignKey) -> str | None:
    if reason := why_small(table, subject.claims.small_tables, subject.dialect):
        return reason
    whole = (index for index in table.indexes.values() if index.keys and not index.predicate)
    if len(key.columns) > 1 and (index := next((each for each in whole if each.keys[0].column in key.columns), None)):
        return f"{index.name} narrows the search to one {index.keys[0].column}."
    if key.on_delete not in ("no action", "restrict"):
        return None
    if _starting_with(table, key.columns):
        return "That matters only if parents are deleted."
    is_to_code = len(key.parent_columns) == 1 and key.parent_columns[0].lower() in ("name", "code")
    if all(map(_ACTOR.search, key.columns)) or is_to_code or _is_list_of_values(subject.schema.tables.get(key.parent)):
        return "Such a parent is seldom deleted."
    return None


def _is_list_of_values(table: Table | None) -> bool:
    """Whether it has little but a key and a label, and is named as such a list is or has the value for its key."""
    if not table or table.foreign_keys or len(table.primary_key) != 1 or len(table.columns) > 3:
        return False
    if _KINDS.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", table.name)):
        return True
    key = table.columns.get(table.primary_key[0])
    return key is not None and key.name.lower() != "id" and base_type(key.type) in (*VARYING_TEXT, *FIXED_TEXT)


def _is_indexed(subject: Subject, table: Table, columns: tuple[str, ...]) -> bool:
    for index in table.indexes.values():
        if {key.column for key in index.keys[: len(columns)]} != set(columns) or index.method == "brin":
            continue
        if not index.predicate:
            return True
        required = expressions.required_columns(index.predicate, subject.dialect)
        if required is not None and required <= set(map(str.lower, columns)):
            return True
    partitions = subject.partitions.get(table.name)
    in_partitions = partitions and all(_is_indexed(subject, partition, columns) for partition in partitions)
    return bool(in_partitions) or subject.is_unique(table, columns)


def _index_sql(subject: Subject, table: Table, key: ForeignKey) -> str | None:
    quote = subject.quote
    optional = " AND ".join(f"{quote.name(name)} IS NOT NULL" for name in nullable_columns(table, key.columns))
    name = "" if subject.dialect == "postgresql" else f"{quote.new_index(table.name, key.columns, 'idx')} "
    where = f" WHERE {optional}" if optional else ""
    return subject.suggest.harmless(
        f"CREATE INDEX {name}ON {quote.table(table.name)} ({quote.names(key.columns)}){where}"
    )


@Rule(
    "fk-nullable",
    "Optional foreign key",
    SQL,
    "note",
    why="A row with NULL there has no parent and is not checked, and an inner join leaves it out.",
    fix="Make it NOT NULL. If the parent really is optional, accept the finding with the reason.",
    quiet="The column is in one of the `exclusive_arcs`, or the key is ON DELETE SET NULL, which needs it nullable.",
    example=Example(
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint REFERENCES users);",
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES users);",
        given=USERS,
    ),
)
def fk_nullable(subject: Subject) -> Iterator[Problem]:
    """A column of a foreign key is nullable."""
    in_arcs = {(arc.table, column) for arc in subject.claims.exclusive_arcs for column in arc.columns}
    for table, key in subject.foreign_keys:
        optional = [name for name in nullable_columns(table, key.columns) if (table.name, name) not in in_arcs]
        if optional and not key.on_delete.startswith("set null"):
            detail = f"{columns_of(table.name, optional)} can be NULL, so a row need not refer to {key.parent}."
            yield Problem(detail, table.name, key.columns)


@Rule(
    "fk-target",
    "Foreign key does not match its parent",
    SQL,
    "warning",
    why="A narrower column fails when the parent's values outgrow it, and another type can keep joins from using an "
    "index. A parent that is not unique leaves it open which row is meant.",
    fix="Give the column the parent's type.",
    quiet="The types differ only as serial does from its integer or varchar from text; on SQLite, they have the same "
    "affinity.",
    example=Example(
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id integer REFERENCES users);",
        "CREATE TABLE posts (id bigint PRIMARY KEY, user_id bigint REFERENCES users);",
        given=USERS,
    ),
)
def fk_target(subject: Subject) -> Iterator[Problem]:
    """A foreign key column has another type than the column that it refers to, or that column is not unique.
    It is a note for an integer that is wider than its parent."""
    for table, key in subject.foreign_keys:
        parent = subject.schema.tables.get(key.parent)
        if not parent:
            # Only SQLite accepts a reference to nothing. Elsewhere the parent is in a schema that was not read.
            if subject.dialect == "sqlite" and subject.whole:
                detail = f"{columns_of(table.name, key.columns)} refers to {key.parent}, which does not exist."
                fix = "Correct the reference: with foreign keys enforced, every insert fails."
                problem = Problem(detail, table.name, key.columns, location=key.location, fix=fix)
                unfollowed = (each for each in subject.schema.unchecked if each.could_run or each.unparsable)
                cause = next((each for each in unfollowed if may_name(each, key.parent)), None)
                yield softened(problem, f"The statement at {cause.location} may have made it." if cause else None)
            continue
        targets = key.parent_columns or parent.primary_key
        for ours, theirs in zip(map(table.columns.get, key.columns), map(parent.columns.get, targets), strict=False):
            if ours and theirs and not _can_hold(subject, ours.type, theirs.type):
                detail = f"{table.name}.{ours.name} is {ours.type}, but {parent.name}.{theirs.name} is {theirs.type}."
                is_wider = INTEGER_BITS.get(base_type(ours.type), 0) > INTEGER_BITS.get(base_type(theirs.type), 64)
                widen = "Widen the parent's column to match." if is_wider else None
                problem = Problem(
                    detail, table.name, (ours.name,), parent.name, severity="note" if widen else None, fix=widen
                )
                yield unless_changed(
                    subject, problem, ("column", table.name, ours.name), ("column", parent.name, theirs.name)
                )
        if not any(set(index.columns) == set(targets) for index in unique_keys(parent)):
            detail = f"{columns_of(table.name, key.columns)} refers to {columns_of(parent.name, targets)}, not a key."
            fix = f"Refer to a primary or unique key of {parent.name}, or make those columns unique."
            yield Problem(detail, table.name, key.columns, location=key.location, fix=fix)


def _can_hold(subject: Subject, child: str, parent: str) -> bool:
    # The type of a column that was made from a query may not be known.
    if child == parent or (not (child and parent) and subject.dialect != "sqlite"):
        return True
    if subject.dialect == "sqlite":
        return sqlite_affinity(child) == sqlite_affinity(parent)
    child, parent = underlying_type(child, subject.schema), underlying_type(parent, subject.schema)
    for family in (VARYING_TEXT, FIXED_TEXT):
        if base_type(child) in family and base_type(parent) in family:
            ours, theirs = length_of(child), length_of(parent)
            return ours is None or theirs is None or ours >= theirs
    return child == parent


@Rule(
    "polymorphic-reference",
    "Polymorphic reference",
    SQL,
    "note",
    why="No foreign key can guard an id whose table is named in another column, so references dangle unnoticed.",
    fix="Use one nullable foreign key for each target, or refer to a supertype table that all the targets share.",
    quiet="The id column is a foreign key or the table's own id, or the two names have different prefixes.",
    example=Example(
        "CREATE TABLE likes (id bigint PRIMARY KEY, owner_type text, owner_id bigint);",
        "CREATE TABLE likes (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES users);",
        given=USERS,
    ),
)
def polymorphic_reference(subject: Subject) -> Iterator[Problem]:
    """A table has columns `x_type` and `x_id`, for the same `x`."""
    for table, column in subject.columns():
        if target := polymorphic_id(table, column.name):
            detail = f"{table.name}.{target} can refer to a row of any table, as {column.name} says."
            yield Problem(detail, table.name, (column.name, target))


def polymorphic_id(table: Table, name: str) -> str | None:
    """The unguarded `x_id` column that goes with an `x_type` column."""
    if not name.lower().endswith("_type"):
        return None
    wanted = name.lower().removesuffix("type") + "id"
    found = next((other for other in table.columns if other.lower() == wanted), None)
    is_guarded = any(found in key.columns for key in table.foreign_keys.values())
    return None if is_guarded or (table.primary_key == (found,) and _names_table(wanted, table)) else found


def _names_table(column: str, table: Table) -> bool:
    """As `user_id` does in `users`: the row's own id, beside the row's own type."""
    return column.removesuffix("_id")[:-1] in table.name.lower()


@Rule(
    "exclusive-arc",
    "Optional parents with no rule between them",
    SQL,
    "note",
    why="If a row should belong to exactly one of them, nothing stops it from having several, or none.",
    fix="If it really is either/or, add a CHECK that exactly one is set. If not, accept the finding.",
    quiet="One CHECK names them all. Columns that end in `_by` or `_by_id` are not counted.",
    example=Example(
        "CREATE TABLE keys (\n  id bigint PRIMARY KEY,\n  user_id bigint REFERENCES users,\n"
        "  team_id bigint REFERENCES teams\n);",
        "CREATE TABLE keys (\n  id bigint PRIMARY KEY,\n  user_id bigint REFERENCES users,\n"
        "  team_id bigint REFERENCES teams,\n  CHECK (num_nonnulls(user_id, team_id) = 1)\n);",
        given=f"{USERS}\nCREATE TABLE teams (id bigint PRIMARY KEY);",
    ),
)
def exclusive_arc(subject: Subject) -> Iterator[Problem]:
    """A table has two or more nullable one-column foreign keys, and no CHECK names them all. For columns that are
    listed in `exclusive_arcs`, it is a warning."""
    for table in subject.tables:
        claimed = [arc for arc in subject.claims.exclusive_arcs if arc.table == table.name]
        for arc in claimed:
            if set(arc.columns) <= table.columns.keys() and not _checked_together(subject, table, arc.columns):
                detail = f"Exactly one of {listed(arc.columns)} should be set in {table.name}, but no CHECK says so."
                sql = _one_of_sql(subject, table, arc.columns)
                yield Problem(detail, table.name, arc.columns, severity="warning", fix="Add the CHECK.", sql=sql)
        single = {key.columns[0] for key in table.foreign_keys.values() if len(key.columns) == 1}
        parents = tuple(name for name in table.columns if name in single and not name.endswith(("_by", "_by_id")))
        optional = nullable_columns(table, parents)
        if not claimed and len(optional) > 1 and not _checked_together(subject, table, optional):
            yield Problem(f"{table.name} may have any, all or none of {listed(optional)}.", table.name, optional)


def _checked_together(subject: Subject, table: Table, columns: tuple[str, ...]) -> bool:
    wanted = set(map(str.lower, columns))
    return any(wanted <= expressions.names(check.expression, subject.dialect) for check in table.checks.values())


def _one_of_sql(subject: Subject, table: Table, columns: tuple[str, ...]) -> str | None:
    """Only PostgreSQL can add a check without reading the table under a lock."""
    quote = subject.quote
    return subject.suggest.safe(
        f"ALTER TABLE {quote.table(table.name)} ADD CHECK (num_nonnulls({quote.names(columns)}) = 1)"
    )
