"""What must hold between the bundled files themselves."""

import re

import pytest

from tests.temporal.stores import SCHEMA, SQLITE_VISIBILITY, STORES, numeric, read_json

RELEASES = {entry["release"]: entry["versions"] for entry in read_json(SCHEMA / "releases.json")["releases"]}

each_store = pytest.mark.parametrize("store", STORES, ids=str)


@each_store
def test_manifests_list_exactly_the_files_beside_them(store):
    for version in store.versions:
        manifest = store.manifest(version)
        beside = set((store.directory / f"versioned/v{version}").glob("*.?ql"))

        assert manifest["CurrVersion"] == version
        assert set(store.files(version)) == beside
        assert manifest.get("AllowNoCqlFiles", False) == (not beside)


@each_store
def test_descriptions_fit_the_history_table(store):
    for version in store.versions:
        assert 0 < len(store.manifest(version)["Description"]) <= 255


@each_store
def test_every_table_has_a_description(store):
    for path in [store.full_file, *store.replay(store.latest)]:
        undescribed = re.findall(r"^(?!-- ).*\n(CREATE (?:VIRTUAL )?TABLE \w+)", "\n" + path.read_text("utf-8"), re.M)
        assert undescribed == [], path


def test_sqlite_visibility_has_one_version_and_it_is_the_full_file():
    (path,) = SQLITE_VISIBILITY.replay(SQLITE_VISIBILITY.latest)

    assert path.read_bytes() == SQLITE_VISIBILITY.full_file.read_bytes()


def test_releases_are_in_order():
    assert list(RELEASES) == sorted(RELEASES, key=numeric)


@each_store
def test_releases_need_bundled_versions_that_never_go_back(store):
    needed = [versions[store.path] for versions in RELEASES.values() if store.path in versions]

    assert set(needed) <= set(store.versions)
    assert needed == sorted(needed, key=numeric)
    assert needed[-1] == store.latest


@pytest.mark.parametrize("store", [store for store in STORES if store.variants], ids=str)
def test_variants_name_known_releases_and_versions(store):
    for name, variant in store.variants.items():
        assert name == f"{variant['version']}@{variant['first_release']}"
        assert variant["version"] in store.versions
        assert set(re.findall(r"\d+\.\d+\.\d+", variant["releases"])) <= set(RELEASES)
        assert variant["releases"].startswith(variant["first_release"])
        assert all(path.is_file() for path in store.replay(name))
