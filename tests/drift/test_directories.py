"""A diff against a directory of one's own, whose versions and full file need not say the same."""

import pytest

import tschema
from tests.backends.sqlite.catalog import run_script
from tests.migration.support import write_versions

FULL = "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT DEFAULT 'new', note TEXT);"
VERSIONS = {
    "1.0": ["CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT)"],
    "1.1": ["ALTER TABLE a ADD state TEXT DEFAULT 'old'"],
}


def accept(root, *names):
    entries = ", ".join(f"{{name: '{name}', reason: On purpose.}}" for name in names)
    (root / "tschema.yaml").write_text(f"verify: {{accepted: [{entries}]}}")


def found(result):
    drift = [(each.path, *(attribute.name for attribute in each.attributes)) for each in result.differences]
    return drift, sorted(note.difference.path for note in result.notes if note.message == "accepted: On purpose.")


@pytest.fixture
def root(tmp_path):
    write_versions(tmp_path / "db", VERSIONS)
    (tmp_path / "db/schema.sql").write_text(FULL)
    return tmp_path / "db"


@pytest.mark.parametrize(
    ("built", "names", "drift", "noted"),
    [
        (FULL, ["a.note", "a.state:default"], [], ["a.note", "a.state"]),
        (FULL, ["a.note"], [("a.state", "default")], ["a.note"]),
        (FULL.replace("'new'", "'third'"), ["*"], [("a.state", "default")], ["a.note"]),
        (FULL.replace("'new'", "'new' NOT NULL"), ["*"], [("a.state", "nullable")], ["a.note", "a.state"]),
        (FULL.replace("note TEXT", "note INT, more INT"), ["*"], [("a.note",), ("a.more",)], ["a.state"]),
    ],
)
def test_an_accepted_difference_is_a_note_where_the_database_follows_the_full_file(
    built, names, drift, noted, root, sqlite
):
    run_script(sqlite, built)
    accept(root, *names)
    assert found(tschema.diff(root, sqlite.url)) == (drift, noted)


def test_the_full_file_admits_the_accepted_shape_of_its_versions(root, sqlite):
    tschema.migrate(sqlite.url, schema_dir=root)
    accept(root, "a.*")
    assert found(tschema.diff(root / "schema.sql", sqlite.url)) == ([], ["a.note", "a.state"])


def test_versions_that_start_part_way_describe_only_the_last_one(root, sqlite, tmp_path):
    later = write_versions(tmp_path / "later", {"1.1": VERSIONS["1.1"]})
    (later.parent / "schema.sql").write_text(FULL.replace("'new', note TEXT", "'old'"))
    accept(later.parent, "*")
    tschema.migrate(sqlite.url, schema_dir=root)
    assert found(tschema.diff(url=sqlite.url, schema_dir=later)) == ([], [])

    write_versions(later.parent, {"1.2": ["ALTER TABLE a ADD note TEXT"]})
    with pytest.raises(tschema.TschemaError, match=r"describes only 1\.2"):
        tschema.diff(url=sqlite.url, schema_dir=later)

    sqlite.execute("DROP TABLE a")
    assert found(tschema.diff(later.parent / "schema.sql", sqlite.url)) == ([("a",)], [])


def test_a_table_from_a_procedural_block_does_not_make_a_history_partial(postgresql, tmp_path):
    first = ["CREATE TABLE a (id int)", "DO $$ BEGIN CREATE TABLE b (id int); END $$"]
    files = write_versions(
        tmp_path, {"1.0": first, "1.1": ["ALTER TABLE b ADD x int"], "1.2": ["ALTER TABLE a ADD x int"]}
    )
    (tmp_path / "schema.sql").write_text("CREATE TABLE a (id int, x int); CREATE TABLE b (id int, x int)")
    tschema.migrate(postgresql.url, schema_dir=files, version="1.1")

    assert not tschema.diff(url=postgresql.url, schema_dir=files).differences


@pytest.mark.parametrize(("name", "value"), [("other", "{"), ("progress", '{"a": 1}'), ("progress", "[1]")])
def test_a_damaged_record_is_named(name, value, root, sqlite):
    tschema.migrate(sqlite.url, schema_dir=root)
    sqlite.execute(f"INSERT INTO tschema_state VALUES ('{name}', 1, '{value}')")
    with pytest.raises(tschema.TschemaError, match="tschema_state holds a row"):
        tschema.diff(url=sqlite.url, schema_dir=root)
