# ruff: noqa: E501
"""A resumed run has another connection. It gives the rows of an unbroken run, or stops and says what was lost."""

from contextlib import nullcontext

import pytest

import tschema
from tests.migration.support import recorded, sorted_rows, write_versions
from tests.safety.cutting import Cutter
from tests.safety.test_resume import ACCOUNTS, Upgrade
from tests.servers.database import fetch
from tschema.model.statement import Statement

COUNTER = {"postgresql": "serial", "mysql": "int AUTO_INCREMENT", "sqlite": "integer"}
#: It commits by itself, so what came before it stays.
BREAK = {"postgresql": "VACUUM gate", "mysql": "ALTER TABLE gate COMMENT 'x'", "sqlite": "VACUUM"}
LAST_ID = {"postgresql": "lastval()", "mysql": "LAST_INSERT_ID()", "sqlite": "last_insert_rowid()"}
ALL = list(COUNTER)

GATE = "INSERT INTO gate VALUES (1)"
NEW = "INSERT INTO p (n) VALUES (7)"
KEEP = "CREATE TEMPORARY TABLE keep AS SELECT n FROM p"
RESTORE = "INSERT INTO c SELECT n FROM keep"
EMPTY = "DELETE FROM p"
FROM_SETTING = "INSERT INTO c VALUES (current_setting('app.n')::int)"
UNDONE = ["BEGIN", "SAVEPOINT s", "SET app.n = 2", "SAVEPOINT t", "ROLLBACK TO s", "COMMIT"]


def tables(backend):
    return [
        f"CREATE TABLE p (id {COUNTER[backend]} PRIMARY KEY, n int)",
        "CREATE TABLE c (n int)",
        "CREATE TABLE gate (id int PRIMARY KEY)" + " WITHOUT ROWID" * (backend == "sqlite"),
        "INSERT INTO p (n) VALUES (5)",
    ]


def steps(backend, before, after):
    return [statement.format(id=LAST_ID[backend]) for statement in (*before, GATE, *after)]


def stopped(database, root, before, after):
    """An upgrade that has failed at the gate, which is open by now, and what the failure said."""
    upgrade = Upgrade(database, root, tables(database.backend), steps(database.backend, before, after))
    database.execute(GATE)
    with pytest.raises(tschema.TschemaError, match="failed at") as caught:
        upgrade()
    database.execute("DELETE FROM gate")
    return upgrade, str(caught.value)


def cases(*rows):
    return [(backend, *rest) for backends, *rest in rows for backend in backends]


@pytest.mark.parametrize(
    ("backend", "before", "after", "lost"),
    cases(
        (ALL, [KEEP, EMPTY], [RESTORE], "the temporary table keep"),
        (ALL, ["CREATE TEMPORARY TABLE c (n int)", "INSERT INTO c SELECT n FROM p", EMPTY], ["DELETE FROM c"], "table c"),
        (ALL, [NEW], ["UPDATE c SET n = 0", "INSERT INTO c VALUES ({id})"], "()"),
        (["mysql", "postgresql"], [NEW], ["INSERT INTO c VALUES (0)", "INSERT INTO c VALUES ({id})"], "()"),
        (["mysql"], [NEW], ["INSERT INTO p VALUES (9, 9)", "INSERT INTO c VALUES ({id})"], "LAST_INSERT_ID()"),
        (["mysql"], ["CREATE PROCEDURE f() SELECT max(n) INTO @n FROM p", "CALL f()"], ["UPDATE p SET n = @n"], "@n"),
        (["mysql"], ["CREATE TRIGGER f BEFORE INSERT ON c FOR EACH ROW SET NEW.n = @n", "SET @n = (SELECT max(n) FROM p)"], ["INSERT INTO c VALUES (0)"], "@n"),
        (["mysql"], ["SET time_zone = (SELECT CONCAT('+0', max(n), ':00') FROM p)", EMPTY], [], "setting time_zone"),
        (["postgresql"], [NEW], ["INSERT INTO c VALUES (currval('p_id_seq'))"], "currval() of p_id_seq"),
        (["postgresql"], [f"DO $$ BEGIN {KEEP}; END $$"], [RESTORE], "the temporary table keep"),
        (["postgresql"], ["DO $$ BEGIN SET timezone = 'Asia/Tokyo'; END $$"], [], "the setting timezone"),
        (["postgresql"], ["SELECT set_config('app.n', max(n)::text, false) FROM p", EMPTY], [], "the setting app.n"),
        (["postgresql"], ["DO $$ BEGIN -- it's far\n SET timezone = 'Asia/Tokyo'; END $$"], [], "the setting timezone"),
        (["postgresql"], ["DO 'BEGIN /* c */ EXECUTE ''SET /* c */ TIME ZONE 9''; END'"], [], "the setting timezone"),
        (["postgresql"], ["CREATE PROCEDURE f() AS $$ BEGIN -- c\n SET app.n = 1; END $$ LANGUAGE plpgsql", "CALL f()"], [], "app.n"),
        (["postgresql"], ["SET app.n = 1", "DO $$ BEGIN RESET ALL; END $$"], [], "the setting app.n"),
        (["postgresql"], ["DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = 9', current_catalog); END $$"], [], "timezone"),
        (["postgresql"], ["SELECT setseed(0.5)", "INSERT INTO c VALUES (random() * 1e6)"], ["UPDATE c SET n = random() * 1e6"], "seed"),
        (["postgresql"], ["ALTER TABLE c ALTER n SET DEFAULT currval('p_id_seq')", NEW], ["INSERT INTO c DEFAULT VALUES"], "currval()"),
        (["mysql"], [EMPTY, "GET DIAGNOSTICS @m = NUMBER, @n = ROW_COUNT"], ["INSERT INTO c VALUES (@n)"], "@n"),
        (["mysql"], ["SET insert_id = 50", "INSERT INTO p (n) SELECT 1"], [NEW], "insert_id"),
        (["mysql"], ["SET GLOBAL div_precision_increment = @@GLOBAL.div_precision_increment"], [], "div_precision_increment"),
        (["sqlite"], ["ATTACH ':memory:' AS m", "CREATE TABLE m.keep AS SELECT n FROM p"], [RESTORE], "in memory"),
        (["sqlite"], ["CREATE TEMP TRIGGER f AFTER INSERT ON c BEGIN DELETE FROM p; END", "ALTER TABLE p ADD f int"], [], "trigger f"),
    ),
)  # fmt: skip
def test_both_runs_say_what_is_lost(backend, before, after, lost, new_database, tmp_path):
    upgrade, failure = stopped(new_database(backend), tmp_path, [*before, BREAK[backend]], after)
    rows = sorted_rows(upgrade.database)

    with pytest.raises(tschema.TschemaError, match="was lost when an earlier run stopped") as caught:
        upgrade()

    assert lost in str(caught.value)
    assert (lost in failure, "ends with this run" in failure, "carries on" in failure) == (True, True, False), failure
    assert sorted_rows(upgrade.database) == rows


@pytest.mark.parametrize(
    ("backend", "before", "after"),
    cases(
        (ALL, ["CREATE TEMPORARY TABLE keep (n int)", "INSERT INTO keep VALUES (3)", EMPTY], [RESTORE, "DROP TABLE keep"]),
        (ALL, [KEEP, RESTORE, EMPTY], ["DROP TABLE keep"]),
        (ALL, ["CREATE TEMPORARY TABLE c AS SELECT n FROM p"], ["DROP TABLE c", "INSERT INTO c VALUES (1)"]),
        (ALL, [KEEP, "DROP TABLE keep", EMPTY], [NEW, KEEP, RESTORE]),
        (ALL, [NEW], [NEW, "INSERT INTO c VALUES ({id})"]),
        (["mysql"], [NEW], ["INSERT INTO p VALUES (NULL, 1)", "INSERT INTO c VALUES ({id})"]),
        (["mysql"], ["CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO c VALUES (1); RETURN 1; END", "SET @n = f()"], []),
        (["mysql"], ["PREPARE s FROM 'INSERT INTO c VALUES (@n)'", "SET @n = 4"], ["EXECUTE s", "DEALLOCATE PREPARE s"]),
        (["postgresql"], [NEW], [NEW, "INSERT INTO c VALUES (currval(pg_get_serial_sequence('p', 'id')))"]),
        (["postgresql"], ["PREPARE s AS INSERT INTO c VALUES (4)", "EXECUTE s"], ["EXECUTE s", "DEALLOCATE s"]),
        (["postgresql"], ["SET app.n = 1", "BEGIN", "SET app.n = 2", "ROLLBACK"], ["INSERT INTO c VALUES (current_setting('app.n')::int)"]),
        (["postgresql"], ["SELECT set_config('app.n', '1', false), set_config('app.m', '2', true)"], [FROM_SETTING]),
        (["postgresql"], ["SELECT set_config('app.m', '2', true), set_config('app.n', '1', false)"], [FROM_SETTING]),
        (["postgresql"], ['SET /* c */ "app".n = 1'], [FROM_SETTING]),
        (["postgresql"], ["SET app.n = 1", *UNDONE], [FROM_SETTING]),
        (["postgresql"], ["CREATE TEMP TABLE c (n int)", "DISCARD TEMP"], ["INSERT INTO c VALUES (1)"]),
        (["postgresql", "sqlite"], ["BEGIN", "CREATE TEMP TABLE c (n int)", "ROLLBACK"], ["INSERT INTO c VALUES (1)"]),
        (["postgresql", "sqlite"], ["CREATE TEMP TABLE keep (n int)", "BEGIN", "INSERT INTO keep VALUES (1)", "DROP TABLE keep", "ROLLBACK"], [RESTORE]),
        (["postgresql"], ["SELECT setseed(0.5)"], ["INSERT INTO c VALUES (random() * 1e6)"]),
        (["postgresql"], ["DO $$ BEGIN -- SET a = 1;\n RAISE NOTICE 'set a to 1'; EXECUTE 'UPDATE p ' || 'SET n = 1'; END $$"], []),
        (["mysql"], ["SET insert_id = 50", NEW], [NEW]),
        (["mysql"], ["SET insert_id = 50"], [NEW]),
        (["mysql"], ["SET rand_seed1 = 5, rand_seed2 = 7"], ["INSERT INTO c VALUES (RAND() * 1e6)"]),
        (["mysql"], ["SET GLOBAL max_connections = @@max_connections"], []),
        (["mysql"], ["CREATE PROCEDURE f() BEGIN DELETE FROM p; INSERT INTO c VALUES (ROW_COUNT()); END"], ["CALL f()"]),
        (["sqlite"], ["PRAGMA case_sensitive_like = ON"], ["INSERT INTO c VALUES ('a' LIKE 'A')"]),
    ),
)  # fmt: skip
def test_what_can_be_had_again_gives_the_same_rows(backend, before, after, new_database, tmp_path):
    reference, before = new_database(backend), [*before, BREAK[backend]]
    reference.execute(*tables(backend))
    reference.execute(*steps(backend, before, after))
    upgrade, failure = stopped(new_database(backend), tmp_path, before, after)

    upgrade()

    assert "carries on" in failure
    assert sorted_rows(upgrade.database) == sorted_rows(reference)


def test_the_remedy_for_a_temporary_table_works(mysql, tmp_path):
    before = [KEEP, "ALTER TABLE p DROP n"]
    upgrade, _ = stopped(mysql, tmp_path, before, [RESTORE])
    write_versions(tmp_path, {"1.1": [*before, "CREATE TEMPORARY TABLE keep AS SELECT 5 AS n", GATE, RESTORE]})

    upgrade()

    assert mysql.query("SELECT n FROM c") == [(5,)]


@pytest.mark.parametrize(
    ("backend", "statements", "expected"),
    [
        ("mysql", ["BEGIN", "UPDATE p SET n = 0", "INSERT INTO c VALUES (ROW_COUNT())", "COMMIT"], 1),
        ("mysql", ["ALTER TABLE p MODIFY n bigint", "INSERT INTO c VALUES (ROW_COUNT())"], 1),
        ("mysql", ["INSERT IGNORE INTO p VALUES (1, 1), (8, 1), (9, 1)", "INSERT INTO c VALUES (ROW_COUNT())"], 2),
        ("mysql", [NEW, NEW, EMPTY, "GET DIAGNOSTICS @n = ROW_COUNT", "INSERT INTO c VALUES (@n)"], 3),
        ("mysql", ["CREATE PROCEDURE f() INSERT INTO c VALUES (ROW_COUNT())", NEW, NEW, EMPTY, "CALL f()"], 3),
        ("mysql", ["PREPARE s FROM 'INSERT INTO c VALUES (ROW_COUNT())'", NEW, NEW, EMPTY, "EXECUTE s"], 3),
        ("sqlite", ["INSERT INTO p VALUES (77, 1)", "VACUUM", "INSERT INTO c VALUES (last_insert_rowid())"], 77),
        ("sqlite", ["BEGIN", "DELETE FROM gate", "INSERT INTO c VALUES (changes())", "COMMIT"], 0),
    ],
)
def test_the_record_of_progress_disturbs_no_count(backend, statements, expected, new_database, tmp_path):
    database = new_database(backend)

    Upgrade(database, tmp_path, tables(backend), statements)()

    assert database.query("SELECT n FROM c") == [(expected,)]


@pytest.mark.parametrize(("first", "last"), [(KEEP, RESTORE), (NEW, "INSERT INTO c VALUES (lastval())")])
def test_what_a_pooler_would_lose_is_refused_before_it_runs(first, last, postgresql, pgbouncer, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, tables("postgresql"), [first, EMPTY, BREAK["postgresql"], last])

    with pytest.raises(tschema.TschemaError, match=r"up\.sql:4 needs .* connect to the server directly"):
        tschema.migrate(pgbouncer(postgresql), schema_dir=upgrade.files)

    assert (recorded(postgresql), postgresql.query("SELECT n FROM p")) == ("1.0", [(5,)])


def test_a_pooler_is_not_given_a_setting_that_was_rolled_back(postgresql, pgbouncer, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, tables("postgresql"), ["SET app.n = 1", *UNDONE, FROM_SETTING])

    tschema.migrate(pgbouncer(postgresql), schema_dir=upgrade.files)

    assert postgresql.query("SELECT n FROM c") == [(1,)]


@pytest.mark.parametrize(
    ("first", "version"),
    [
        ("DO $$ BEGIN -- c\n SET search_path = x, public; END $$", "1.0"),
        ("SET standard_conforming_strings = off", "1.0"),
        ("SET timezone = 'Asia/Tokyo'", "1.0"),
        ("SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET row_security = off", "1.1"),
    ],
)
def test_a_pooler_takes_a_setting_or_refuses_it_before_any_write(first, version, postgresql, pgbouncer, tmp_path):
    statements = [first, "ALTER TABLE c ADD b int", "CREATE INDEX CONCURRENTLY i ON p (n)", NEW]
    upgrade = Upgrade(postgresql, tmp_path, tables("postgresql"), statements)

    with pytest.raises(tschema.TschemaError, match="server directly") if version == "1.0" else nullcontext():
        tschema.migrate(pgbouncer(postgresql), schema_dir=upgrade.files)

    added = postgresql.query("SELECT 1 FROM pg_attribute WHERE attrelid = 'c'::regclass AND attname = 'b'")
    assert (recorded(postgresql), bool(added)) == (version, version == "1.1")


def test_the_remedy_for_a_new_default_works(postgresql, tmp_path):
    before = [f"ALTER DATABASE {postgresql.name} SET app.n = 2", "VACUUM gate"]
    upgrade, failure = stopped(postgresql, tmp_path, before, [FROM_SETTING])
    write_versions(tmp_path, {"1.1": [*before, "SET app.n = 1", GATE, FROM_SETTING]})

    upgrade()

    assert ("`SET app.n = VALUE;`" in failure, postgresql.query("SELECT n FROM c")) == (True, [(1,)])


def test_a_block_cannot_lift_the_limit_on_silence(postgresql, tmp_path):
    limit = "INSERT INTO c SELECT setting::int FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'"

    Upgrade(postgresql, tmp_path, tables("postgresql"), ["DO $$ BEGIN RESET ALL; END $$", limit])()

    assert postgresql.query("SELECT n FROM c") == [(10_000,)]


@pytest.mark.parametrize(
    ("backend", "statements"),
    [
        ("postgresql", ["DO $$ BEGIN PERFORM pg_advisory_unlock_all(); END $$"]),
        ("postgresql", ["CREATE PROCEDURE f() AS 'SELECT pg_advisory_unlock_all()' LANGUAGE sql", "CALL f()"]),
        ("mysql", ["CREATE PROCEDURE f() DO RELEASE_ALL_LOCKS()", "CALL f()"]),
    ],
)
def test_no_run_goes_on_without_its_lock(backend, statements, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, tables(backend), [*statements, EMPTY])

    with pytest.raises(tschema.TschemaError, match=r"released? the migration lock"):
        upgrade()

    assert (upgrade.database.query("SELECT n FROM p"), "pooler" in upgrade.log) == ([(5,)], False)


@pytest.mark.parametrize(
    ("backend", "statement"),
    [
        ("postgresql", "CREATE ROLE u PASSWORD hunter22"),
        ("postgresql", "ALTER USER u WITH ENCRYPTED PASSWORD /* c */ Hunter22-x!"),
        ("postgresql", "DO $$ BEGIN CREATE ROLE u PASSWORD hunter22; END $$"),
        ("postgresql", "CREATE USER MAPPING FOR u SERVER s OPTIONS (password hunter22)"),
        ("mysql", "CREATE USER u IDENTIFIED WITH caching_sha2_password BY hunter22"),
        ("mysql", "SET PASSWORD FOR u = hunter22"),
    ],
)
def test_a_password_without_its_quotes_is_not_shown(backend, statement, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, tables(backend), [statement])

    with pytest.raises(tschema.TschemaError, match="syntax") as caught:
        upgrade()

    assert "hunter" not in f"{caught.value} {upgrade.log} {Statement(statement).opening}".lower()


@pytest.mark.parametrize(
    ("backend", "mode", "values", "cause"),
    [
        ("mysql", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'", r"('C:\')", "CHAR"),
        ("mysql", "SET @@sql_mode = 'NO_BACKSLASH_ESCAPES'", r"('C:\'); INSERT INTO s VALUES ('D:\') -- '", "CHAR"),
        ("mysql", "SET @m = 'NO_BACKSLASH_ESCAPES'; SET sql_mode = @m", r"('C:\'); DELETE FROM p; SELECT ('\') -- '", "CHAR"),
        ("postgresql", "SET standard_conforming_strings = off", r"('a\'); -- ')", "as E'"),
    ],
)  # fmt: skip
def test_a_string_that_the_server_would_end_elsewhere_is_not_sent(backend, mode, values, cause, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, [*tables(backend), "CREATE TABLE s (x text)"])
    write_versions(tmp_path, {"1.1": [mode, f"INSERT INTO s VALUES {values}\n"]})

    with pytest.raises(tschema.TschemaError, match=f"backslash before a quote.*{cause}"):
        upgrade()

    assert upgrade.database.query("SELECT x FROM s") == []


def test_a_backslash_can_be_written_in_either_mode(mysql, tmp_path):
    plain = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'", r"INSERT INTO s VALUES (CONCAT('a\b', CHAR(92 USING utf8mb4)))"]

    Upgrade(
        mysql, tmp_path, ["CREATE TABLE s (x text)"], [*plain, "SET sql_mode = ''", r"INSERT INTO s VALUES ('c\'')"]
    )()

    assert mysql.query("SELECT x FROM s ORDER BY x") == [("a\\b\\",), ("c'",)]


def test_a_function_in_a_set_runs_once_wherever_the_run_is_cut(mysql, tmp_path):
    function = "CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO c VALUES (1); RETURN 1; END"
    upgrade = Upgrade(mysql, tmp_path, [*tables("mysql"), function], ["SET @n = f()", "ALTER TABLE p ADD m int"])

    Cutter(mysql).run_until_done(upgrade)

    assert mysql.query("SELECT n FROM c") == [(1,)]


def test_a_statement_that_counts_in_a_variable_is_not_tried_again_in_place(mysql, tmp_path):
    upgrade = Upgrade(mysql, tmp_path, [*tables("mysql"), NEW], ["SET @i = 0", "UPDATE p SET n = (@i := @i + 1)"])
    holder = mysql.connect()
    for statement in ("BEGIN", "SELECT * FROM p WHERE id = 2 FOR UPDATE"):
        fetch(holder, statement)

    with pytest.raises(tschema.TschemaError, match="Lock wait timeout"):
        upgrade(limits=tschema.Limits(lock_timeout=1))
    assert "tries again" not in upgrade.log
    fetch(holder, "ROLLBACK")
    upgrade()

    assert mysql.query("SELECT n FROM p ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize("setting", ["explicit_defaults_for_timestamp = OFF", "@@transaction_read_only = 0"])
def test_a_setting_that_no_transaction_takes_may_stand_beside_a_variable(setting, mysql, tmp_path):
    steps = [f"SET {setting}", "SELECT max(cents) INTO @most FROM accounts", "UPDATE accounts SET cents = @most + 1"]

    Upgrade(mysql, tmp_path, ACCOUNTS, steps)()

    assert mysql.query("SELECT cents FROM accounts") == [(6,)]
