"""Which version brought each thing, and what each version changed."""

import pytest

import tschema
from tests.reporting.support import named, report_of, write_versions

SCRIPTS = (
    "CREATE TABLE a (id int PRIMARY KEY, old text, gone text); CREATE TABLE temporary_one (id int);",
    "ALTER TABLE a ADD extra int; CREATE INDEX by_extra ON a (extra); DROP TABLE temporary_one;",
    "ALTER TABLE a RENAME old TO new; ALTER TABLE a RENAME TO b; ALTER TABLE b DROP gone, ALTER extra TYPE bigint;",
    "CREATE TABLE passing (id int); INSERT INTO passing VALUES (1); DROP TABLE passing;",
)


@pytest.fixture
def directory(tmp_path):
    return write_versions(tmp_path / "shop", *SCRIPTS)


def changes(version):
    return {(one["verb"], one["kind"], one["name"], one["detail"]) for one in version["changes"]}


def test_each_version_tells_its_net_changes(directory):
    _, second, third, fourth = tschema.report(directory, dialect="postgresql").to_json()["versions"]
    assert changes(second) == {
        ("added", "column", "extra", ""),
        ("added", "index", "by_extra", ""),
        ("dropped", "table", "temporary_one", ""),
    }
    assert changes(third) == {
        ("renamed", "table", "b", "from a"),
        ("renamed", "column", "new", "from old"),
        ("changed", "column", "extra", "integer → bigint"),
        ("dropped", "column", "gone", ""),
    }
    assert (fourth["description"], fourth["statements"], fourth["changes"]) == ("Step 3", 3, [])


def test_a_renamed_thing_keeps_the_version_that_brought_it(directory):
    (table,) = tschema.report(directory, dialect="postgresql").to_json()["tables"]
    parts = named([table, *table["columns"], *table["indexes"]])
    assert [parts[name]["since"]["version"] for name in ("b", "new", "extra", "by_extra")] == [
        "1.0",
        "1.0",
        "1.1",
        "1.1",
    ]
    assert table["since"]["release"] is None


def test_history_ends_at_the_version_asked_for(directory):
    report = tschema.report(f"{directory}@1.1", dialect="postgresql").to_json()
    assert [one["version"] for one in report["versions"]] == ["1.0", "1.1"]
    assert report["title"] == "shop"


def test_a_dump_is_dated_from_the_directory_that_it_came_from(directory, tmp_path):
    report = report_of(tmp_path, SCRIPTS[0] + "CREATE TABLE own (id int);", schema_dir=directory).to_json()
    assert [one["version"] for one in report["versions"]] == ["1.0"]
    assert [bool(table["since"]) for table in report["tables"]] == [True, True, False]


def test_versions_that_could_not_be_applied_are_still_described(tmp_path):
    write_versions(
        tmp_path / "v", "CREATE TABLE a (id int);", "-- Nothing on this server.", "DROP TABLE a; SELECT 'open"
    )
    report = tschema.report(tmp_path / "v", dialect="postgresql").to_json()
    assert [one["statements"] for one in report["versions"]] == [1, 0, 1]
    assert len(report["unchecked"]) == 1


@pytest.mark.parametrize(("column", "reached"), [("old", 2), ("new", 3)])
def test_a_rename_dates_a_dump_too(tmp_path, column, reached):
    scripts = ("CREATE TABLE a (id int);", "ALTER TABLE a ADD old int;", "ALTER TABLE a RENAME old TO new;")
    write_versions(tmp_path / "v", *scripts)
    report = report_of(tmp_path, f"CREATE TABLE a (id int, {column} int);", schema_dir=tmp_path / "v")
    assert len(report.document.versions) == reached


def test_a_file_alone_has_no_history(tmp_path):
    report = report_of(tmp_path, SCRIPTS[0]).to_json()
    assert (report["versions"], report["canonical"]) == ([], None)
