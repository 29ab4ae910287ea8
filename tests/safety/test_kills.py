"""However a run of the bundled schemas ends, running it again gives what a clean run gives."""

import random
import signal
import time

import pytest

import tschema
from tests.migration.support import assert_same_outcome, recorded
from tests.safety.cutting import Cutter
from tests.samples import sampled
from tests.servers.cassandra import Cassandra
from tests.servers.mysql import MySQL
from tests.servers.postgresql import PostgreSQL
from tests.temporal.rows import add_row_to_each_table
from tests.temporal.stores import CASSANDRA, MYSQL, MYSQL_VISIBILITY, POSTGRESQL, POSTGRESQL_VISIBILITY, SQLITE

STORES = [POSTGRESQL, POSTGRESQL_VISIBILITY, MYSQL, MYSQL_VISIBILITY, SQLITE, CASSANDRA]
#: With rows, PostgreSQL runs a statement at a time, and both it and MySQL can merge.
WAYS = [(store, "stepwise") for store in STORES] + [(store, "merged") for store in STORES[1:4]]
WAYS += [(POSTGRESQL, "empty"), (POSTGRESQL_VISIBILITY, "empty")]
SAMPLED_SHARE = 0.01


def install_and_upgrade(store, database, way, attempt):
    options = {"store": store.name, "merge": way == "merged"}
    attempt(lambda: tschema.migrate(database.url, version=store.versions[0], **options))
    if way != "empty":
        add_row_to_each_table(database, 1)
    attempt(lambda: tschema.migrate(database.url, version=store.latest, **options))


@pytest.mark.parametrize(("store", "way"), sampled(WAYS, 3), ids=str)
def test_a_run_cut_off_at_a_write_is_finished_by_the_next(store, way, new_database, thorough, sample_seed):
    reference, database = new_database(store.backend), new_database(store.backend)
    install_and_upgrade(store, reference, "stepwise" if way == "merged" else way, lambda run: run())
    chance = random.Random(f"{sample_seed} {store} {way}")
    cutter = Cutter(database, lambda point: thorough or chance.random() < SAMPLED_SHARE or len(cutter.seen) == 70)

    install_and_upgrade(store, database, way, cutter.run_until_done)

    print(f"{store}, {way}: {cutter.cuts} cuts")
    assert cutter.cuts
    assert_same_outcome(database, reference)


def start_and_wait(cli, command, lines):
    """Starts a run, and returns once it has logged this many statements, or has ended."""
    process = cli.start(*command, "--verbose")
    while lines and (line := process.stderr.readline()):
        lines -= b"] " in line and b"skipped" not in line
    return process


@pytest.mark.parametrize("store", [POSTGRESQL_VISIBILITY, MYSQL, SQLITE, CASSANDRA], ids=str)
def test_kill_9_at_random_moments(store, new_database, cli, thorough, sample_seed):
    reference, database = new_database(store.backend), new_database(store.backend, create=False)
    store.migrate(reference, store.latest)
    url = database.url + ("?lock_ttl=3" if store is CASSANDRA else "")
    command = ("migrate", "--url", url, "--store", store.name)
    chance, killed = random.Random(f"{sample_seed} {store}"), 0

    for _ in range(25 if thorough else 2):
        process = start_and_wait(cli, command, chance.randint(1, 6 if thorough else 12))
        time.sleep(chance.random() / 200)
        process.kill()
        code = cli.finish(process).code
        assert code in (0, -signal.SIGKILL)
        killed += code != 0

    print(f"{store}: {killed} kills")
    assert cli(*command).code == 0
    assert killed
    assert_same_outcome(database, reference)


@pytest.mark.parametrize(
    ("server_class", "store"),
    [(PostgreSQL, POSTGRESQL), (MySQL, MYSQL), pytest.param(Cassandra, CASSANDRA, marks=pytest.mark.thorough)],
    ids=lambda value: getattr(value, "backend", ""),
)
def test_a_server_that_crashes_in_mid_run(server_class, store, cli):
    with server_class() as server:
        reference, database = server.database(), server.database()
        store.migrate(reference, store.latest)
        command = ("migrate", "--url", database.url, "--store", store.name)
        process = start_and_wait(cli, command, 8)
        # Held still, so that it cannot finish before the server has gone.
        process.send_signal(signal.SIGSTOP)
        server.kill()
        process.send_signal(signal.SIGCONT)

        crashed = cli.finish(process)
        server.start()

        assert (crashed.code, "run the same command again" in crashed.err) == (1, True), crashed
        assert recorded(database) != store.latest
        assert cli(*command).code == 0
        assert_same_outcome(database, reference)
