"""What every backend that runs statements does alike, through the command line."""

import hashlib
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.migration.support import ADD_AGE, FIRST_PERSON, PEOPLE, PETS, bookkeeping, history, recorded, write_versions
from tests.servers import STATEMENT_BACKENDS
from tests.temporal.rows import columns

VERSIONS = {"1.0": [PEOPLE, FIRST_PERSON], "1.9": [ADD_AGE], "1.10": [PETS]}


@pytest.fixture
def files(tmp_path):
    return write_versions(tmp_path, VERSIONS)


@pytest.mark.parametrize("backend", STATEMENT_BACKENDS)
def test_the_life_of_a_database(backend, new_database, cli, files):
    database = new_database(backend, create=False)
    target = ("--url", database.url, "-d", files)

    absent = cli("status", *target, "--format", "json")
    assert (absent.code, absent.json["state"], absent.json["pending"]) == (2, "not-set-up", ["1.0", "1.9", "1.10"])

    plan = cli("migrate", *target, "--dry-run", "--format", "json").json
    assert (plan["from"], plan["to"]) == (None, "1.10")
    statements = [(s["sql"], s["line"]) for version in plan["versions"] for s in version["statements"]]
    assert statements == [(PEOPLE, 1), (FIRST_PERSON, 2), (ADD_AGE, 1), (PETS, 1)]
    assert not database.exists()

    first = cli("migrate", *target, "-v", "1.0")
    assert first.code == 0, first
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ ", line) for line in first.err.splitlines())
    assert "\x1b" not in first.out + first.err

    behind = cli("status", *target, "--format", "json")
    assert (behind.code, behind.json["state"], behind.json["version"]) == (2, "behind", "1.0")

    before = bookkeeping(database)
    dry = cli("migrate", *target, "--dry-run")
    assert f"{ADD_AGE};" in dry.out
    assert bookkeeping(database) == before

    assert cli("migrate", *target, "--format", "json").json["to"] == "1.10"
    assert database.query("SELECT id, name, age FROM people") == [(1, "one", None)]
    md5 = {v: hashlib.md5((files / f"v{v}/manifest.json").read_bytes()).hexdigest() for v in VERSIONS}
    assert history(database) == [
        ("0", "0.0", "initial version", ""),
        ("0.0", "1.0", "step 1.0", md5["1.0"]),
        ("1.0", "1.9", "step 1.9", md5["1.9"]),
        ("1.9", "1.10", "step 1.10", md5["1.10"]),
    ]

    before = bookkeeping(database)
    for again in (("migrate", *target), ("migrate", *target, "-v", "1.9"), ("update-schema", *target)):
        assert cli(*again).code == 0
    assert cli("setup-schema", "--url", database.url, "-v", "0.0").code == 0
    assert bookkeeping(database) == before

    ahead = cli("status", *target, "-v", "1.9", "--history", "--format", "json")
    assert (ahead.code, ahead.json["state"], len(ahead.json["history"])) == (0, "ahead", 4)


def test_the_version_tables_are_temporals(database, cli):
    result = cli("setup-schema", "--url", database.url, "-v", "0.0", env={"TZ": "Asia/Tokyo"})

    assert result.code == 0, result
    assert database.tables() - {"tschema_lock"} == {"schema_version", "schema_update_history"}
    if database.backend == "cassandra":
        ((name, time, version, least),) = database.query(
            "SELECT keyspace_name, creation_time, curr_version, min_compatible_version FROM schema_version"
        )
        ((year, month, updated, *rest),) = database.query("SELECT * FROM schema_update_history")
    else:
        ((partition, name, time, version, least),) = database.query("SELECT * FROM schema_version")
        ((same_partition, year, month, updated, *rest),) = database.query("SELECT * FROM schema_update_history")
        assert partition == same_partition == 0
    assert name == (str(database.path) if database.backend == "sqlite" else database.name)
    assert (version, least, rest) == ("0.0", "0.0", ["initial version", "", "0.0", "0"])
    stored = datetime.fromisoformat(str(time)).replace(tzinfo=UTC)
    assert abs(datetime.now(UTC) - stored) < timedelta(hours=1)
    assert (year, month, updated) == (stored.year, stored.month, time)


def test_a_failed_statement_is_located_and_the_fixed_file_carries_on(database, cli, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [PETS, "ALTER TABLE nowhere ADD age int"]})

    failed = cli("migrate", "--url", database.url, "-d", files)

    assert failed.code == 1
    assert f"version 1.1 failed at {files}/v1.1/up.sql:2" in failed.err
    assert "nowhere" in failed.err.partition("up.sql:2")[2].splitlines()[0]
    assert "recorded version is still 1.0" in failed.err
    assert recorded(database) == "1.0"
    rolls_back = database.backend in ("postgresql", "sqlite")
    assert ("pets" in database.tables(), "rolled back" in failed.err) == (not rolls_back, rolls_back)
    assert ("sql_mode" in failed.err) == (database.backend == "mysql")
    status = cli("status", "--url", database.url, "-d", files, "--format", "json").json
    assert status["state"] == ("behind" if rolls_back else "interrupted")
    assert rolls_back or "statement 2 of 2" in status["detail"]

    write_versions(tmp_path, {"1.1": [PETS, ADD_AGE]})
    assert cli("migrate", "--url", database.url, "-d", files).code == 0
    assert recorded(database) == "1.1"


def test_setup_runs_a_file_once_and_overwrite_starts_again(database, cli, tmp_path):
    good, bad = tmp_path / "good.sql", tmp_path / "bad.sql"
    good.write_text(f"{PEOPLE};\n{FIRST_PERSON};\n")
    bad.write_text(f"{PETS};\nINSERT INTO pets (id, name) VALUES (1, 'never closed);\n")
    setup = ("setup-schema", "--url", database.url)

    assert cli(*setup, "-f", good, "-v", "1.0").code == 0
    assert cli(*setup, "-f", good, "-v", "1.0").code == 1

    refused = cli(*setup, "-f", bad, "-v", "1.0", "--overwrite")
    assert (refused.code, f"{bad}:2" in refused.err) == (1, True)
    assert database.query("SELECT id FROM people") == [(1,)]

    good.write_text(PETS)
    assert cli(*setup, "-f", good, "--disable-versioning", "--overwrite").code == 0
    assert (set(columns(database)), recorded(database)) == ({"pets"}, None)


@pytest.mark.parametrize("backend", STATEMENT_BACKENDS)
def test_create_and_drop(backend, new_database, cli):
    database = new_database(backend, create=False)
    noun = "keyspace" if backend == "cassandra" else "database"
    create, drop = ((f"{verb}-{noun}", "--url", database.url) for verb in ("create", "drop"))

    assert [cli(*create, "--format", "json").json["created"] for _ in range(2)] == [True, False]
    assert cli("validate-health", "--url", database.url).code == 0
    declined = cli(*drop, input="yes\n")
    assert (declined.code, "(y/N)" in declined.out, database.exists()) == (0, True, True)
    assert cli(*drop, input="y\n").code == 0
    assert not database.exists()
    assert cli(*drop, "--force").code == 0
