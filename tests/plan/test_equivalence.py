"""A merged upgrade ends as a stepwise one does, and the forecast counts the rewrites that the server then does."""

import random
from collections import Counter
from itertools import pairwise

import pytest

import tschema
from tests.histories.generator import generate
from tests.migration.support import assert_same_outcome, history, sorted_rows, write_versions
from tests.servers.database import fetch
from tests.temporal.rows import add_row_to_each_table
from tests.temporal.stores import MYSQL, MYSQL_VISIBILITY, POSTGRESQL, POSTGRESQL_VISIBILITY
from tschema.plan.forecast import rewrites

STORES = (POSTGRESQL, POSTGRESQL_VISIBILITY, MYSQL, MYSQL_VISIBILITY)
SOME_STARTS = [
    (POSTGRESQL_VISIBILITY, "1.3"),
    (POSTGRESQL_VISIBILITY, "1.5"),
    (MYSQL_VISIBILITY, "1.5"),
    (MYSQL, "1.1"),
]
EVERY_START = [
    pytest.param(store, version, marks=() if (store, version) in SOME_STARTS else pytest.mark.thorough)
    for store in STORES
    for version in store.versions[:-1]
]
SAMPLED_MERGES = 4
#: A table's storage gets a new number when it is rewritten.
STORAGE = {
    "postgresql": "SELECT relname, relfilenode FROM pg_class WHERE relkind = 'r'",
    "mysql": """
        SELECT SUBSTRING_INDEX(name, '/', -1), space FROM information_schema.innodb_tables
        WHERE name LIKE CONCAT(database(), '/%')""",
}


def migrate_counting_rewrites(database, **options):
    """The result, and how often the server rewrote each table, as seen between statements."""
    connection, seen = database.connect(), []

    def on_event(event):
        if event.kind == "statement":
            seen.append(dict(fetch(connection, STORAGE[database.backend])))

    result = tschema.migrate(database.url, on_event=on_event, **options)
    seen.append(dict(fetch(connection, STORAGE[database.backend])))
    changes = Counter(t for old, new in pairwise(seen) for t in old if new.get(t, old[t]) != old[t])
    return result, Counter({table: changes[table] for table in result.plan.sizes})


def forecast_of(result):
    return Counter({table: rewrites(result.plan.stages)[table] for table in result.plan.sizes})


@pytest.mark.parametrize(("store", "start"), EVERY_START, ids=str)
def test_the_bundled_schemas(store, start, new_database):
    stepwise, merged = new_database(store.backend), new_database(store.backend)
    counts = []
    for database in (stepwise, merged):
        store.migrate(database, start)
        add_row_to_each_table(database, 1)
        result, counted = migrate_counting_rewrites(database, release="latest", merge=database is merged)
        assert forecast_of(result) == counted
        counts.append(counted)

    assert_same_outcome(merged, stepwise)
    if store.name == "visibility" and start not in ("1.0", "1.1", "1.13"):
        assert counts[1]["executions_visibility"] == 1 < counts[0]["executions_visibility"]


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_the_forecast_for_plain_histories(backend, new_database, tmp_path, thorough):
    merges = 0
    for seed in range(100):
        if merges == SAMPLED_MERGES and not thorough:
            break
        with new_database(backend) as stepwise, new_database(backend) as merged:
            versions = generate(random.Random(seed), stepwise, wildness=0).versions
            files = write_versions(tmp_path / str(seed), versions)
            story = f"seed {seed}:\n" + "\n".join(f"{n}: {sql}" for n, texts in versions.items() for sql in texts)
            tschema.migrate(merged.url, schema_dir=files, version="1.0")

            try:
                result, counted = migrate_counting_rewrites(merged, schema_dir=files)
            except tschema.TschemaError as error:
                pytest.fail(f"{error}\n{story}")

            assert not tschema.diff(stepwise.url, merged.url, column_order=True).differences, story
            assert sorted_rows(merged) == sorted_rows(stepwise), story
            assert [new for _, new, *_ in history(merged)] == ["0.0", *versions], story
            assert forecast_of(result) == counted, story
            merges += any(stage.merged for stage in result.plan.stages)

    print(f"{backend}: {merges} histories were merged")
    assert merges >= SAMPLED_MERGES
