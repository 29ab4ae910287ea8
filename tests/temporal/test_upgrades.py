"""Rows survive every upgrade, apart from the few losses that Temporal's history is known for."""

import random
from collections import Counter

import pytest

from tests.samples import sampled
from tests.temporal.rows import add_row_to_each_table, read_rows
from tests.temporal.stores import (
    CASSANDRA,
    MYSQL,
    MYSQL_VISIBILITY,
    POSTGRESQL,
    POSTGRESQL_VISIBILITY,
    SQLITE,
    VERSIONED_STORES,
    apply_files,
    numeric,
)

DROPPED_TABLES = {"tiered_storage_tasks", "nexus_incoming_services", "nexus_incoming_services_partition_status"}
DROPPED_COLUMNS = {
    "cluster_metadata": {"immutable_data", "immutable_data_encoding"},
    "executions": {
        "replication_metadata",
        "replication_metadata_encoding",
        "tiered_storage_task_data",
        "tiered_storage_task_encoding",
    },
}
# The version that drops these columns and adds them again, which leaves the empty string in each row.
RECREATED_COLUMNS = {
    CASSANDRA: {},
    MYSQL: {"1.16": {"current_executions.data_encoding"}},
    POSTGRESQL: {"1.16": {"current_executions.data_encoding"}},
    SQLITE: {"0.8": {"current_executions.data_encoding"}},
    MYSQL_VISIBILITY: {"1.6": {"executions_visibility.root_workflow_id", "executions_visibility.root_run_id"}},
    POSTGRESQL_VISIBILITY: {"1.6": {"executions_visibility.root_workflow_id", "executions_visibility.root_run_id"}},
}

each_store = pytest.mark.parametrize("store", sampled(VERSIONED_STORES, 2), ids=str)


def emptied_between(store, old, new):
    steps = RECREATED_COLUMNS[store].items()
    return {
        column for version, columns in steps if numeric(old) < numeric(version) <= numeric(new) for column in columns
    }


def assert_upgrade_keeps_rows(store, database, old, new):
    before = read_rows(database)
    store.migrate(database, new)
    after = read_rows(database)

    emptied = emptied_between(store, old, new)
    assert before
    assert before.keys() - after.keys() <= DROPPED_TABLES
    for table in before.keys() & after.keys():
        kept = [column for column in before[table][0] if column not in DROPPED_COLUMNS.get(table, ())]
        expected = [["" if f"{table}.{column}" in emptied else row[column] for column in kept] for row in before[table]]
        found = [[row[column] for column in kept] for row in after[table]]
        assert Counter(map(repr, found)) == Counter(map(repr, expected)), f"{table}, from {old} to {new}"


@each_store
def test_each_step_keeps_the_rows_written_at_every_earlier_version(store, new_database):
    database = new_database(store.backend)
    store.migrate(database, store.versions[0])

    for number, (old, new) in enumerate(zip(store.versions, store.versions[1:], strict=False), 1):
        add_row_to_each_table(database, number)
        assert_upgrade_keeps_rows(store, database, old, new)


@each_store
def test_one_run_from_an_older_version_keeps_the_rows(store, new_database, thorough, sample_seed):
    older, chance = store.versions[:-1], random.Random(f"{sample_seed} {store}")

    for version in older if thorough or store == SQLITE else chance.sample(older, 1):
        with new_database(store.backend) as database:
            store.migrate(database, version)
            add_row_to_each_table(database, 1)
            assert_upgrade_keeps_rows(store, database, version, store.latest)


@pytest.mark.parametrize("built_from", ["full file", "versions"])
@pytest.mark.parametrize("store", [MYSQL, POSTGRESQL, SQLITE], ids=str)
def test_the_namespace_counter_is_the_only_initial_row(store, built_from, new_database):
    database = new_database(store.backend)

    if built_from == "versions":
        store.migrate(database, store.latest)
    else:
        apply_files(database, store.full_file)

    seeded = {table: rows for table, rows in read_rows(database).items() if rows}
    assert seeded == {"namespace_metadata": [{"partition_id": 54321, "notification_version": 1}]}
