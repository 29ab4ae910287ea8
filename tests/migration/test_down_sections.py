"""The statements that undo a migration, which other tools keep in its file, are never run."""

import pytest

import tschema
from tests.migration.support import PEOPLE, PETS, write_versions
from tschema.syntax.splitter import split

MARKERS = [
    ("-- +goose Up", "-- +goose Down"),
    ("-- +migrate Up", "-- +migrate Down notransaction"),
    ("-- migrate:up", "-- migrate:down transaction:false"),
    ("--MIGRATE:UP", "  --\tMigrate:Down  "),
    ("--\xa0+goose\xa0Up", "--\xa0+goose\xa0Down"),
]


def test_only_the_up_section_is_applied(database, tmp_path):
    versions = {
        f"1.{number}": f"{up}\nCREATE TABLE t{number} (id int PRIMARY KEY);\n\n{down}\n\nDROP TABLE t{number};\n"
        for number, (up, down) in enumerate(MARKERS[:3:2])
    }
    files = write_versions(tmp_path, versions)

    tschema.migrate(database.url, schema_dir=files)

    assert {"t0", "t1"} <= set(database.tables())
    assert not tschema.diff(url=database.url, schema_dir=files).differences


def test_nor_is_that_of_a_whole_schema_file(sqlite, tmp_path):
    (tmp_path / "all.sql").write_text(f"-- +goose Up\n{PEOPLE};\n-- +goose Down\nDROP TABLE people;\n")

    tschema.setup_schema(sqlite.url, version="1.0", schema_file=tmp_path / "all.sql")

    assert "people" in sqlite.tables()


@pytest.mark.parametrize(("up", "down"), MARKERS)
@pytest.mark.parametrize("end", [";", ""])
def test_an_up_section_may_come_later_and_needs_no_last_semicolon(up, down, end):
    text = f"{down}\nDROP 'it;\n{up}\n{PEOPLE}{end}\n{down}\nDROP TABLE people;\n{up}\n{PETS};"

    assert [(s.sql, s.line) for s in split(text, "postgresql")] == [(PEOPLE, 4), (PETS, 8)]


def test_a_marker_in_a_value_is_part_of_the_value():
    statements = ["INSERT INTO t VALUES ('\n-- migrate:down\n', $$\n-- +goose Down\n$$)", PETS]

    assert [s.sql for s in split(";\n/*\n-- migrate:down\n*/".join(statements), "postgresql")] == statements


@pytest.mark.parametrize(
    "text", ["-- migrate:down is not needed here\n", "DELETE FROM people -- +goose Down\nWHERE id = 1;\n"]
)
def test_a_comment_that_may_be_a_marker_is_refused_before_any_write(text, sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": f"{PETS};\n{text}DROP TABLE pets;"})

    with pytest.raises(tschema.TschemaError, match=r'up\.sql:2: .* "down" section'):
        tschema.migrate(sqlite.url, schema_dir=files)

    assert not sqlite.tables()
