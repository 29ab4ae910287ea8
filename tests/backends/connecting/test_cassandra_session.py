"""What a version's statements leave on a connection to Cassandra, and what the server says of them."""

import pytest

import tschema
from tests.migration.support import recorded, write_versions


def test_a_warning_is_shown_with_its_place(cassandra, tmp_path):
    events, versions = [], {"1.0": ["CREATE TABLE t (k int PRIMARY KEY)", "SELECT count(*) FROM t"]}
    tschema.migrate(cassandra.url, schema_dir=write_versions(tmp_path, versions), on_event=events.append)

    warnings = [event.message.rpartition("versioned/")[2] for event in events if event.kind == "warning"]
    assert "v1.0/up.sql:2: Aggregation query used without partition key" in warnings


def test_use_lasts_to_the_end_of_its_version(cassandra, new_database, tmp_path):
    other, table = new_database("cassandra"), "CREATE TABLE {} (k int PRIMARY KEY)"
    versions = {"1.0": [f"USE {other.name}", table.format("there")], "1.1": [table.format("here")]}
    tschema.migrate(cassandra.url, schema_dir=write_versions(tmp_path, versions))

    assert (other.tables(), "here" in cassandra.tables(), recorded(cassandra)) == ({"there"}, True, "1.1")


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE ROLE u WITH PASSWORD 'opensesame-and-more'",
        "CREATE ROLE u WITH PASSWORD = 'opensesame''s-more' LOGIN = true",
        "CREATE ROLE u WITH PASSWORD $$opensesame-and-more$$",
    ],
)
def test_no_part_of_a_password_is_quoted_back(statement, cassandra, tmp_path):
    with pytest.raises(tschema.TschemaError, match="failed at") as caught:
        tschema.migrate(cassandra.url, schema_dir=write_versions(tmp_path, {"1.0": [statement]}))

    assert not any(part in str(caught.value) for part in ("opens", "sesame", "-more"))
