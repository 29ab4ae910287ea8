"""Every bundled shape against facts measured from Temporal's own files, judged by a reader that is not tschema's.

TSCHEMA_TEST_FACTS names a folder that holds facts/ and tools/catalog.py.
"""

import os
import runpy
from pathlib import Path

import pytest

from tests.temporal.stores import (
    POSTGRESQL_VISIBILITY,
    SCHEMA,
    SQLITE,
    SQLITE_VISIBILITY,
    STORES,
    VERSIONED_STORES,
    apply_files,
    read_json,
)

FOLDER = Path(os.environ["TSCHEMA_TEST_FACTS"])
check = runpy.run_path(str(FOLDER / "tools/catalog.py"))["check"]


def facts_file(store):
    return FOLDER / f"facts/{store}.json"


def our_name(store, variant):
    """The facts name PostgreSQL's variants after the last release that had them, and we after the first."""
    version, release = variant.split("@v")
    return f"{version}@{'1.30.0' if store == POSTGRESQL_VISIBILITY else release}"


MEASURED_VARIANTS = [(store, name) for store in STORES for name in read_json(facts_file(store)).get("variants", {})]


@pytest.mark.parametrize("store", STORES, ids=str)
def test_manifests_have_the_measured_versions(store):
    measured = {
        entry["version"]: entry["min_compatible"] or "0.1" for entry in read_json(facts_file(store))["versions"]
    }

    assert {version: store.manifest(version)["MinCompatibleVersion"] for version in store.versions} == measured


@pytest.mark.parametrize("store", VERSIONED_STORES, ids=str)
def test_every_version_matches(store, new_database):
    database = new_database(store.backend)
    alongside = [(facts_file(SQLITE_VISIBILITY), "0.1")] if store == SQLITE else []

    for version in store.versions:
        store.migrate(database, version)
        assert check(database.url, [(facts_file(store), version), *alongside]) == [], version


@pytest.mark.parametrize("store", VERSIONED_STORES, ids=str)
def test_the_full_file_matches(store, new_database):
    database = new_database(store.backend)
    stores = [SQLITE, SQLITE_VISIBILITY] if store == SQLITE else [store]

    apply_files(database, *(each.full_file for each in stores))

    assert check(database.url, [(facts_file(each), "full") for each in stores]) == []


@pytest.mark.parametrize(("store", "variant"), MEASURED_VARIANTS, ids=str)
def test_every_variant_matches(store, variant, new_database):
    database = new_database(store.backend)

    apply_files(database, *store.replay(our_name(store, variant)))

    assert check(database.url, [(facts_file(store), variant)]) == []


@pytest.mark.parametrize("variant", ["0.6@1.25.0", "0.8@1.27.1", "0.9@1.28.0", "0.10@1.29.0"])
def test_older_sqlite_full_schemas_grow_into_the_current_one(variant, sqlite):
    """The facts do not list these shapes, but they do say where each must lead."""
    later = SQLITE.versions[SQLITE.versions.index(SQLITE.variants[variant]["version"]) + 1 :]
    apply_files(sqlite, *SQLITE.replay(variant), *(path for version in later for path in SQLITE.files(version)))

    if variant == "0.6@1.25.0":  # It predates current_executions.data, which version 0.7 adds as optional.
        assert check(sqlite.url, [(facts_file(SQLITE), SQLITE.latest)], ignore_column_order=True) == []
    else:
        assert check(sqlite.url, [(facts_file(SQLITE), "full")]) == []


def test_releases_need_the_measured_versions():
    plugins = {
        "cassandra": ["cassandra"],
        "mysql": ["mysql8", "mysql57"],
        "postgresql": ["postgres12", "postgres96"],
        "sqlite": ["sqlite"],
    }
    expected = []
    for release in read_json(FOLDER / "facts/releases.json")["releases"]:
        versions = {}
        for store in STORES:
            if needs := next(filter(None, (release[plugin] for plugin in plugins[store.backend])), None):
                versions[store.path] = needs[store.name]
        if release["elasticsearch"]:
            versions["elasticsearch/visibility"] = str(release["elasticsearch"])
        expected.append({"release": release["release"], "versions": versions})

    assert read_json(SCHEMA / "releases.json")["releases"] == expected
