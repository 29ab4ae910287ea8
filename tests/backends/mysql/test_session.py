"""A run on MySQL that stops, and what belonged to its connection."""

import pytest

from tests.backends.mysql.roundtrip import connect
from tests.migration.support import write_versions
from tests.safety.test_evidence import cents
from tests.safety.test_resume import ACCOUNTS, INDEX, Upgrade
from tschema.backends.mysql.client.session import MysqlSession
from tschema.errors import ServerError, TschemaError

SOURCE = ["CREATE TABLE source (id int AUTO_INCREMENT KEY, n int)", "INSERT INTO source VALUES (1, 77)"]
FROM_ROWS = "SET @n = (SELECT max(n) FROM source)"
USE = "UPDATE accounts SET cents = @n"
PREPARED = ["PREPARE s FROM @sql", "EXECUTE s", "DEALLOCATE PREPARE s"]
OBSTACLE = "ALTER TABLE accounts ADD CHECK (cents > 5)"


def stopped(mysql, root, before, after):
    """An upgrade that has failed between these statements, for a reason that has since been dealt with."""
    upgrade = Upgrade(mysql, root, [*ACCOUNTS, *SOURCE], [*before, OBSTACLE, *after])
    with pytest.raises(TschemaError, match="is violated"):
        upgrade()
    mysql.execute("UPDATE accounts SET cents = 6")
    return upgrade


@pytest.mark.parametrize(
    ("before", "after", "remedy"),
    [
        ([FROM_ROWS, "DROP TABLE source"], [USE], "SET @n"),
        (["SELECT max(n) INTO @N FROM source", "UPDATE source SET n = 0"], [USE], "SET @n"),
        ([FROM_ROWS.replace("@n", "@m"), "SET @a = 1, @n = @m + 0"], [USE], "SET @n"),
        (["INSERT INTO source () VALUES ()", "SET @n = LAST_INSERT_ID()"], [USE], "SET @n"),
        (["SET @n = 0", "UPDATE source SET n = (@n := @n + 1)"], [USE], "SET @n"),
        ([FROM_ROWS], [f"SET @sql = '{USE}'", *PREPARED], "SET @n"),
        (["INSERT INTO source () VALUES ()"], [USE.replace("@n", "LAST_INSERT_ID()")], "SET last_insert_id"),
    ],
)
def test_a_resumed_run_stops_for_a_value_that_it_has_lost(before, after, remedy, mysql, tmp_path):
    upgrade = stopped(mysql, tmp_path, [*before, INDEX], after)
    with pytest.raises(TschemaError, match=rf"put `{remedy} = VALUE;` just before \S+up.sql:{len(before) + 2},"):
        upgrade()
    assert cents(upgrade) == [6]

    write_versions(tmp_path, {"1.1": [*before, INDEX, f"{remedy} = 9", OBSTACLE, *after]})
    upgrade()

    assert cents(upgrade) == [9]


def test_what_can_be_set_as_it_was_needs_no_help(mysql, tmp_path):
    guarded = [f"SET @sql = IF((SELECT count(*) FROM source), '{INDEX}', 'DO 0')", *PREPARED]
    constants = ["SET @old = @@foreign_key_checks, foreign_key_checks = 0", "SET @rate = 2"]
    first = [*constants, *guarded, "INSERT INTO source () VALUES ()", "ALTER TABLE source ADD m int", FROM_ROWS]
    rest = [f"{USE} * @rate WHERE 'LAST_INSERT_ID()' <> ''", "SET foreign_key_checks = @old"]
    upgrade = stopped(mysql, tmp_path, first, rest)

    upgrade()

    (warning,) = [line for line in upgrade.log.splitlines() if "runs again" in line]
    assert FROM_ROWS in warning
    assert cents(upgrade) == [154]


def test_a_needed_setting_that_fails_is_not_passed_over(mysql, tmp_path):
    upgrade = stopped(mysql, tmp_path, [FROM_ROWS], [USE])
    mysql.execute("DROP TABLE source")

    with pytest.raises(TschemaError, match="source' doesn't exist"):
        upgrade()
    assert cents(upgrade) == [6]


def test_after_a_lost_connection_a_statements_fate_is_uncertain(mysql):
    with connect(mysql.url) as connection:
        mysql.execute(f"KILL {connection.driver.connection_id}")
        for send in (connection.query, connection.execute):
            with pytest.raises(ServerError, match="Lost connection") as caught:
                send("SELECT 1")
            assert caught.value.code in MysqlSession.failures["uncertain"]
