"""What the rules once said of real migrations, and was not so."""

import pytest

import tschema

KEYED = "CREATE TABLE t (a int NOT NULL, b int NOT NULL, CONSTRAINT one UNIQUE (a));"


def details(result, rule):
    return [finding.detail for finding in result.findings if finding.rule == rule]


@pytest.mark.parametrize(
    ("dialect", "sql", "found"),
    [
        ("postgresql", "ALTER TABLE t DROP CONSTRAINT one; ALTER TABLE t RENAME TO u; ALTER TABLE u ADD UNIQUE (a)", 0),
        (
            "postgresql",
            "ALTER TABLE t DROP CONSTRAINT one; ALTER TABLE t RENAME a TO c; ALTER TABLE t ADD UNIQUE (c)",
            0,
        ),
        ("postgresql", "ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t ADD UNIQUE (a)", 1),
        ("mysql", "ALTER TABLE t CHANGE a c int NOT NULL, DROP INDEX one, ADD UNIQUE (c)", 0),
        ("mysql", "ALTER TABLE t CHANGE a c char(1) NOT NULL, DROP INDEX one, ADD UNIQUE (c)", 1),
    ],
)
def test_a_key_vouches_for_its_rows_through_a_rename(lint, dialect, sql, found):
    assert len(details(lint(dialect, sql, given=KEYED), "add-unique")) == found


def test_rewrites_are_counted_for_the_table_and_not_for_its_name(versions):
    widen, make = "ALTER TABLE {} ALTER {} TYPE bigint;", "CREATE TABLE t (a int, b int);"
    steps = (make, widen.format("t", "a"), f"ALTER TABLE t RENAME TO u; {make}")
    folder = versions(*steps, widen.format("t", "a") + widen.format("u", "b"))
    found = details(tschema.lint(folder, dialect="postgresql", migration=True), "column-type-change")
    assert [(detail[0], "rewrite 2" in detail) for detail in found] == [("t", False), ("t", False), ("u", True)]


@pytest.mark.parametrize(("table", "found"), [("moods", 1), ("words", 0), ("unknown", 1)])
def test_a_new_label_is_harmless_as_text(lint, table, found):
    given = "CREATE TYPE mood AS ENUM ('a'); CREATE TABLE moods (m mood); CREATE TABLE words (m text);"
    sql = f"BEGIN; ALTER TYPE mood ADD VALUE 'b'; INSERT INTO {table} VALUES ('b'); COMMIT;"
    assert len(details(lint("postgresql", sql, given=given), "pg-needs-autocommit")) == found


def test_a_guarded_drop_of_what_the_model_does_not_hold_is_not_certain(lint):
    result = lint("postgresql", "DROP COLLATION IF EXISTS natural_order;", given=KEYED)
    assert details(result, "drop-object") == ["The collation natural_order is dropped, if it exists."]


def test_the_oldest_index_that_serves_is_named(lint):
    sql = "CREATE TABLE t (a int, b int, c int); CREATE INDEX ON t (a); CREATE INDEX old ON t (a, b);"
    assert details(lint("postgresql", f"{sql} CREATE INDEX ON t (a, c, b);"), "redundant-index") == [
        "t_a_idx on t is a prefix of old (a, b)."
    ]
