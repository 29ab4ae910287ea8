"""`status` tells a run that is working from one that stopped."""

import os

import pytest

import tschema
from tests.migration.support import ADD_AGE, PEOPLE, write_versions
from tschema.backends.base.client.session import Limits
from tschema.backends.url import parse_url
from tschema.sources.database import OpenDatabase


def test_it_is_running_while_the_lock_is_held(database, tmp_path, cli):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [ADD_AGE, "DROP TABLE absent"]})
    with pytest.raises(tschema.TschemaError, match="absent"):
        tschema.migrate(database.url, schema_dir=files, merge=False)
    assert tschema.status(database.url, schema_dir=files).state in ("behind", "interrupted")

    with OpenDatabase(parse_url(database.url), writable=True) as site, site.locked(Limits()):
        found = tschema.status(database.url, schema_dir=files)
        shown = cli("status", "--url", database.url, "-d", files)
        reached = tschema.status(database.url, schema_dir=files, version="1.0")

    assert (found.state, shown.code, "Lock holder" in shown.out) == ("running", 2, True), shown
    assert str(os.getpid()) in found.holder or database.backend in ("postgresql", "mysql")
    assert reached.state == ("current" if database.backend in ("postgresql", "sqlite") else "running")


def test_it_is_running_while_a_write_keeps_readers_out_of_a_file(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE]})

    with OpenDatabase(parse_url(sqlite.url), writable=True) as site, site.locked(Limits()):
        site.records.connection.query("BEGIN EXCLUSIVE")
        found = tschema.status(sqlite.url, schema_dir=files)

    assert (found.state, str(os.getpid()) in found.holder) == ("running", True)
