"""Runs that share a process: each event names its database, and one run can be stopped without the others."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tschema
from tests.migration.support import recorded, write_versions
from tests.safety.test_evidence import cents
from tests.safety.test_resume import ACCOUNTS, SCALE, Upgrade

COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
ENDLESS = {
    "postgresql": "UPDATE accounts SET cents = 0 WHERE pg_sleep(600) IS NULL",
    "mysql": "INSERT INTO accounts SELECT 2, SLEEP(600)",
    "sqlite": f"UPDATE accounts SET cents = ({COUNT})",
}


@pytest.mark.parametrize("backend", ENDLESS)
def test_one_run_is_cancelled_in_mid_statement_and_another_goes_on(backend, new_database, tmp_path):
    stuck = Upgrade(new_database(backend), tmp_path / "a", ACCOUNTS, [SCALE, ENDLESS[backend], SCALE])
    other = Upgrade(new_database(backend), tmp_path / "b", ACCOUNTS, [SCALE])
    cancel, started, targets = threading.Event(), threading.Event(), set()

    def on_event(event):
        targets.add(event.target)
        if event.number == 2:
            started.set()

    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(tschema.migrate, stuck.database.url, schema_dir=stuck.files, on_event=on_event, cancel=cancel)
        assert started.wait(60)
        assert other().to_version == "1.1"
        cancel.set()
        with pytest.raises(tschema.TschemaError, match=r"(?s)cancelled, in version 1\.1.*run the same command again"):
            run.result(60)

    assert targets == {tschema.status(stuck.database.url, schema_dir=stuck.files).target}
    assert recorded(stuck.database) == "1.0"
    write_versions(tmp_path / "a", {"1.1": [SCALE, SCALE]})
    stuck()
    assert cents(stuck) == [50_000]


def test_a_run_that_waits_for_the_lock_can_be_cancelled(postgresql, tmp_path):
    upgrade = Upgrade(postgresql, tmp_path, ACCOUNTS, [SCALE])
    cancel, errors = threading.Event(), []

    def second_run(event):
        if event.kind == "statement":
            with pytest.raises(tschema.TschemaError) as error:
                tschema.migrate(postgresql.url, schema_dir=upgrade.files, on_event=give_up, cancel=cancel)
            errors.append(str(error.value))

    def give_up(event):
        if event.message.startswith("waiting for"):
            cancel.set()

    tschema.migrate(postgresql.url, schema_dir=upgrade.files, on_event=second_run)

    assert (errors, cents(upgrade)) == (["the run was cancelled while no statement was running"], [500])
