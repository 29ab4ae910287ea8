"""No healthy Temporal database raises an alarm, whichever way it was built. An unhealthy one does."""

import json
import random
import shutil
import uuid

import pytest

import tschema
from tests.samples import sampled
from tests.temporal.stores import (
    MYSQL,
    POSTGRESQL,
    POSTGRESQL_VISIBILITY,
    SCHEMA,
    SQLITE,
    SQLITE_VISIBILITY,
    VERSIONED_STORES,
    apply_files,
)


def findings(*sources, **options):
    result = tschema.diff(*sources, **options)
    return [*(f"{d.change} {d.path}" for d in result.differences), *result.unchecked, *result.errors]


def noted(result):
    return {note.difference.path for note in result.notes if note.difference}


def record(database, version):
    tschema.setup_schema(database.url, version=version)


@pytest.mark.parametrize("store", sampled(VERSIONED_STORES, 2), ids=str)
def test_every_version_is_what_its_record_says(store, new_database, cli, thorough, sample_seed):
    database = new_database(store.backend)
    sample = {*random.Random(f"{sample_seed} {store}").sample(store.versions, 3), store.latest}
    for version in (version for version in store.versions if thorough or version in sample):
        store.migrate(database, version)
        result = tschema.diff(url=database.url, column_order=True)
        assert (result.differences, result.unchecked, noted(result)) == ((), (), set()), version
        assert result.expected.startswith(f"{store.path}@{version} ")
    for source in (store.path, store.backend, store.full_file):
        assert findings(source, database.url) == [], source
    assert findings(url=database.url, schema_dir=store.directory) == []
    result = cli("diff", "--url", database.url, "--strict")
    assert result.code == 0, result


@pytest.mark.parametrize("store", VERSIONED_STORES, ids=str)
def test_a_database_built_from_the_full_file_differs_only_in_notes(store, new_database):
    database = new_database(store.backend)
    tschema.setup_schema(database.url, schema_file=store.full_file, version=store.latest)
    assert findings(url=database.url) == []
    assert not noted(tschema.diff(store.path, database.url, column_order=True))
    known = {"postgresql-temporal": 4, "mysql-temporal": 24, "cassandra-temporal": 1, "sqlite-temporal": 1}
    assert len(noted(tschema.diff(url=database.url))) == known.get(str(store), 0)


VARIANTS = [(store, name) for store in (POSTGRESQL_VISIBILITY, SQLITE, SQLITE_VISIBILITY) for name in store.variants]


@pytest.mark.parametrize(("store", "name"), sampled(VARIANTS, 8), ids=str)
def test_a_known_variant_is_a_note_and_hides_no_drift(store, name, new_database):
    database, variant = new_database(store.backend), store.variants[name]
    apply_files(database, *store.replay(name))
    record(database, variant["version"])
    result = tschema.diff(url=database.url, column_order=True)
    assert (result.differences, result.unchecked) == ((), ())
    assert noted(result)

    table = "shards" if store is SQLITE else "executions_visibility"
    database.execute(f"ALTER TABLE {table} ADD COLUMN stray INT")
    assert findings(url=database.url) == [f"extra {table}.stray"]


def test_a_file_states_one_shape(sqlite):
    apply_files(sqlite, *SQLITE_VISIBILITY.replay("0.1@1.30.0"))
    assert len(findings(SQLITE_VISIBILITY.full_file, sqlite.url)) == 2


def test_a_third_value_where_the_two_shapes_differ_is_drift(postgresql):
    tschema.setup_schema(postgresql.url, schema_file=POSTGRESQL.full_file, version=POSTGRESQL.latest)
    postgresql.execute("ALTER TABLE queue_metadata ALTER version SET DEFAULT 7", "DROP TABLE shards")
    expected = ["changed queue_metadata.version", "missing shards"]
    assert sorted(findings(url=postgresql.url)) == sorted(findings("postgresql", postgresql.url)) == expected


def test_being_behind_is_drift_only_from_a_named_schema(sqlite):
    SQLITE.migrate(sqlite, "0.10")
    assert findings(url=sqlite.url) == []
    result = tschema.diff("sqlite", sqlite.url)
    assert [difference.path for difference in result.differences] == ["current_chasm_executions"]
    assert "at version 0.10, not 0.11" in result.notes[0].message


def test_a_file_holds_both_stores(sqlite):
    SQLITE.migrate(sqlite, SQLITE.latest)
    sqlite.execute("DROP TABLE executions_visibility")
    assert findings(url=sqlite.url) == findings(url=sqlite.url, store="visibility") == ["missing executions_visibility"]
    assert findings(url=sqlite.url, store="temporal") == findings(SQLITE.path, sqlite.url) == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM schema_version", "tschema adopt"),
        ("UPDATE schema_version SET curr_version = '9.0'", "goes only to 0.11"),
        ("UPDATE schema_version SET curr_version = '0.0'", "does not have"),
        (
            "INSERT INTO tschema_state VALUES ('progress', 1, "
            """'{"version": "0.6", "base": "0.5", "done": 1, "total": 2, "checksum": ""}')""",
            "part-way through the upgrade to 0.6",
        ),
    ],
)
def test_with_no_usable_record_there_is_nothing_to_expect(damage, message, cli, sqlite):
    SQLITE.migrate(sqlite, "0.5")
    sqlite.execute(damage)
    result = cli("diff", "--url", sqlite.url)
    assert (result.code, result.out) == (1, ""), result
    assert message in result.err


def test_versions_that_start_part_way_give_way_to_the_full_file(sqlite, tmp_path):
    """Temporal's own SQLite directory has no first version."""
    directory = shutil.copytree(SQLITE.directory, tmp_path / "temporal")
    shutil.rmtree(directory / "versioned/v0.1")
    SQLITE.migrate(sqlite, SQLITE.latest)
    assert findings(url=sqlite.url, schema_dir=directory) == []


@pytest.fixture
def index(new_database):
    """Named so that no template that another test has put applies to it."""
    return new_database("elasticsearch", name=f"diff_{uuid.uuid4().hex}")


def create_index(index, version, change=lambda fields: None):
    template = json.loads(
        (SCHEMA / f"elasticsearch/visibility/versioned/v{version}/index_template_v7.json").read_text()
    )
    change(template["mappings"]["properties"])
    index.request("PUT", f"/{index.name}", {key: template[key] for key in ("settings", "mappings")})


@pytest.mark.parametrize("version", sampled(range(15), 5))
def test_an_index_is_at_the_version_that_its_fields_show(version, index):
    create_index(index, version, lambda fields: fields.update(CustomerId={"type": "keyword"}))
    result = tschema.diff(url=index.url)
    assert (result.differences, result.unchecked, noted(result)) == ((), (), {f"{index.name}.CustomerId"})
    assert result.expected.startswith(f"elasticsearch/visibility@{version} ")
    if version == 10:
        assert findings("elasticsearch/visibility@9", index.url) == []
    if version == 14:
        assert findings("elasticsearch", index.url) == []
        assert findings(SCHEMA / "elasticsearch/visibility/index_template_v7.json", index.url) == []


def test_temporal_s_own_fields_are_never_custom(cli, index):
    def damage(fields):
        del fields["BuildIds"]
        fields["RootRunId"] = {"type": "text"}

    create_index(index, 12, damage)
    result = cli("diff", "--url", index.url, "--format", "json")
    assert result.code == 2, result
    assert {(d["change"], d["name"]) for d in result.json["differences"]} == {
        ("missing", "BuildIds"),
        ("changed", "RootRunId"),
    }
    script = tschema.diff(url=index.url).repair_script()
    assert f"\nPUT /{index.name}/_mapping\n" in script
    assert "reindex" in script


@pytest.mark.parametrize(("sorting", "is_drift"), [({}, False), ({"sort.field": "RunId"}, True)])
def test_an_old_index_has_no_sort_order(sorting, is_drift, index):
    template = json.loads((SCHEMA / "elasticsearch/visibility/index_template_v7.json").read_text())
    index.request("PUT", f"/{index.name}", {"settings": sorting, "mappings": template["mappings"]})
    result = tschema.diff(url=index.url)
    assert bool(result.differences) == is_drift
    assert any("no sort order" in note.message for note in result.notes) != is_drift


def test_an_index_that_is_not_temporal_s_has_no_version(index):
    index.request("PUT", f"/{index.name}", {"mappings": {"properties": {"RunId": {"type": "keyword"}}}})
    with pytest.raises(tschema.TschemaError, match="match no version"):
        tschema.diff(url=index.url)


@pytest.mark.parametrize(("default", "count"), [("1970-01-01 00:00:01", 0), ("1970-01-03 00:00:01", 1)])
def test_what_an_old_release_left_is_a_note(default, count, tmp_path):
    file = tmp_path / "dump.sql"
    file.write_text(
        f"{MYSQL.full_file.read_text()}ALTER TABLE cluster_membership ALTER session_start SET DEFAULT '{default}'"
    )
    assert len(findings(f"{MYSQL.path}@latest", file)) == count


@pytest.mark.parametrize("store", [POSTGRESQL, MYSQL, SQLITE], ids=str)
def test_two_backends_are_held_to_the_canonical_schema_of_the_same_release(store, thorough):
    for version in store.versions if thorough else store.versions[::6]:
        assert findings("cassandra/temporal", f"{store.path}@{version}") == [], version


def test_parity_of_a_database(cli, sqlite):
    SQLITE.migrate(sqlite, "0.5")
    assert findings("cassandra", sqlite.url) == findings(sqlite.url, "cassandra") == findings("mysql", sqlite.url) == []
    sqlite.execute("ALTER TABLE executions DROP next_event_id")
    result = cli("diff", "cassandra/temporal", "--url", sqlite.url)
    assert result.code == 2, result
    assert "as of Temporal 1.25" in result.out
    assert "next_event_id" in result.out
    assert "no repair script" in cli("diff", "cassandra/temporal", sqlite.url, "--format", "sql").err


def test_a_store_in_a_schema_of_its_own(postgresql):
    postgresql.execute("CREATE SCHEMA app", "CREATE TABLE public.other (id int)")
    url = f"{postgresql.url}?search_path=app"
    tschema.migrate(url, store="visibility", version="1.2")
    postgresql.execute("ALTER TABLE app.executions_visibility ADD stray int")
    for source in ([], [f"{POSTGRESQL_VISIBILITY.path}@1.2"]):
        for options in ({"url": url}, {"url": url, "schemas": ["app"]}, {"url": postgresql.url, "schemas": ["app"]}):
            assert findings(*source, **options) == ["extra executions_visibility.stray"], (source, options)
