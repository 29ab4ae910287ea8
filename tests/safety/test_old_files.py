"""SQLite files that `temporal server start-dev` made, in every shape that it has had."""

import sqlite3
from contextlib import closing

import pytest

import tschema
from tests.migration.support import recorded
from tests.safety.cutting import Cutter
from tests.samples import sampled
from tests.temporal.rows import columns, insert_run
from tests.temporal.stores import SQLITE, SQLITE_VISIBILITY, apply_files

SHAPES = [
    ("0.1", "0.1@1.20.0"),
    ("0.2", "0.1@1.21.0"),
    ("0.3", "0.1@1.23.0"),
    ("0.4", "0.1@1.24.0"),
    ("0.4", "0.1@1.24.1"),
    ("0.6@1.25.0", "0.1@1.26.2"),
    ("0.7@1.27.0", "0.1@1.27.0"),
    ("0.8@1.27.1", "0.1@1.27.0"),
    ("0.9@1.28.0", "0.1@1.27.0"),
    ("0.10@1.29.0", "0.1@1.30.0"),
]


def build(database, temporal, visibility):
    apply_files(database, *SQLITE.replay(temporal), *SQLITE_VISIBILITY.replay(visibility))


def add_rows(database):
    database.execute(
        "INSERT INTO shards (shard_id, range_id, data, data_encoding) VALUES (7, 1, x'01', 'Proto3')",
        insert_run("run-1", {"Text01": "parcel lost", "KeywordList01": "red", "BuildIds": "b1", "Int01": 3}),
    )


def assert_current_and_searchable(database):
    assert tschema.status(database.url).state == "current"
    assert not tschema.diff(url=database.url, ignore=["index:their_own"]).differences
    assert database.query("SELECT shard_id FROM shards") == [(7,)]
    for table, match in (("text", "Text01: parcel"), ("keyword_list", "KeywordList01: red AND BuildIds: b1")):
        index = f"executions_visibility_fts_{table}"
        found = f"SELECT rowid FROM {index} WHERE {index} MATCH '{match}'"
        query = f"SELECT run_id, Int01, root_run_id FROM executions_visibility WHERE rowid IN ({found})"
        assert database.query(query) == [("run-1", 3, "")]


@pytest.mark.parametrize(("temporal", "visibility"), sampled(SHAPES, 4))
def test_an_old_file_is_backed_up_and_upgraded(temporal, visibility, sqlite):
    build(sqlite, temporal, visibility)
    add_rows(sqlite)
    sqlite.execute("CREATE INDEX their_own ON executions_visibility (status)")
    before = sqlite.query("SELECT sql FROM sqlite_master")
    assert tschema.status(sqlite.url).state == "untracked"

    result = tschema.migrate(sqlite.url)

    assert result.from_version == temporal.partition("@")[0]
    assert_current_and_searchable(sqlite)
    assert sqlite.query("SELECT 1 FROM sqlite_master WHERE name = 'their_own'")
    (backup,) = sqlite.path.parent.glob("*.bak")
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT sql FROM sqlite_master").fetchall() == before
    assert {path.name for path in sqlite.path.parent.iterdir()} == {sqlite.path.name, backup.name}


@pytest.mark.parametrize("temporal", ["0.1@1.13.0", "0.1@1.16.0", "0.1"])
def test_a_file_from_before_1_20_is_refused(temporal, sqlite):
    build(sqlite, temporal, "0.1@1.13.0")
    before = sqlite.path.read_bytes()

    with pytest.raises(tschema.TschemaError, match=r"too old to upgrade: files from 1\.20"):
        tschema.migrate(sqlite.url)

    assert sqlite.path.read_bytes() == before


def test_a_tracked_file_is_judged_by_its_visibility_shape(sqlite):
    build(sqlite, SQLITE.latest, "0.1@1.24.0")
    tschema.setup_schema(sqlite.url, version=SQLITE.latest)
    add_rows(sqlite)
    assert tschema.status(sqlite.url).state == "behind"

    cutter = Cutter(sqlite, lambda point: "tschema_old" in point[1] and point[0] == "after")
    cutter.run_until_done(lambda: tschema.migrate(sqlite.url))

    assert cutter.cuts >= 3
    assert_current_and_searchable(sqlite)


def test_a_file_of_no_known_shape_is_left_alone(sqlite):
    build(sqlite, "0.4", "0.1@1.24.1")
    sqlite.execute("ALTER TABLE executions_visibility ADD COLUMN precious text")

    with pytest.raises(tschema.TschemaError, match=r"(?s)no shape that tschema knows.*precious"):
        tschema.migrate(sqlite.url)

    assert (recorded(sqlite), "precious" in columns(sqlite)["executions_visibility"]) == (None, True)


def test_what_a_user_hung_on_a_rebuilt_table_is_kept(sqlite):
    build(sqlite, "0.4", "0.1@1.24.1")
    add_rows(sqlite)
    sqlite.execute(
        "CREATE TABLE notes (namespace_id, run_id, FOREIGN KEY (namespace_id, run_id) "
        "REFERENCES executions_visibility (namespace_id, run_id) ON DELETE CASCADE)",
        "INSERT INTO notes SELECT namespace_id, run_id FROM executions_visibility",
        "CREATE TRIGGER theirs AFTER DELETE ON Executions_Visibility BEGIN DELETE FROM notes; END",
    )

    with pytest.raises(tschema.TschemaError, match="would change the rows of notes"):
        tschema.migrate(f"{sqlite.url}?foreign_keys=on")
    tschema.migrate(sqlite.url)

    assert sqlite.query("SELECT run_id FROM notes") == [("run-1",)]
    assert sqlite.query("SELECT 1 FROM sqlite_master WHERE name = 'theirs'")
