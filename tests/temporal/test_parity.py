"""Parity between the SQL schemas and the canonical Cassandra one."""

from dataclasses import replace
from functools import cache

import pytest

from tschema import diff
from tschema.files import read_statements
from tschema.model.version import Version
from tschema.replay.replay import Replay
from tschema.syntax.splitter import split
from tschema.temporal.bundle import store_named
from tschema.temporal.parity.check import parity
from tschema.temporal.parity.mapping import load_mapping
from tschema.temporal.releases import releases

SQL_BACKENDS = ("postgresql", "mysql", "sqlite")
NEWEST = Version.parse(releases()[-1].name)


@cache
def history(backend):
    """The main store at each version, and under None as its whole-schema file has it."""
    directory, replay = store_named(backend, "temporal").directory, Replay(backend)
    shapes = {
        version: replay.run(directory.load(version, backend).statements).result() for version in directory.versions
    }
    return shapes | {None: Replay(backend).run(read_statements(directory.full_file, backend)).result()}


def built(backend, text, start=None):
    schema = Replay(backend, start).run(split(text, backend)).result()
    assert not schema.unchecked
    return schema


def latest(backend, change=""):
    return built(backend, change, history(backend)[None])


def summary(comparison):
    return [(each.change, each.kind, each.table, each.name) for each in comparison.differences]


def notes(comparison):
    return "\n".join(note.message for note in comparison.notes)


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_every_version_mirrors_the_canonical_schema_of_its_release(backend):
    store = store_named(backend, "temporal")
    for suffix in ("", *(f"@{version}" for version in store.directory.versions)):
        result = diff("cassandra/temporal", store.bundled_name + suffix)
        assert (summary(result), result.unchecked) == ([], ()), suffix
        assert "No counterpart is known" not in notes(result), suffix


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_a_live_database_passes_until_it_loses_a_column(backend, new_database, cli):
    database = new_database(backend)
    assert cli("migrate", "--url", database.url, "--store", "temporal").code == 0
    passed = cli("diff", "cassandra/temporal", database.url, "--strict")
    assert passed.code == 0, passed
    database.execute("ALTER TABLE shards DROP COLUMN range_id")
    failed = cli("diff", "cassandra/temporal", database.url, "--format", "json")
    found = [(each["change"], each["table"], each["name"]) for each in failed.json["differences"]]
    assert (failed.code, found) == (2, [("missing", "shards", "range_id")])


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_every_release_is_in_parity_with_itself(backend):
    store, cassandra = store_named(backend, "temporal"), store_named("cassandra", "temporal")
    with_store = [release for release in releases() if release.needs(store)]
    assert with_store
    for release in with_store:
        canonical = history("cassandra")[release.needs(cassandra)]
        for named in (Version.parse(release.name), None):
            assert summary(parity(canonical, history(backend)[release.needs(store)], named)) == [], release


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_losing_any_one_mapped_column_or_table_is_exactly_one_difference(backend):
    canonical, whole = latest("cassandra"), latest(backend)
    tried = 0
    for name, table in whole.tables.items():
        schema = replace(whole, tables={other: held for other, held in whole.tables.items() if other != name})
        assert summary(parity(canonical, schema, NEWEST)) == [("missing", "table", name, name)]
        for column in (column for column in table.columns if load_mapping().sql[name].columns[column].paths):
            schema.tables[name] = table.copy()
            del schema.tables[name].columns[column]
            assert summary(parity(canonical, schema)) == [("missing", "column", name, column)]
            tried += 1
    assert tried > 190


CHANGES = {
    "narrower integer": ("ALTER TABLE shards ALTER range_id TYPE int", "", ("changed", "column", "shards", "range_id")),
    "text for bytes": ("ALTER TABLE shards ALTER data TYPE text", "", ("changed", "column", "shards", "data")),
    "text for a uuid": ("ALTER TABLE namespaces ALTER id TYPE text", "", ("changed", "column", "namespaces", "id")),
    "type that differs by design": (
        "ALTER TABLE tasks ALTER task_queue_id TYPE text",
        "",
        ("changed", "column", "tasks", "task_queue_id"),
    ),
    "key of a map": (
        "ALTER TABLE activity_info_maps ALTER schedule_id TYPE text",
        "",
        ("changed", "column", "activity_info_maps", "schedule_id"),
    ),
    "no key": ("ALTER TABLE queue DROP CONSTRAINT queue_pkey", "", ("missing", "index", "queue", "primary key")),
    "key in another order": (
        "ALTER TABLE queue DROP CONSTRAINT queue_pkey; ALTER TABLE queue ADD PRIMARY KEY (message_id, queue_type)",
        "",
        ("changed", "index", "queue", "queue_pkey"),
    ),
    "new canonical column": ("", "ALTER TABLE executions ADD new blob", ("missing", "column", "executions", "new")),
    "new canonical table": ("", "CREATE TABLE new (a int PRIMARY KEY)", ("missing", "table", "new", "new")),
    "canonical column lost": ("", "ALTER TABLE executions DROP range_id", ("extra", "column", "shards", "range_id")),
    "canonical table lost": ("", "DROP TABLE queues", ("extra", "table", "queues", "queues")),
    "new on both sides with another type": (
        "ALTER TABLE queue ADD new text",
        "ALTER TABLE queue ADD new bigint",
        ("changed", "column", "queue", "new"),
    ),
    "wider integer": ("ALTER TABLE shards ALTER shard_id TYPE bigint", "", None),
    "time zone": ("ALTER TABLE timer_tasks ALTER visibility_timestamp TYPE timestamptz", "", None),
    "new on both sides": ("ALTER TABLE queue ADD new bigint", "ALTER TABLE queue ADD new bigint", None),
    "only in SQL": ("ALTER TABLE queue ADD mine text; CREATE TABLE mine (a int)", "", None),
}


@pytest.mark.parametrize(("sql", "cql", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_change_on_either_side(sql, cql, expected):
    assert summary(parity(latest("cassandra", cql), latest("postgresql", sql))) == ([expected] if expected else [])


def test_a_canonical_key_is_checked_too():
    canonical = latest("cassandra")
    canonical.tables["queue"].clustering_key = ()
    assert summary(parity(canonical, latest("mysql"))) == [("changed", "index", "queue", "Cassandra's primary key")]


def test_intended_differences_are_notes_with_their_reasons():
    text = notes(parity(latest("cassandra"), latest("sqlite", "CREATE TABLE mine (a int)")))
    assert "differs by design: history_node (shard_id), history_tree (shard_id). Cassandra spreads history" in text
    assert "only in Cassandra: executions (checksum, checksum_encoding)" in text
    assert "only in Cassandra: namespaces_by_id" in text
    assert "only in SQL: mine" in text


def test_an_old_sql_schema_lacks_what_the_latest_canonical_one_has():
    found = summary(parity(latest("cassandra"), history("mysql")[Version.parse("1.17")], NEWEST))
    assert {table for _, _, table, _ in found} == {"tasks_v2", "task_queues_v2", "current_chasm_executions"}


OTHER_CQL = "CREATE TABLE tasks (id uuid, at timestamp, n bigint, tags set<text>, PRIMARY KEY (id, at))"


@pytest.mark.parametrize(
    ("backend", "columns", "wrong"),
    [
        ("postgresql", "id uuid, at timestamptz, n bigint, tags text[]", []),
        ("mysql", "id char(36), at datetime(3), n bigint, tags json", []),
        ("sqlite", "id blob, at timestamp, n integer, tags text", []),
        ("mysql", "id binary(8), at date, n int, tags int", ["id", "at", "n", "tags"]),
    ],
)
def test_tables_that_are_not_temporals_are_matched_by_name(backend, columns, wrong):
    mirror = built(backend, f"CREATE TABLE tasks ({columns}, PRIMARY KEY (id, at))")
    assert summary(parity(built("cassandra", OTHER_CQL), mirror)) == [("changed", "column", "tasks", n) for n in wrong]


def test_the_mapping_names_only_tables_and_columns_that_some_version_has():
    def ever(backend):
        tables = (table for schema in history(backend).values() for table in schema.tables.values())
        return {(table.name, column) for table in tables for column in table.columns}

    mapping, sql, cassandra = load_mapping(), ever("postgresql"), ever("cassandra")
    mirrors = [entry for entry in mapping.sql.values() if entry.table]
    assert {(entry.name, column) for entry in mirrors for column in entry.columns} == sql
    assert {(entry.table, column) for entry in mirrors for column in entry.cassandra_columns} <= cassandra
    assert set(mapping.cassandra) == {table for table, _ in cassandra}
    assert all(mapping.sql[other.sql_table].table == other.table for other in mapping.other_names.values())
