"""A version that failed, and whose files or database were then changed by hand."""

import pytest

import tschema
from tests.migration.support import unfinished_business, write_versions
from tests.safety.test_resume import Upgrade
from tests.safety.test_skipping import asks_about

T = ["CREATE TABLE t (id int PRIMARY KEY, a int, b int)", "INSERT INTO t VALUES (1, 10, 100), (2, 20, 100)"]
BUMP = "UPDATE t SET a = a + 1"
ADD_C = "ALTER TABLE t ADD c int"
#: It fails on the rows.
UNIQUE = "CREATE UNIQUE INDEX u ON t (b)"
FIX = "UPDATE t SET b = id"
IN_CENTS = "ALTER TABLE t ALTER a TYPE bigint USING a * 100"
WIDEN = "ALTER TABLE t ALTER id TYPE bigint"


def failed(database, root, *versions, first=T):
    upgrade = Upgrade(database, root, first, *versions)
    with pytest.raises(tschema.TschemaError, match="failed at"):
        upgrade()
    return upgrade


def first_row(database, columns="a"):
    return database.query(f"SELECT {columns} FROM t WHERE id = 1")[0]


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_a_statement_that_ran_is_not_run_again_by_the_version_that_it_was_moved_to(backend, new_database, tmp_path):
    upgrade = failed(new_database(backend), tmp_path, [BUMP, UNIQUE])
    write_versions(tmp_path, {"1.1": [ADD_C], "1.2": [BUMP]})

    with pytest.raises(tschema.TschemaError, match=r"v1\.2/up\.sql:1: this statement has run already"):
        upgrade()

    write_versions(tmp_path, {"1.1": [BUMP, ADD_C], "1.2": [FIX]})
    upgrade()
    assert first_row(upgrade.database) == (11,)
    assert not unfinished_business(upgrade.database)


def test_after_an_edit_only_what_was_sent_is_asked_about(mysql, tmp_path):
    double = "UPDATE t SET a = a * 2"
    upgrade = failed(mysql, tmp_path, [BUMP, UNIQUE, double])
    write_versions(tmp_path, {"1.1": [FIX, BUMP, UNIQUE, double]})

    asks_about(upgrade, 2)

    upgrade(in_doubt="skip")
    assert first_row(mysql, "a, b") == (22, 1)


def test_a_statement_that_was_spelled_otherwise_is_asked_about(mysql, tmp_path):
    upgrade = failed(mysql, tmp_path, [BUMP, UNIQUE])
    write_versions(tmp_path, {"1.1": ["UPDATE t SET a = 1 + a"]})

    asks_about(upgrade, 1)


def test_a_clause_that_joins_a_merged_statement_after_it_ran_is_not_lost_with_it(postgresql, tmp_path):
    upgrade = failed(postgresql, tmp_path, [IN_CENTS], [WIDEN, UNIQUE])
    write_versions(tmp_path, {"1.2": [WIDEN, ADD_C, "ALTER TABLE t ALTER b TYPE bigint USING b * 2"]})

    asks_about(upgrade, 1)

    upgrade(in_doubt="skip")
    assert first_row(postgresql, "a, b, c") == (1000, 200, None)


def test_the_invalid_index_of_a_merged_plan_goes_when_the_files_no_longer_build_it(postgresql, tmp_path):
    upgrade = failed(postgresql, tmp_path, [IN_CENTS], [WIDEN, UNIQUE])
    write_versions(tmp_path, {"1.2": [WIDEN, "CREATE INDEX by_b ON t (b)"]})

    upgrade()

    assert not tschema.diff(url=postgresql.url, schema_dir=upgrade.files).differences
    assert first_row(postgresql) == (1000,)


@pytest.mark.parametrize(
    ("backend", "steps", "undo"),
    [
        ("postgresql", [ADD_C, "DO $$ BEGIN NULL; END $$"], "ALTER TABLE t DROP c"),
        ("mysql", ["ALTER TABLE t MODIFY a bigint", ADD_C], "ALTER TABLE t MODIFY a int"),
    ],
)
def test_part_of_what_ran_was_undone(backend, steps, undo, new_database, tmp_path):
    upgrade = failed(new_database(backend), tmp_path, [*steps, UNIQUE])
    upgrade.database.execute(undo, FIX)

    upgrade(in_doubt="skip")

    assert not tschema.diff(url=upgrade.database.url, schema_dir=upgrade.files).differences
    assert first_row(upgrade.database, "c") == (None,)


def test_what_a_block_of_the_version_dropped_was_not_undone_by_hand(postgresql, tmp_path):
    upgrade = failed(postgresql, tmp_path, [ADD_C, BUMP, "DO $$ BEGIN ALTER TABLE t DROP c; END $$", UNIQUE])
    postgresql.execute(FIX)

    upgrade()

    assert first_row(postgresql, "*") == (1, 11, 1)


def test_a_change_that_failed_halfway_through_a_table_with_no_rollback(mysql, tmp_path):
    first = ["CREATE TABLE t (id int PRIMARY KEY, a int, b int, CHECK (a < 25)) ENGINE=MyISAM", T[1]]
    upgrade = failed(mysql, tmp_path, ["UPDATE t SET a = a + 10"], first=first)

    asks_about(upgrade, 1)


@pytest.mark.parametrize(
    ("backend", "step"), [("mysql", BUMP), ("postgresql", f"DO $$ BEGIN {BUMP}; END $$"), ("postgresql", BUMP)]
)
def test_rows_that_were_put_back_by_hand_can_be_vouched_for(backend, step, new_database, tmp_path):
    upgrade = failed(new_database(backend), tmp_path, [step, UNIQUE])
    with pytest.raises(tschema.TschemaError, match="Add --in-doubt retry"):
        upgrade(abandon=True)

    assert upgrade(abandon=True, in_doubt="retry").abandoned == "1.1"
    assert not unfinished_business(upgrade.database)


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
@pytest.mark.parametrize("constraint", ["UNIQUE", "CHECK (c > 0)", "REFERENCES t (id)"])
def test_a_column_made_by_hand_without_its_constraint_stops_the_run(constraint, backend, new_database, tmp_path):
    upgrade = Upgrade(new_database(backend), tmp_path, T, [f"{ADD_C} {constraint}"])
    upgrade.database.execute(ADD_C)

    if (backend, constraint[0]) == ("mysql", "R"):  # The server ignores it there.
        assert upgrade().versions == ["1.1"]
    else:
        with pytest.raises(tschema.TschemaError, match=r"not as this statement defines it|Duplicate column"):
            upgrade()


@pytest.mark.parametrize(
    ("backend", "steps", "by_hand"),
    [
        ("postgresql", ["DROP TABLE t", "CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int)"], ADD_C),
        ("mysql", ["ALTER TABLE t DROP b, ADD b bigint"], "ALTER TABLE t MODIFY b bigint"),
    ],
)
def test_a_shape_made_by_hand_does_not_show_that_the_old_values_are_gone(
    backend, steps, by_hand, new_database, tmp_path
):
    upgrade = Upgrade(new_database(backend), tmp_path, T, steps)
    upgrade.database.execute(by_hand)

    asks_about(upgrade, 1)

    upgrade(in_doubt="retry")
    assert upgrade.database.query("SELECT count(b) FROM t") == [(0,)]


GUARDED = "DO $$ BEGIN ALTER TABLE t ADD IF NOT EXISTS c int; END $$"


def test_what_a_block_left_is_a_sign_of_another_tools_run(postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, T, [GUARDED, BUMP, "ALTER TABLE t ADD d int"])
    postgresql.execute(GUARDED, BUMP)

    asks_about(upgrade, 2)


def test_a_guarded_block_copes_with_its_column_being_there(postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, T, [GUARDED, "ALTER TABLE t ADD d int", BUMP])
    postgresql.execute(ADD_C)

    upgrade()

    assert first_row(postgresql) == (11,)


@pytest.mark.parametrize(
    ("loop", "guarded"),
    [
        ("format('CREATE TABLE log_%s (id int)', i)", "CREATE TABLE IF NOT EXISTS log_1 (id int)"),
        ("'CREATE TABLE log_' || i || ' (id int)'", "CREATE TABLE IF NOT EXISTS log_1 (id int)"),
        ("format('ALTER TABLE %I ADD c int', chr(115 + i))", "ALTER TABLE t ADD IF NOT EXISTS c int"),
    ],
)
def test_what_an_earlier_loop_made_is_no_sign_of_a_run(loop, guarded, postgresql, tmp_path):
    block = f"DO $$ BEGIN FOR i IN 1..1 LOOP EXECUTE {loop}; END LOOP; END $$"
    upgrade = Upgrade(postgresql, tmp_path, [*T, block], [BUMP, guarded, BUMP])

    upgrade()

    assert first_row(postgresql) == (12,)


def test_after_an_edit_a_column_that_has_its_old_shape_is_dropped_unasked(mysql, tmp_path):
    remade = ["ALTER TABLE t DROP a", "ALTER TABLE t ADD a bigint"]
    upgrade = failed(mysql, tmp_path, [ADD_C, UNIQUE, *remade])
    write_versions(tmp_path, {"1.1": ["ALTER TABLE t ADD d int", ADD_C, *remade]})

    upgrade()

    assert first_row(mysql, "a, c, d") == (None, None, None)
