"""What inspection reads, for an account that sees everything and for those that do not."""

import uuid
from dataclasses import replace

import pytest

from tests.backends.mysql.roundtrip import BACKEND, connect, findings, inspect, mismatches, parse, run
from tests.backends.mysql.test_mutations import SCHEMA
from tschema.backends.mysql.catalog.grants import read_grants
from tschema.backends.url import parse_url
from tschema.compare.schemas import compare
from tschema.model.schema import Schema


@pytest.fixture
def account(mysql):
    """`account(*grants)` gives the database's URL for a new user. In a grant, `db` stands for the database."""
    user = f"reader_{uuid.uuid4().hex[:8]}"

    def url(*grants):
        mysql.execute(*(f"GRANT {grant.replace('db.', f'`{mysql.name}`.')} TO {user}_role" for grant in grants))
        return f"mysql://{user}@{mysql.server.address}/{mysql.name}"

    mysql.execute(f"CREATE ROLE {user}_role", f"CREATE USER {user} DEFAULT ROLE {user}_role")
    yield url
    mysql.server.query(f"DROP USER {user}, {user}_role")


def unchecked(comparison):
    return {entry.name for entry in comparison.unchecked}


def test_what_an_account_cannot_read_is_unchecked_and_never_missing(mysql, account):
    run(mysql, SCHEMA)
    expected = parse(SCHEMA)
    for grants, hidden in [
        (["SELECT ON db.plain", "SELECT (id) ON db.t"], {"parent", "t", "places", "log", "v", "above", "tg", "f",
        "p", "ev"}),
        (["SELECT ON db.*"], {"v", "above", "tg", "f", "p", "ev"}),
        (["SHOW VIEW, TRIGGER, EXECUTE ON db.*"], {"f", "p", "ev"}),
        (["SHOW_ROUTINE ON *.*"], {"ev"}),
        (["EVENT ON db.*"], set()),
    ]:  # fmt: skip
        live = inspect(account(*grants))
        for comparison in (compare(expected, live), compare(live, expected)):
            assert (comparison.differences, unchecked(comparison)) == ((), hidden), grants
            assert len(comparison.unchecked) == len(hidden), "each is listed once"


@pytest.mark.parametrize("limit", ["sql_select_limit=1", "max_join_size=10"])
def test_a_limit_on_queries_hides_nothing(mysql, limit):
    sql = "CREATE TABLE t (a int, b int)"
    run(mysql, sql)
    with BACKEND.connect(parse_url(f"{mysql.url}?tls=false&{limit}")) as connection:
        assert findings(parse(sql), BACKEND.inspect(connection)) == []


def test_a_select_only_account_sees_real_drift(mysql, account, cli, tmp_path):
    run(mysql, SCHEMA + "ALTER TABLE t DROP FOREIGN KEY fk, DROP CHECK positive; DROP VIEW above; DROP TABLE log")
    (file := tmp_path / "schema.sql").write_text(SCHEMA)
    result = cli("diff", file, account("SELECT ON db.*"), "--format", "json")
    assert result.code == 2, result
    assert {difference["name"] for difference in result.json["differences"]} == {"fk", "positive", "above", "log"}


@pytest.mark.parametrize(
    ("lines", "allowed"),
    [
        (["GRANT SELECT, TRIGGER ON `app\\_%`.* TO `u`@`%`"], True),
        (["GRANT ALL PRIVILEGES ON *.* TO `u`@`%`"], True),
        (["GRANT TRIGGER ON `app`.* TO `u`@`%`", "GRANT `role`@`%` TO `u`@`%`"], False),
        (["GRANT TRIGGER ON `app_one`.`t` TO `u`@`%`", "GRANT PROXY ON ``@`` TO `u`@`%`"], False),
        (["GRANT TRIGGER ON *.* TO `u`@`%`", "REVOKE TRIGGER ON `app_one`.* FROM `u`@`%`"], False),
    ],
)
def test_grants(lines, allowed):
    assert read_grants(lines, "app_one").allow("TRIGGER") == allowed


def test_the_number_of_queries_does_not_depend_on_the_schema(mysql):
    def queries():
        with connect(mysql.url) as connection:
            BACKEND.inspect(connection)
            return connection.query("SHOW SESSION STATUS LIKE 'Questions'")

    when_empty = queries()
    run(mysql, SCHEMA)
    assert queries() == when_empty


def test_sizes_are_fresh_and_leave_out_the_bookkeeping(mysql):
    run(mysql, "CREATE TABLE t (a int) ENGINE = MyISAM; CREATE TABLE schema_version (a int); CREATE VIEW v AS SELECT 1")
    with connect(mysql.url) as connection:
        assert BACKEND.sizes(connection)["t"].rows == 0
        connection.query("INSERT INTO t VALUES (1), (2)")
        ((name, size),) = BACKEND.sizes(connection).items()
    assert (name, size.rows, size.bytes > 0) == ("t", 2, True)
    assert list(inspect(mysql.url).tables) == ["t"]


def test_a_view_whose_table_is_gone_is_still_read(mysql):
    assert mismatches(mysql, "CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t; DROP TABLE t") == []


def test_a_foreign_key_into_another_database(new_database):
    other, database = new_database("mysql"), new_database("mysql")
    run(other, "CREATE TABLE p (id int KEY)")
    assert mismatches(database, f"CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES {other.name}.p (id))") == []


def test_names_qualified_with_the_schemas_own_database(mysql):
    sql = """
        CREATE TABLE p (id int KEY); ALTER TABLE db.p ADD a int;
        CREATE TABLE db.t (a int, FOREIGN KEY (a) REFERENCES db.p (id)); CREATE VIEW db.v AS SELECT db.t.a FROM db.t
    """
    run(mysql, sql.replace("db.", f"{mysql.name}."))
    assert findings(parse(sql), inspect(mysql.url)) == []


def test_references_in_a_columns_definition_count_from_9_on():
    sql = "CREATE TABLE p (id int KEY); CREATE TABLE t (a int REFERENCES p (id))"
    old, new = (parse(sql, Schema("mysql", options={"server_version": version})) for version in ("8.4.2", "9.1.0"))
    assert [list(schema.tables["t"].foreign_keys) for schema in (old, new)] == [[], ["t_ibfk_1"]]
    comparison = compare(parse(sql), new)
    assert comparison.differences == ()
    assert {note.difference.kind for note in comparison.notes if note.difference} == {"foreign_key", "index"}


def test_a_timestamp_default_rewritten_in_another_time_zone_is_unchecked(mysql):
    sql = "CREATE TABLE t (a timestamp DEFAULT '2020-01-01 12:00:00')"
    run(mysql, sql)
    with connect(mysql.url) as connection:
        connection.query("SET time_zone = '+05:45'")
        connection.query("ALTER TABLE t FORCE")
        live = BACKEND.inspect(connection)
    assert unchecked(compare(parse(sql), live)) == {"a"}
    assert compare(parse(sql.replace("2020", "2021")), live).differences != ()


def test_a_generated_primary_key_is_a_note(mysql):
    run(mysql, "SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (a int)")
    comparison = compare(parse("CREATE TABLE t (a int)"), inspect(mysql.url))
    assert comparison.differences == ()
    assert {note.difference.name for note in comparison.notes if note.difference} == {"my_row_id", "PRIMARY"}


def test_generated_names_that_are_out_of_step_are_no_drift_but_a_chosen_name_is(mysql):
    parts = ["KEY (a, b)", "KEY (a, c)", "CHECK (a > 0)", "CHECK (b > 0)"]
    parts += ["FOREIGN KEY (b) REFERENCES p (id)", "FOREIGN KEY (c) REFERENCES p (id)"]
    template = "CREATE TABLE p (id int KEY); CREATE TABLE t (a int, b int, c int, {})"
    run(mysql, template.format(", ".join(reversed(parts))))
    sql = template.format(", ".join(parts))
    assert findings(parse(sql), inspect(mysql.url)) == []
    named = compare(parse(sql.replace("CHECK (a", "CONSTRAINT mine CHECK (a")), inspect(mysql.url))
    assert [difference.change for difference in named.differences] == ["missing", "extra"]


def test_the_case_of_table_names_counts_only_where_the_server_says_so():
    expected = parse("CREATE TABLE Users (Id int KEY); CREATE TABLE b (u int, FOREIGN KEY (u) REFERENCES Users (Id))")
    actual = parse("CREATE TABLE users (id int KEY); CREATE TABLE b (u int, FOREIGN KEY (u) REFERENCES users (id))")
    assert findings(expected, actual) != []
    folding = replace(actual, options={"lower_case_table_names": "1"})
    assert findings(expected, folding) == []
    for start in (actual, replace(folding, live=True)):
        assert "x" in parse("ALTER TABLE USERS ADD x int", start).tables["users"].columns
    assert [entry.refused for entry in parse("ALTER TABLE USERS ADD x int", replace(actual, live=True)).unchecked] == [
        True
    ]


def test_a_file_equals_its_dump_whatever_the_database_default_was():
    written = parse("CREATE TABLE a (s char(1)); CREATE TABLE b (s char(1)); CREATE TABLE c (s char(1))")
    dump = "CREATE TABLE a (s char(1)) CHARSET latin1; CREATE TABLE b (s char(1)) CHARSET latin1;"
    assert findings(written, parse(dump + "CREATE TABLE c (s char(1)) CHARSET latin1")) == []
    odd_one_out = compare(written, parse(dump + "CREATE TABLE c (s char(1)) CHARSET ascii"))
    assert {difference.table for difference in odd_one_out.differences} == {"c"}


def test_what_a_statement_built_at_run_time_may_have_dropped_is_unchecked(mysql):
    sql = """
        CREATE TABLE p (id int KEY); CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES p (id));
        SELECT concat('ALTER TABLE t DROP FOREIGN KEY ', 't_ibfk_1') INTO @sql; PREPARE s FROM @sql; EXECUTE s
    """
    run(mysql, sql)
    comparison = compare(parse(sql), inspect(mysql.url))
    assert (comparison.differences, unchecked(comparison)) == ((), {"EXECUTE s", "t_ibfk_1"})
