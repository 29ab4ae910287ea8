"""A run on MySQL that stops, and what belonged to its connection."""

import pytest

from tests.mysql.roundtrip import connect
from tests.safety.test_evidence import GATE, PASS_GATE, cents, fail_then_finish
from tests.safety.test_resume import ACCOUNTS, INDEX, Upgrade
from tschema.backends.mysql.session import MysqlSession
from tschema.errors import ServerError


def test_a_resumed_run_warns_that_it_reads_a_variable_again(mysql, tmp_path):
    steps = ["SET @rate = 2", "SELECT max(cents) INTO @most FROM accounts", INDEX, PASS_GATE]
    upgrade = Upgrade(mysql, tmp_path, [*ACCOUNTS, GATE], [*steps, "UPDATE accounts SET cents = @most * @rate"])

    fail_then_finish(upgrade)

    (warning,) = [line for line in upgrade.log.splitlines() if "variable" in line]
    assert "INTO @most" in warning
    assert cents(upgrade) == [10]


def test_after_a_lost_connection_a_statements_fate_is_uncertain(mysql):
    with connect(mysql.url) as connection:
        mysql.execute(f"KILL {connection.driver.connection_id}")
        for send in (connection.query, connection.execute):
            with pytest.raises(ServerError, match="Lost connection") as caught:
                send("SELECT 1")
            assert caught.value.code in MysqlSession.failures["uncertain"]
