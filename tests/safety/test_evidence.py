"""What counts as a sign that a statement has run, and statements that cannot be parted from their neighbours."""

import pytest

import tschema
from tests.safety.test_resume import ACCOUNTS, INDEX, SCALE, SQL_BACKENDS, Upgrade

#: The INSERT fails for as long as the table is empty.
GATE = "CREATE TABLE gate (n int CHECK (n > 0))"
PASS_GATE = "INSERT INTO gate SELECT count(*) FROM gate"


def cents(upgrade):
    return [amount for (amount,) in upgrade.database.query("SELECT cents FROM accounts ORDER BY id")]


def fail_then_finish(upgrade):
    with pytest.raises(tschema.TschemaError, match="INSERT INTO gate"):
        upgrade()
    upgrade.database.execute("INSERT INTO gate VALUES (1)")
    upgrade()


@pytest.mark.parametrize(
    "removal", ["DELETE FROM accounts", "UPDATE accounts SET id = 2, cents = 0", "INSERT INTO gate VALUES (1)"]
)
def test_a_row_that_is_removed_and_inserted_again_is_not_lost(removal, sqlite, tmp_path):
    trigger = "CREATE TRIGGER wipe AFTER INSERT ON gate BEGIN DELETE FROM accounts; END"
    upgrade = Upgrade(sqlite, tmp_path, [*ACCOUNTS, GATE, trigger], [removal, ACCOUNTS[1]])

    upgrade()

    assert cents(upgrade)[:1] == [5]


@pytest.mark.parametrize("prepared", ["CREATE EXTENSION IF NOT EXISTS btree_gin", "CREATE SCHEMA IF NOT EXISTS audit"])
def test_what_an_administrator_prepared_is_no_sign_of_a_run(prepared, postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, [SCALE, prepared, SCALE])
    postgresql.execute(prepared)

    upgrade()

    assert cents(upgrade) == [50_000]


def test_what_an_earlier_block_did_is_no_sign_of_a_run(postgresql, tmp_path):
    add = "ALTER TABLE accounts ADD IF NOT EXISTS note text"
    block = f"DO $$ BEGIN IF random() < 2 THEN {add}; END IF; END $$"
    upgrade = Upgrade(postgresql, tmp_path, [*ACCOUNTS, block], [SCALE, add], [SCALE])

    upgrade()

    assert cents(upgrade) == [50_000]


@pytest.mark.parametrize(
    ("change", "by_hand"),
    [
        (SCALE, "ALTER TABLE accounts ADD IF NOT EXISTS note text"),
        (SCALE, "ALTER TABLE accounts ALTER cents SET NOT NULL"),
        (SCALE, "CREATE VIEW ids AS SELECT id FROM accounts"),
        ("ALTER TABLE accounts ALTER cents TYPE int USING cents * 100", INDEX),
    ],
)
def test_a_hotfix_does_not_prove_that_the_statements_before_it_ran(change, by_hand, postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, [change, by_hand])
    postgresql.execute(by_hand)

    with pytest.raises(tschema.TschemaError, match=r"(?s)up\.sql:1: .*--in-doubt"):
        upgrade()

    upgrade(in_doubt="retry")
    assert cents(upgrade) == [500]


@pytest.mark.parametrize(
    "rest",
    [
        ["ALTER TABLE accounts ALTER cents DROP NOT NULL", SCALE],
        ["INSERT INTO accounts (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET cents = accounts.cents * 100"],
    ],
    ids=["after a change that leaves no trace", "an upsert"],
)
def test_a_data_statement_that_another_tool_may_have_reached_is_not_repeated(rest, postgresql, tmp_path):
    steps = ["ALTER TABLE accounts ADD note text", *rest]
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, steps)
    postgresql.execute(*steps)

    with pytest.raises(tschema.TschemaError, match="--in-doubt"):
        upgrade()

    assert cents(upgrade) == [500]


def test_the_question_names_every_statement_that_its_answer_covers(sqlite, tmp_path):
    steps = ["ALTER TABLE accounts ADD note text", SCALE, "UPDATE accounts SET note = 'scaled'"]
    upgrade = Upgrade(sqlite, tmp_path, ACCOUNTS, steps)
    sqlite.execute(*steps[:2])

    with pytest.raises(tschema.TschemaError, match=r"(?s)up\.sql:2: .*up\.sql:3: UPDATE accounts SET note"):
        upgrade()


@pytest.mark.parametrize("backend", SQL_BACKENDS)
def test_rows_that_wait_in_a_temporary_table_survive_a_failure(backend, new_database, tmp_path):
    steps = [
        "PRAGMA foreign_keys = OFF" if backend == "sqlite" else INDEX,
        "CREATE TEMPORARY TABLE kept AS SELECT * FROM accounts",
        "DELETE FROM accounts",
        PASS_GATE,
        "INSERT INTO accounts SELECT id, cents * 100 FROM kept",
    ]
    upgrade = Upgrade(new_database(backend), tmp_path, [*ACCOUNTS, GATE], steps)

    fail_then_finish(upgrade)

    assert cents(upgrade) == [500]


def test_a_function_that_a_select_calls_runs_once(mysql, tmp_path):
    function = f"CREATE FUNCTION scale() RETURNS int DETERMINISTIC BEGIN {SCALE}; RETURN 1; END"
    upgrade = Upgrade(mysql, tmp_path, [*ACCOUNTS, GATE, function], ["SELECT scale()", PASS_GATE])

    fail_then_finish(upgrade)

    assert cents(upgrade) == [500]


def test_a_new_rows_id_is_not_forgotten_by_a_failure(mysql, tmp_path):
    table = "CREATE TABLE accounts (id int AUTO_INCREMENT PRIMARY KEY, cents int)"
    steps = ["INSERT INTO accounts () VALUES ()", "SET @id = LAST_INSERT_ID()", PASS_GATE]
    upgrade = Upgrade(mysql, tmp_path, [table, GATE], [*steps, "UPDATE accounts SET cents = 7 WHERE id = @id"])

    fail_then_finish(upgrade)

    assert cents(upgrade) == [7]


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_a_procedure_that_failed_halfway_is_not_simply_run_again(backend, new_database, tmp_path):
    body = f"BEGIN {SCALE}; COMMIT; {PASS_GATE}; END"
    procedure = f"CREATE PROCEDURE p() {body if backend == 'mysql' else f'LANGUAGE plpgsql AS $$ {body} $$'}"
    upgrade = Upgrade(new_database(backend), tmp_path, [*ACCOUNTS, GATE, procedure], ["CALL p()"])
    with pytest.raises(tschema.TschemaError, match="Part of it may have been committed"):
        upgrade()

    with pytest.raises(tschema.TschemaError, match="--in-doubt skip"):
        upgrade()

    assert cents(upgrade) == [500]
