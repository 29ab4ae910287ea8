# ruff: noqa: E501
"""A resumed run has another connection. It gives the rows of an unbroken run, or stops and says what was lost."""

import pytest

import tschema
from tests.migration.support import recorded, sorted_rows, write_versions
from tests.safety.cutting import Cutter
from tests.safety.test_resume import Upgrade
from tests.servers.database import fetch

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
