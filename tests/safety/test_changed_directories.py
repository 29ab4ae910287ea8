"""A directory that no longer matches what was applied does not pass as current."""

import shutil

import pytest

import tschema
from tests.migration.support import FIRST_PERSON, PEOPLE, PETS, bookkeeping, write_versions
from tests.temporal.stores import POSTGRESQL_VISIBILITY, SQLITE, apply_files

TOYS = "CREATE TABLE toys (id int PRIMARY KEY)"


def test_a_version_that_was_stepped_over_is_named_and_not_run_late(database, tmp_path, cli):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.2": [PETS]})
    tschema.migrate(database.url, schema_dir=files)
    write_versions(tmp_path, {"1.1": [FIRST_PERSON], "1.3": [TOYS]})
    before = bookkeeping(database)

    for run in (tschema.migrate, tschema.update_schema):
        with pytest.raises(tschema.TschemaError, match=r"version 1\.1 never ran .* Renumber it above 1\.2"):
            run(database.url, schema_dir=files)
    status = cli("status", "--url", database.url, "-d", files, "--format", "json")

    assert (status.code, status.json["state"], status.json["stepped_over"]) == (2, "incomplete", ["1.1"])
    assert [entry.name for entry in tschema.diff(url=database.url, schema_dir=files).unchecked] == ["1.1"]
    assert bookkeeping(database) == before

    shutil.rmtree(files / "v1.1")
    write_versions(tmp_path, {"1.4": [FIRST_PERSON]})
    assert tschema.migrate(database.url, schema_dir=files).versions == ["1.3", "1.4"]


def test_one_that_was_then_run_by_hand_is_adopted(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE]})
    tschema.migrate(sqlite.url, schema_dir=files)
    write_versions(tmp_path, {"0.9": [PETS]})
    assert tschema.status(sqlite.url, schema_dir=files).stepped_over == ("0.9",)
    with pytest.raises(tschema.TschemaError, match="matches no version"):
        tschema.adopt(sqlite.url, schema_dir=files)

    sqlite.execute(PETS)
    tschema.adopt(sqlite.url, schema_dir=files)

    assert tschema.status(sqlite.url, schema_dir=files).state == "current"


def test_versions_below_a_whole_install_do_not_count(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [PETS], "1.2": [FIRST_PERSON], "1.3": [TOYS]})
    (tmp_path / "schema.sql").write_text(f"{PEOPLE}; {PETS};")
    tschema.setup_schema(sqlite.url, version="1.2", schema_file=tmp_path / "schema.sql")

    assert tschema.migrate(sqlite.url, schema_dir=files).versions == ["1.3"]
    assert tschema.status(sqlite.url, schema_dir=files).state == "current"


def test_nor_does_the_first_version_that_temporal_ships_no_files_for(sqlite, tmp_path):
    files = shutil.copytree(SQLITE.directory / "versioned", tmp_path / "files", ignore=shutil.ignore_patterns("v0.1"))
    tschema.setup_schema(sqlite.url, version="0.0")
    apply_files(sqlite, *SQLITE.files("0.1"))
    tschema.update_schema(sqlite.url, schema_dir=files, version="0.5")

    assert tschema.migrate(sqlite.url).to_version == SQLITE.latest


def test_an_edit_fails_a_strict_diff_until_it_is_accepted(sqlite, tmp_path, cli):
    files = write_versions(tmp_path, {"1.0": [PEOPLE, FIRST_PERSON], "1.1": [PETS]})
    tschema.migrate(sqlite.url, schema_dir=files)
    write_versions(tmp_path, {"1.0": [PEOPLE, FIRST_PERSON.replace("1", "2")], "1.1": f"\ufeff{PETS};\r\n\r\n"})
    place = ("--url", sqlite.url, "-d", files)

    strict, status = cli("diff", "--strict", *place), cli("status", *place, "--format", "json")

    assert (strict.code, "version 1.0" in strict.out) == (2, True), strict
    assert (status.code, status.json["edited"]) == (0, ["1.0"])
    assert cli("diff", "--strict", files, sqlite.url).code == 2
    assert cli("diff", *place).code == cli("diff", "--strict", *place, "--ignore", "version:1.0").code == 0
    (tmp_path / "tschema.yaml").write_text("ignore: [version:1.0]")
    assert cli("diff", "--strict", *place).code == 0


def test_files_given_to_a_version_that_had_none_are_an_edit(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": []})
    manifest = '{"CurrVersion": "1.1", "MinCompatibleVersion": "1.0", "AllowNoCqlFiles": true}'
    (files / "v1.1/manifest.json").write_text(manifest)
    tschema.migrate(sqlite.url, schema_dir=files)
    assert tschema.status(sqlite.url, schema_dir=files).edited == ()

    write_versions(tmp_path, {"1.1": [FIRST_PERSON]})

    assert tschema.status(sqlite.url, schema_dir=files).edited == ("1.1",)


def test_temporals_own_edits_are_exempt_and_no_others(postgresql, tmp_path):
    """Temporal emptied 1.10 after it was released."""
    store = POSTGRESQL_VISIBILITY
    files = shutil.copytree(store.directory / "versioned", tmp_path / "old/versioned")
    write_versions(files.parent, {"1.10": ["ANALYZE executions_visibility"]})
    tschema.migrate(postgresql.url, schema_dir=files, merge=False)
    files = shutil.copytree(store.directory / "versioned", tmp_path / "new/versioned")
    assert tschema.status(postgresql.url, schema_dir=files).edited == ()

    write_versions(files.parent, {"1.10": ["SELECT 1"], "1.1": ["SELECT 1"]})

    assert tschema.status(postgresql.url, schema_dir=files).edited == ("1.1", "1.10")
