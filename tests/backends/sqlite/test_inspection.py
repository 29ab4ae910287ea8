"""Reading a database file that an application has made, and may have open."""

import subprocess
import sys
from contextlib import closing

import pytest

import tschema
from tests.backends.sqlite.catalog import run_script

EDIT_CATALOG = "PRAGMA writable_schema = ON;"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "schema.sql"


def test_the_tables_of_an_extensions_module_are_notes(sqlite, file):
    virtual = "CREATE VIRTUAL TABLE vec_items USING vec0(embedding float[4])"
    file.write_text(virtual)
    run_script(sqlite, "CREATE TABLE vec_items_chunks (a); CREATE TABLE vec_other (a)")
    row = f"'table', 'vec_items', 'vec_items', 0, '{virtual}'"
    run_script(sqlite, f"{EDIT_CATALOG} INSERT INTO sqlite_master VALUES ({row})")
    result = tschema.diff(file, sqlite.url)
    assert [difference.name for difference in result.differences] == ["vec_other"]
    assert any("vec0" in note.message for note in result.notes)


def test_a_comment_in_another_encoding_is_no_obstacle(sqlite, file):
    file.write_text("CREATE TABLE t (a)")
    latin1 = "CREATE TABLE t (a /* café */)".encode("latin-1").hex()
    run_script(sqlite, f"CREATE TABLE t (a); {EDIT_CATALOG} UPDATE sqlite_master SET sql = CAST(x'{latin1}' AS TEXT)")
    result = tschema.diff(file, sqlite.url)
    assert (result.differences, result.unchecked) == ((), ())


def test_a_definition_that_sqlite_cannot_read_names_its_version(sqlite, file):
    file.write_text("CREATE TABLE t (a)")
    run_script(sqlite, f"CREATE TABLE t (a); {EDIT_CATALOG} UPDATE sqlite_master SET sql = sql || ' NOVELTY'")
    with pytest.raises(tschema.TschemaError, match="newer than this Python's SQLite 3"):
        tschema.diff(file, sqlite.url)


def test_the_callers_own_connection_keeps_its_lock(sqlite, file):
    file.write_text("CREATE TABLE t (a)")
    run_script(sqlite, file.read_text())
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite.connect()) as connection:
        ((_, _, path),) = connection.execute("PRAGMA database_list")
        connection.execute("BEGIN IMMEDIATE")
        tschema.diff(file, sqlite.url)
        other = subprocess.run([sys.executable, "-c", write, path], capture_output=True, text=True, check=False)
    assert "database is locked" in other.stderr


@pytest.mark.parametrize("command", [tschema.status, tschema.migrate, tschema.drop_database])
@pytest.mark.parametrize("text", ["some notes", "some notes".ljust(4096)], ids=["short", "one page"])
def test_another_kind_of_file_is_refused_and_left_alone(command, text, tmp_path):
    path = tmp_path / "notes.db"
    path.write_text(text)
    with pytest.raises(tschema.TschemaError, match="is not a SQLite database"):
        command(f"sqlite:{path}")
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]
