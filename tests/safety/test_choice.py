"""No other schema, and no less of one, is applied than was meant."""

import shutil

import pytest

import tschema
from tests.migration.support import PEOPLE, PETS, bookkeeping, recorded, write_versions
from tests.temporal.stores import SQLITE


def with_warnings(run, *arguments, **options):
    events = []
    result = run(*arguments, on_event=events.append, **options)
    return result, "\n".join(event.message for event in events if event.kind == "warning")


@pytest.mark.parametrize("folder", [".", "schema"])
@pytest.mark.parametrize("backend", ["sqlite", "cassandra"])
def test_a_schema_nearby_is_asked_about(backend, folder, new_database, tmp_path, monkeypatch):
    database = new_database(backend)
    write_versions(tmp_path / folder, {"0.1": [PEOPLE]})
    monkeypatch.chdir(tmp_path)

    with pytest.raises(tschema.TschemaError, match=f"pass -d {folder}.*pass --store temporal"):
        tschema.migrate(database.url)

    assert not database.tables()
    for options in ({"store": "temporal"}, {"release": "latest"}):
        assert tschema.migrate(database.url, dry_run=True, **options).store == "temporal"


def test_temporals_files_nearby_are_no_reason_to_ask_nor_any_once_it_is_installed(sqlite, tmp_path, monkeypatch):
    shutil.copytree(SQLITE.directory, tmp_path / "whole")
    shutil.copytree(SQLITE.directory, tmp_path / "part", ignore=shutil.ignore_patterns("v0.1"))
    monkeypatch.chdir(tmp_path)
    tschema.migrate(sqlite.url, version="0.5")
    write_versions(tmp_path, {"0.1": [PEOPLE]})

    assert tschema.migrate(sqlite.url).to_version == SQLITE.latest


def test_a_keyspace_named_for_visibility_does_not_get_the_other_store(new_database):
    keyspace = new_database("cassandra", create=False, name="temporal_visibility")

    with pytest.raises(tschema.TschemaError, match="visibility store, which Cassandra cannot hold"):
        tschema.migrate(keyspace.url, dry_run=True)


@pytest.mark.parametrize("versions", [["0.1"], ["0.1", "0.12"], ["1.0"], ["0.11"]])
def test_temporals_version_is_not_taken_for_anothers(versions, sqlite, tmp_path):
    tschema.migrate(sqlite.url)
    files = write_versions(tmp_path, dict(zip(versions, [[PEOPLE], [PETS]], strict=False)))
    before = bookkeeping(sqlite)

    for run in (tschema.migrate, tschema.update_schema, tschema.status):
        with pytest.raises(tschema.TschemaError, match=r"0\.11 of Temporal's temporal store, and .* is another schema"):
            run(sqlite.url, schema_dir=files)

    assert bookkeeping(sqlite) == before


def test_directories_that_carry_on_from_temporals_version_are_taken(sqlite, tmp_path):
    tschema.migrate(sqlite.url, version="0.5")
    part = shutil.copytree(SQLITE.directory, tmp_path / "part", ignore=shutil.ignore_patterns("v0.[1-4]"))
    assert tschema.migrate(sqlite.url, schema_dir=part).to_version == "0.11"

    for version, statement in (("0.12", PEOPLE), ("0.13", PETS)):
        files = write_versions(tmp_path, {version: [statement]})
        assert tschema.migrate(sqlite.url, schema_dir=files).versions == [version]


@pytest.mark.parametrize("schema_dir", [None, SQLITE.directory])
def test_a_newer_patch_stands_for_the_last_known(schema_dir, sqlite):
    result, warnings = with_warnings(tschema.migrate, sqlite.url, schema_dir=schema_dir, release="v1.28.99")

    assert result.to_version == "0.9"
    assert warnings.count("1.28.99 is newer than this tschema, so version 0.9 is taken") == 1


@pytest.mark.parametrize("release", ["1.99.0", "1.99", "12.9", "1.31.x"])
def test_any_other_unknown_release_is_refused(release, sqlite):
    with pytest.raises(tschema.TschemaError, match="name no release, and pass that release's schema directory"):
        tschema.migrate(sqlite.url, schema_dir=SQLITE.directory, release=release)


def test_versions_that_a_release_leaves_out_are_named(sqlite, tmp_path):
    files = write_versions(shutil.copytree(SQLITE.directory, tmp_path / "newer"), {"0.12": [PEOPLE]})

    _, warnings = with_warnings(tschema.migrate, sqlite.url, schema_dir=files, release="latest")

    assert recorded(sqlite) == "0.11"
    for text in (warnings, tschema.status(sqlite.url, schema_dir=files, release="latest").detail):
        assert f"0.12 in {files} is left out" in text
    tschema.migrate(sqlite.url, schema_dir=files, version="0.12")
    assert tschema.status(sqlite.url, schema_dir=files).releases == ()


def test_a_release_whose_table_is_gone_is_not_said_to_run(sqlite, cli):
    tschema.migrate(sqlite.url)

    _, warnings = with_warnings(tschema.migrate, sqlite.url, release="1.24")

    assert "Temporal 1.24.3 uses nexus_incoming_services, which version 0.11 no longer has" in warnings
    assert "to 1.23.1, 1.25.0 to 1.31.2\n" in cli("status", "--url", sqlite.url).out


def test_a_store_that_contradicts_the_files_is_refused(sqlite):
    for files in ({"schema_dir": SQLITE.directory}, {"schema_name": SQLITE.path}):
        with pytest.raises(tschema.TschemaError, match="names the visibility store, but the files are the temporal"):
            tschema.update_schema(sqlite.url, store="visibility", **files)


def test_status_names_a_folder_that_is_passed_over(sqlite, tmp_path, cli):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [PETS]})
    (files / "v1.1").rename(files / "1.1")

    assert "1.1 is skipped" in cli("status", "--url", sqlite.url, "-d", files).err
