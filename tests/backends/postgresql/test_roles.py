"""Versions that take another role, as when a login may do little and a group owns the tables."""

import uuid

import pytest

import tschema
from tests.migration.support import write_versions


@pytest.fixture
def roles(servers):
    """A login, and a role that it may take but does not inherit from. They are removed after the test's databases."""
    server, suffix = servers["postgresql"], uuid.uuid4().hex[:12]
    login, owner = f"login_{suffix}", f"owner_{suffix}"
    server.query(f"CREATE ROLE {owner}; CREATE ROLE {login} LOGIN NOINHERIT PASSWORD '{login}-key' IN ROLE {owner}")
    yield login, owner
    server.query(f"DROP ROLE {login}, {owner}")


def url_of(database, login):
    return f"postgresql://{login}:{login}-key@{database.server.address}/{database.name}"


def owners(database):
    return dict(database.query("SELECT tablename, tableowner FROM pg_tables WHERE schemaname = 'public'"))


@pytest.mark.parametrize("taking", ["SET ROLE {}", "SET LOCAL ROLE {}", "SELECT set_config('role', '{}', false)"])
def test_the_statements_run_as_the_role_and_the_records_as_the_login(roles, postgresql, tmp_path, taking):
    login, owner = roles
    postgresql.execute(f"GRANT CREATE ON SCHEMA public TO {login}, {owner}")
    take = taking.format(owner)
    # The second version runs a statement at a time, so its progress is written while it has the role.
    index = "CREATE INDEX ON a (id)" if "LOCAL" in taking else "CREATE INDEX CONCURRENTLY ON a (id)"
    versions = {
        "1.0": [take, "CREATE TABLE a (id int)"],
        "1.1": [take, "ALTER TABLE a ADD b int", index, "CREATE TABLE b (id int)"],
        "1.2": ["CREATE TABLE c (id int)"],
    }
    url, files = url_of(postgresql, login), write_versions(tmp_path, versions)

    tschema.migrate(url, schema_dir=files, version="1.0")
    assert tschema.migrate(url, schema_dir=files).to_version == "1.2"

    assert [owners(postgresql)[name] for name in ("a", "b", "c", "schema_version")] == [owner, owner, login, login]


def test_records_that_belong_to_the_role_are_written_as_the_role(roles, postgresql, tmp_path):
    login, owner = roles
    postgresql.execute(f"GRANT CREATE ON SCHEMA public TO {login}, {owner}")
    files = write_versions(tmp_path, {"1.0": ["SELECT 1"], "1.1": [f"SET ROLE {owner}", "CREATE TABLE a (id int)"]})
    tschema.migrate(f"{url_of(postgresql, login)}?role={owner}", schema_dir=files, version="1.0")
    postgresql.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {login}")

    assert tschema.migrate(url_of(postgresql, login), schema_dir=files).to_version == "1.1"


def test_a_login_that_cannot_keep_the_records_is_refused_before_anything_runs(roles, postgresql, tmp_path):
    login, owner = roles
    postgresql.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC", f"GRANT CREATE ON SCHEMA public TO {owner}")
    files = write_versions(tmp_path, {"1.0": [f"SET ROLE {owner}", "CREATE TABLE a (id int)"]})

    with pytest.raises(tschema.TschemaError, match=f'GRANT CREATE ON SCHEMA "public" TO "{login}"'):
        tschema.migrate(url_of(postgresql, login), schema_dir=files)

    tschema.migrate(f"{url_of(postgresql, login)}?role={owner}", schema_dir=files)
    assert set(owners(postgresql).values()) == {owner}


@pytest.mark.parametrize("pooled", [False, True])
def test_a_session_authorization_ends_with_its_version(roles, postgresql, pgbouncer, tmp_path, pooled):
    owner = roles[1]
    postgresql.execute(f"GRANT CREATE ON SCHEMA public TO {owner}")
    versions = {"1.0": [f"SET SESSION AUTHORIZATION {owner}", "CREATE TABLE a ()"], "1.1": ["CREATE TABLE b ()"]}

    url = pgbouncer(postgresql, pool_size=2) if pooled else postgresql.url
    tschema.migrate(url, schema_dir=write_versions(tmp_path, versions))

    assert [owners(postgresql)[name] for name in "ab"] == [owner, postgresql.server.user]
