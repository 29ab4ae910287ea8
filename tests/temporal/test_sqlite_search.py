"""SQLite's triggers keep the two full-text tables in step with executions_visibility."""

import json

import pytest

from tests.temporal.rows import insert_run, text
from tests.temporal.stores import SQLITE_VISIBILITY, apply_files

TEXT = "executions_visibility_fts_text"
KEYWORDS = "executions_visibility_fts_keyword_list"
SEPARATOR = "\u2661"
# The oldest variant has no full-text tables.
SHAPES = ["0.1", *(name for name in SQLITE_VISIBILITY.variants if name != "0.1@1.13.0")]


def search(database, table, column, phrase):
    """The ids of the runs that match, found as the server finds them."""
    match = text(f'{column} : "{phrase}"')
    rows = database.query(
        f"SELECT run_id FROM executions_visibility WHERE rowid IN (SELECT rowid FROM {table} WHERE {table} = {match})"
    )
    return sorted(run_id for (run_id,) in rows)


def assert_index_agrees_with_rows(database):
    database.execute(
        *(f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)" for table in (TEXT, KEYWORDS))
    )


@pytest.fixture
def visibility(sqlite):
    apply_files(sqlite, SQLITE_VISIBILITY.full_file)
    return sqlite


@pytest.mark.parametrize("shape", SHAPES)
def test_every_indexed_column_follows_insert_update_and_delete(shape, sqlite):
    apply_files(sqlite, *SQLITE_VISIBILITY.replay(shape))
    indexed = [
        (table, name)
        for table in (TEXT, KEYWORDS)
        for (name,) in sqlite.query(f"SELECT name FROM pragma_table_info('{table}')")
    ]

    def attributes(word):
        return {name: word + name for _, name in indexed}

    def found(word):
        return {tuple(search(sqlite, table, name, word + name)) for table, name in indexed}

    sqlite.execute(insert_run("a", attributes("old")), insert_run("b", attributes("old")))
    assert found("old") == {("a", "b")}

    changed = text(json.dumps(attributes("new")))
    sqlite.execute(f"UPDATE executions_visibility SET search_attributes = {changed} WHERE run_id = 'b'")
    assert (found("old"), found("new")) == ({("a",)}, {("b",)})

    # The new row takes the rowid of the deleted one, so a stale entry would find it.
    sqlite.execute("DELETE FROM executions_visibility WHERE run_id = 'b'", insert_run("c", {}))
    assert (found("old"), found("new")) == ({("a",)}, {()})
    assert_index_agrees_with_rows(sqlite)


def test_closing_a_run_keeps_it_searchable(visibility):
    visibility.execute(insert_run("a", {"Text01": "late parcel"}), "UPDATE executions_visibility SET status = 2")

    assert search(visibility, TEXT, "Text01", "parcel") == ["a"]
    assert_index_agrees_with_rows(visibility)


@pytest.mark.parametrize(("phrase", "found"), [("creme", ["a"]), ("BRÛLÉE", ["a"]), ("late", ["a"]), ("crem", [])])
def test_text_is_matched_by_word_whatever_its_case_and_accents(phrase, found, visibility):
    visibility.execute(insert_run("a", {"Text01": "Crème brûlée, late"}))

    assert search(visibility, TEXT, "Text01", phrase) == found


@pytest.mark.parametrize(
    ("phrase", "found"),
    [("release 1.2-rc", ["a"]), ("café", ["a"]), ("release", []), ("1.2", []), ("cafe", [])],
)
def test_a_keyword_list_is_matched_by_whole_item(phrase, found, visibility):
    visibility.execute(insert_run("a", {"KeywordList01": SEPARATOR.join(["release 1.2-rc", "café"])}))

    assert search(visibility, KEYWORDS, "KeywordList01", phrase) == found
