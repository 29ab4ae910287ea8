"""Data modelling on Cassandra."""

import re
from collections.abc import Iterator

from tschema.backends.cassandra.options import DEFAULTS
from tschema.linter.rule import CASSANDRA, Example, Problem, Rule
from tschema.linter.subject import Subject
from tschema.model.table import Table
from tschema.model.wording import count

_USERS = "CREATE TABLE users (id uuid PRIMARY KEY, email text);"
_HINT_WINDOW_SECONDS = 3 * 3600
_BUCKET = re.compile(r"(^|_)(bucket|date|day|week|month|year|hour|minute|period|window|slot)(_|$)", re.IGNORECASE)


def _seconds(table: Table, option: str) -> int:
    text = table.options.get(option, "")
    return int(text if text.isascii() and text.isdigit() else DEFAULTS[option])


def _type_of(table: Table, column: str | None) -> str:
    return table.columns[column].type if column in table.columns else ""


@Rule(
    "cql-materialized-view",
    "Materialized view",
    CASSANDRA,
    "warning",
    why="Cassandra marks them experimental. A view can drift from its table, and no repair is sure to fix that.",
    fix="Keep a second table, and write to both from the application.",
    quiet="There are only plain tables.",
    example=Example(
        "CREATE MATERIALIZED VIEW by_email AS SELECT * FROM users\n"
        "  WHERE email IS NOT NULL AND id IS NOT NULL PRIMARY KEY (email, id);",
        "CREATE TABLE by_email (email text, id uuid, PRIMARY KEY (email, id));",
        _USERS,
    ),
)
def cql_materialized_view(subject: Subject) -> Iterator[Problem]:
    """The keyspace has a materialized view."""
    for view in subject.schema.views.values():
        yield Problem(f"{view.name} is a materialized view.", view.name, location=view.location)


@Rule(
    "cql-secondary-index",
    "Legacy secondary index",
    CASSANDRA,
    "note",
    why="Each node indexes only its own rows, so a query that gives no partition key asks the whole ring.",
    fix="Always query it with the partition key. Otherwise keep a table for that query, or on 5.0 and later use SAI.",
    quiet="The index is storage-attached (SAI).",
    example=Example("CREATE INDEX ON users (email);", "CREATE INDEX ON users (email) USING 'sai';", _USERS),
)
def cql_secondary_index(subject: Subject) -> Iterator[Problem]:
    """An index is of the legacy or the SASI kind."""
    for table in subject.tables:
        for index in table.indexes.values():
            if index.method in ("legacy", "sasi"):
                detail = f"{index.name} on {table.name} is a {index.method.replace('sasi', 'SASI')} index."
                yield Problem(detail, table.name, index.columns, index.name, index.location)


@Rule(
    "cql-list-column",
    "List that is not frozen",
    CASSANDRA,
    "note",
    why="An append that is retried after a timeout is stored twice, and an edit by position reads the list first.",
    fix="Use a set, a frozen list, or one clustering row for each item.",
    quiet="The column is a frozen list, a set or a map.",
    example=Example(
        "CREATE TABLE posts (id uuid PRIMARY KEY, tags list<text>);",
        "CREATE TABLE posts (id uuid PRIMARY KEY, tags set<text>);",
    ),
)
def cql_list_column(subject: Subject) -> Iterator[Problem]:
    """A column is a list, and is not frozen."""
    for table, column in subject.columns():
        if column.type.startswith("list<"):
            yield Problem(f"{table.name}.{column.name} is {column.type}.", table.name, (column.name,))


@Rule(
    "cql-few-partitions",
    "Few possible partitions",
    CASSANDRA,
    "note",
    why="All the rows and all the traffic fall on a few nodes, however large the cluster is.",
    fix="Add a column that spreads the rows to the partition key. Accept this for a table that stays tiny.",
    quiet="Any column of the partition key is of a wider type.",
    example=Example(
        "CREATE TABLE jobs (done boolean, id uuid, PRIMARY KEY (done, id));",
        "CREATE TABLE jobs (done boolean, shard int, id uuid, PRIMARY KEY ((done, shard), id));",
    ),
)
def cql_few_partitions(subject: Subject) -> Iterator[Problem]:
    """Every column of a partition key is boolean or tinyint."""
    for table in subject.tables:
        types = [_type_of(table, name) for name in table.partition_key]
        if types and set(types) <= {"boolean", "tinyint"}:
            most = 2 ** types.count("boolean") * 256 ** types.count("tinyint")
            yield Problem(f"{table.name} can have at most {count(most, 'partition')}.", table.name, table.partition_key)


@Rule(
    "cql-unbounded-partition",
    "Partition grows for ever",
    CASSANDRA,
    "note",
    why="Reads, compaction and repair all slow down as a partition grows past about 100 MB.",
    fix="Add a time bucket, such as the day, to the partition key, or give the table a default TTL.",
    quiet="The partition key has a date or a bucket column, or the table has a default TTL.",
    example=Example(
        "CREATE TABLE readings (sensor uuid, at timestamp, PRIMARY KEY (sensor, at));",
        "CREATE TABLE readings (sensor uuid, day date, at timestamp, PRIMARY KEY ((sensor, day), at));",
    ),
    opt_in=True,
)
def cql_unbounded_partition(subject: Subject) -> Iterator[Problem]:
    """The first clustering column is a timestamp or a timeuuid, and rows do not expire."""
    for table in subject.tables:
        first = table.clustering_key[0].column if table.clustering_key else None
        if (
            not first
            or _type_of(table, first) not in ("timestamp", "timeuuid")
            or _seconds(table, "default_time_to_live")
        ):
            continue
        if not any(
            _type_of(table, name) in ("date", "timestamp") or _BUCKET.search(name) for name in table.partition_key
        ):
            yield Problem(
                f"Each partition of {table.name} gains rows by {first}, and none expire.", table.name, (first,)
            )


@Rule(
    "cql-expiry-settings",
    "Risky expiry settings",
    CASSANDRA,
    "warning",
    why="With too short a grace, deleted rows come back from a node that was down. Time-window compaction frees "
    "space only when whole files expire.",
    fix="Keep gc_grace_seconds above the time between repairs.",
    quiet="The table has a default TTL.",
    example=Example(
        "CREATE TABLE carts (id uuid PRIMARY KEY) WITH gc_grace_seconds = 60;",
        "CREATE TABLE carts (id uuid PRIMARY KEY) WITH gc_grace_seconds = 60 AND default_time_to_live = 3600;",
    ),
)
def cql_expiry_settings(subject: Subject) -> Iterator[Problem]:
    """A table with no default TTL has a `gc_grace_seconds` under three hours, the default hint window, or uses
    time-window compaction."""
    for table in subject.tables:
        if _seconds(table, "default_time_to_live"):
            continue
        if (grace := _seconds(table, "gc_grace_seconds")) < _HINT_WINDOW_SECONDS:
            detail = f"{table.name} keeps the record of a delete for only {count(grace, 'second')}."
            yield Problem(detail, table.name, name="gc_grace_seconds")
        if "TimeWindowCompactionStrategy" in table.options.get("compaction", ""):
            detail = f"{table.name} uses time-window compaction, and has no default TTL."
            yield Problem(
                detail, table.name, name="compaction", fix="Set default_time_to_live, or use another strategy."
            )
