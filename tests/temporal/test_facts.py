"""Every bundled shape against facts measured from Temporal's own files, judged by a reader that is not tschema's."""

import pytest

from tests.samples import sampled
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

pytestmark = pytest.mark.facts


def our_name(store, variant):
    """The facts name PostgreSQL's variants after the last release that had them, and we after the first."""
    version, release = variant.split("@v")
    return f"{version}@{'1.30.0' if store == POSTGRESQL_VISIBILITY else release}"


@pytest.mark.parametrize("store", STORES, ids=str)
def test_manifests_have_the_measured_versions(store, record):
    measured = {entry["version"]: entry["min_compatible"] or "0.1" for entry in record.facts(store)["versions"]}

    assert {version: store.manifest(version)["MinCompatibleVersion"] for version in store.versions} == measured


@pytest.mark.parametrize("store", sampled(VERSIONED_STORES, 3), ids=str)
def test_every_version_matches(store, new_database, record):
    database = new_database(store.backend)
    alongside = {SQLITE_VISIBILITY: "0.1"} if store == SQLITE else {}

    for version in store.versions:
        store.migrate(database, version)
        assert record.differences(database.url, {store: version, **alongside}) == [], version


@pytest.mark.parametrize("store", VERSIONED_STORES, ids=str)
def test_the_full_file_matches(store, new_database, record):
    database = new_database(store.backend)
    stores = [SQLITE, SQLITE_VISIBILITY] if store == SQLITE else [store]

    apply_files(database, *(each.full_file for each in stores))

    assert record.differences(database.url, dict.fromkeys(stores, "full")) == []


def test_every_variant_matches(new_database, record):
    measured = [(store, name) for store in STORES for name in record.facts(store).get("variants", {})]
    assert measured

    for store, variant in measured:
        with new_database(store.backend) as database:
            apply_files(database, *store.replay(our_name(store, variant)))
            assert record.differences(database.url, {store: variant}) == [], (store, variant)


@pytest.mark.parametrize("variant", ["0.6@1.25.0", "0.8@1.27.1", "0.9@1.28.0", "0.10@1.29.0"])
def test_older_sqlite_full_schemas_grow_into_the_current_one(variant, sqlite, record):
    """The facts do not list these shapes, but they do say where each must lead."""
    later = SQLITE.versions[SQLITE.versions.index(SQLITE.variants[variant]["version"]) + 1 :]
    apply_files(sqlite, *SQLITE.replay(variant), *(path for version in later for path in SQLITE.files(version)))

    if variant == "0.6@1.25.0":  # It predates current_executions.data, which version 0.7 adds as optional.
        assert record.differences(sqlite.url, {SQLITE: SQLITE.latest}, ignore_column_order=True) == []
    else:
        assert record.differences(sqlite.url, {SQLITE: "full"}) == []


def test_releases_need_the_measured_versions(record):
    plugins = {
        "cassandra": ["cassandra"],
        "mysql": ["mysql8", "mysql57"],
        "postgresql": ["postgres12", "postgres96"],
        "sqlite": ["sqlite"],
    }
    expected = []
    for release in record.facts("releases")["releases"]:
        versions = {}
        for store in STORES:
            if needs := next(filter(None, (release[plugin] for plugin in plugins[store.backend])), None):
                versions[store.path] = needs[store.name]
        if release["elasticsearch"]:
            versions["elasticsearch/visibility"] = str(release["elasticsearch"])
        expected.append({"release": release["release"], "versions": versions})

    assert read_json(SCHEMA / "releases.json")["releases"] == expected
