"""Reading a live database: with few rights, in another default schema, and without leaving a trace."""

import json
from contextlib import contextmanager

import pytest

from tests.backends.postgresql.support import BACKEND, SCHEMAS, found, parsed
from tschema.backends.url import parse_url
from tschema.errors import ServerError


@contextmanager
def connected(url):
    with BACKEND.connect(parse_url(url)) as connection:
        yield connection


@pytest.mark.parametrize("name", ["keys", "routines", "families"])
def test_a_role_with_no_rights_sees_what_the_owner_sees(session, name):
    session.run(session.supported((SCHEMAS / f"{name}.sql").read_text()))
    owners, sizes = session.inspect(), BACKEND.sizes(session.connection)
    role = f"reader_{session.database.name}"
    session.run(f"CREATE ROLE {role}; SET LOCAL ROLE {role}")
    assert session.inspect() == owners
    assert BACKEND.sizes(session.connection) == sizes
    session.run(f"RESET ROLE; REVOKE ALL ON SCHEMA public FROM PUBLIC; SET LOCAL ROLE {role}")
    assert found(owners, session.inspect()) == []


def test_the_sessions_settings_change_nothing_and_are_left_alone(session):
    sql = """CREATE TABLE t (a date DEFAULT '2020-01-02', b interval DEFAULT '1 day 2 hours', c text DEFAULT E'\\\\')"""
    session.run(sql)
    session.run(
        "SET LOCAL DateStyle = German; SET LOCAL IntervalStyle = sql_standard; SET LOCAL quote_all_identifiers = on"
    )
    assert found(parsed(sql), session.inspect()) == []
    assert session.connection.query("SHOW IntervalStyle") == [("sql_standard",)]


def test_the_number_of_queries_does_not_grow_with_the_schema(session, monkeypatch):
    def count():
        sent, query = [], session.connection.query
        with monkeypatch.context() as patch:
            patch.setattr(session.connection, "query", lambda *given: sent.append(given) or query(*given))
            session.inspect()
        return len(sent)

    empty = count()
    session.run(session.supported((SCHEMAS / "routines.sql").read_text()))
    assert count() == empty


def test_bookkeeping_and_what_extensions_own_are_left_out(session):
    session.run("CREATE EXTENSION pg_stat_statements; CREATE EXTENSION hstore")
    session.run("CREATE TABLE schema_version (id serial PRIMARY KEY); CREATE TABLE tschema_progress (a int)")
    assert found(parsed(""), session.inspect()) == ["extra extension hstore", "extra extension pg_stat_statements"]


def test_the_search_path_names_the_default_schema(cli, postgresql, tmp_path):
    sql = """
        CREATE TYPE {0}mood AS ENUM ('a');
        CREATE TABLE {0}t (id serial PRIMARY KEY, m {0}mood, up int REFERENCES {0}t);"""
    postgresql.execute("CREATE SCHEMA app", sql.format("app."), "CREATE TABLE public.neighbour ()")
    for text in (sql.format(""), "CREATE SCHEMA app;" + sql.format("app.")):
        (tmp_path / "schema.sql").write_text(text)
        result = cli("diff", tmp_path / "schema.sql", postgresql.url + "?search_path=app", "--format", "json")
        assert (result.code, json.loads(result.out)["differences"]) == (0, []), result


def test_an_undeclared_partition_is_a_note_and_a_declared_one_is_compared(cli, postgresql, tmp_path):
    sql = "CREATE TABLE t (a int PRIMARY KEY) PARTITION BY LIST (a); CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1);"
    postgresql.execute(sql, "CREATE TABLE p2 PARTITION OF t FOR VALUES IN (2)", "CREATE INDEX more ON p1 (a)")
    (tmp_path / "schema.sql").write_text(sql)
    document = json.loads(cli("diff", tmp_path / "schema.sql", postgresql.url, "--format", "json").out)
    assert [each["name"] for each in document["differences"]] == ["more"]
    assert "a partition of t" in json.dumps(document["notes"])


def test_only_the_schemas_that_are_asked_for_are_read(session):
    session.run("CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (); CREATE TABLE b.t (); CREATE TABLE t ()")
    schema = BACKEND.inspect(session.connection, ["a"])
    assert (list(schema.tables), schema.namespaces) == (["a.t"], ["a"])


def test_sizes_are_estimates_and_a_parent_has_the_sum_of_its_partitions(session):
    session.run("""
        CREATE TABLE t (a int) PARTITION BY RANGE (a); CREATE TABLE empty (a int);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (301); CREATE TABLE high PARTITION OF t DEFAULT;
        INSERT INTO t SELECT generate_series(1, 1000); ANALYZE low; ANALYZE high""")
    sizes = BACKEND.sizes(session.connection)
    assert {name: size.rows for name, size in sizes.items()} == {"t": 1000, "low": 300, "high": 700, "empty": 0}
    assert sizes["t"].bytes == sizes["low"].bytes + sizes["high"].bytes > 0


def test_a_locked_table_holds_up_no_sizes_and_ends_an_inspection_with_a_reason(postgresql):
    postgresql.execute("CREATE TABLE t (a int PRIMARY KEY CHECK (a > 0))", "INSERT INTO t VALUES (1)", "ANALYZE t")
    postgresql.connect().execute("BEGIN; LOCK TABLE t")
    with connected(postgresql.url + "?lock_timeout=100") as connection:
        assert BACKEND.sizes(connection)["t"].rows == 1
        with pytest.raises(ServerError, match="keeps a table locked"):
            BACKEND.inspect(connection)
        assert connection.query("SELECT 1") == [(1,)]


def test_nothing_is_left_on_a_pooled_connection(postgresql, pgbouncer):
    postgresql.execute("CREATE TABLE t (a int)")
    with connected(pgbouncer(postgresql, pool_size=1)) as connection:
        before = connection.query("SHOW ALL")
        assert list(BACKEND.inspect(connection).tables) == ["t"]
        assert connection.query("SHOW ALL") == before
