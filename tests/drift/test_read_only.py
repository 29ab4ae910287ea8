"""A CI job's role has SELECT and nothing else."""

import sqlite3
import subprocess
import sys

import pytest

import tschema
from tests.temporal.stores import MYSQL, POSTGRESQL

ROLES = {
    "postgresql": (
        "CREATE ROLE {0} LOGIN PASSWORD 'secret'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {0}",
        "REVOKE SELECT ON schema_version FROM {0}",
        "DROP OWNED BY {0}; DROP ROLE {0}",
    ),
    "mysql": (
        "CREATE USER {0} IDENTIFIED BY 'secret'; GRANT SELECT ON {0}.* TO {0}",
        "REVOKE SELECT ON {0}.* FROM {0}; GRANT SELECT ON {0}.schema_version TO {0}",
        "DROP USER {0}",
    ),
}


@pytest.mark.parametrize("store", [POSTGRESQL, MYSQL], ids=str)
def test_a_reader_sees_drift_and_never_passes_what_it_cannot_read(store, new_database, cli):
    database = new_database(store.backend)
    store.migrate(database, "1.1")
    grant, revoke, drop = (script.format(database.name).split(";") for script in ROLES[store.backend])
    url = f"{database.server.scheme}://{database.name}:secret@{database.server.address}/{database.name}"
    database.execute(*grant)
    try:
        result = cli("diff", "--url", url, "--strict")
        assert result.code == 0, result
        assert "secret" not in result.out + result.err

        database.execute("ALTER TABLE shards ADD stray int")
        assert [d["name"] for d in cli("diff", "--url", url, "--format", "json").json["differences"]] == ["stray"]

        database.execute(*revoke)
        result = cli("diff", "--url", url, "--store", "temporal")
        assert result.code == 1, result
        assert "missing" not in result.out.partition("Unchecked")[0]
    finally:
        database.execute(*drop)


def test_naming_a_database_by_its_path_keeps_the_callers_lock_on_it(tmp_path):
    path = tmp_path / "app.db"
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript("CREATE TABLE t (a); BEGIN IMMEDIATE")
    tschema.diff(path, url=str(path))
    write = f"import sqlite3; sqlite3.connect({str(path)!r}, timeout=0).execute('BEGIN IMMEDIATE')"
    other = subprocess.run([sys.executable, "-c", write], capture_output=True, text=True, check=False)
    connection.close()
    assert "database is locked" in other.stderr
