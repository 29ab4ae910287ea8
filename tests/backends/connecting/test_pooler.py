"""A schema other than `public` through PgBouncer, which does not pass a search path on."""

import json
from contextlib import ExitStack

import psycopg
import pytest

REFUSING, DROPPING = {}, {"ignore_startup_parameters": "options,search_path"}


def one_version(directory, sql):
    (folder := directory / "v1.0").mkdir()
    (folder / "up.sql").write_text(sql)
    manifest = {"CurrVersion": "1.0", "MinCompatibleVersion": "1.0", "SchemaUpdateCqlFiles": ["up.sql"]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return directory


@pytest.mark.parametrize(
    ("settings", "query"), [(REFUSING, "search_path=app"), (DROPPING, "options=-c%20search_path%3Dapp")]
)
def test_everything_lands_in_the_schema_and_nothing_stays_in_the_pool(postgresql, pgbouncer, cli, settings, query):
    postgresql.execute("CREATE SCHEMA app")
    url = pgbouncer(postgresql, pool_size=3, **settings)
    for command in (["migrate", "--store", "visibility", "--no-merge"], ["status"], ["diff"]):
        result = cli(*command, "--url", f"{url}?{query}")
        assert result.code == 0, result
    assert {name.partition(".")[0] for name in postgresql.tables()} == {"app"}
    assert cli("diff", "--url", f"{postgresql.url}?search_path=app").code == 0
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(3)]
        assert {client.execute("SELECT current_schema()").fetchone() for client in clients} == {("public",)}


def test_a_concurrent_build_never_touches_a_namesake_in_public(postgresql, pgbouncer, cli, tmp_path):
    postgresql.execute('CREATE SCHEMA "App"', "CREATE TABLE t (a int)", "CREATE INDEX old ON t (a)")
    sql = """CREATE TABLE t (a int);
        COPY t FROM stdin;\n1\n\\.
        CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS "on" ON t (a);
        CREATE INDEX CONCURRENTLY ON t (abs(a));
        DROP INDEX CONCURRENTLY IF EXISTS old;
        COPY t FROM stdin;\n2\n\\.\n"""
    result = cli("migrate", "-d", one_version(tmp_path, sql), "--url", f'{pgbouncer(postgresql)}?search_path="App"')
    assert result.code == 0, result
    indexes = postgresql.query("SELECT schemaname, indexname FROM pg_indexes WHERE tablename = 't'")
    assert set(indexes) == {("public", "old"), ("App", "on"), ("App", "t_abs_idx")}
    assert postgresql.query('SELECT (SELECT count(*) FROM public.t), count(*) FROM "App".t') == [(0, 2)]


def test_what_needs_the_path_outside_a_transaction_is_refused_with_a_cure(postgresql, pgbouncer, cli, tmp_path):
    postgresql.execute("CREATE SCHEMA app")
    sql = """CREATE TABLE t (a int);
        CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
        CREATE INDEX CONCURRENTLY i ON t (f(a));"""
    command = ["migrate", "-d", one_version(tmp_path, sql), "--url"]
    refused = cli(*command, f"{pgbouncer(postgresql)}?search_path=app")
    assert refused.code == 1, refused
    postgresql.execute(next(line for line in refused.err.splitlines() if line.strip().startswith("ALTER ROLE")))
    cured = cli(*command, f"{pgbouncer(postgresql)}?search_path=app")
    assert cured.code == 0, cured


def test_a_schema_that_does_not_exist_is_named_before_any_write(postgresql, pgbouncer, cli):
    for url in (postgresql.url, pgbouncer(postgresql, **DROPPING)):
        result = cli("setup-schema", "-v", "0.0", "--url", f"{url}?search_path=app")
        assert (result.code, "(app)" in result.err, postgresql.tables()) == (1, True, set()), result


def test_a_database_is_created_through_the_pooler(new_database, pgbouncer, cli):
    database = new_database("postgresql", create=False)
    result = cli("create-database", "--url", f"{pgbouncer(database)}?search_path=app", timeout=60)
    assert (result.code, database.exists()) == (0, True), result
