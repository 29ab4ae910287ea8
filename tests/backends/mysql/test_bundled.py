"""For Temporal's schemas, parsing equals applying and inspecting."""

from pathlib import Path

import pytest

from tests.backends.mysql.roundtrip import findings, inspect, mismatches, parse, run
from tschema.files import BUNDLE
from tschema.layouts.versioned import SchemaDirectory

STORES = [BUNDLE / "mysql/v8/temporal", BUNDLE / "mysql/v8/visibility"]


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.name)
def test_full_file(mysql, store):
    assert mismatches(mysql, (store / "schema.sql").read_text()) == []


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.name)
def test_every_version_from_the_files_and_from_the_live_version_before(mysql, store):
    directory = SchemaDirectory(store / "versioned")
    parsed, live = None, inspect(mysql.url)
    for version in directory.versions:
        sql = "\n".join(Path(file).read_text() for file in directory.files(directory.manifest(version)))
        run(mysql, sql)
        parsed, resumed, live = parse(sql, parsed), parse(sql, live), inspect(mysql.url)
        assert findings(parsed, live) == [], version
        assert findings(resumed, live) == [], version
