"""However an online upgrade is interrupted, the same command finishes it, and the writers lose nothing."""

import random
import re
import signal

import pytest

from tests.online.halting import FIRST_CHUNK, Point, freeze_at_each, halted, thaw
from tests.online.loaded import ADDITIONS, REWRITE, Upgrade, users_database
from tests.safety.cutting import Cutter
from tests.samples import sampled
from tests.servers.mysql import MySQL
from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgresql import PostgreSQL
from tests.servers.replicas import replicated
from tschema.migration.online import copying

PRIVATE = {"postgresql": PostgreSQL, "mysql": MySQL}
OLDEST = {"postgresql": "12", "mysql": "8.0"}
#: `skip` is the most that may go by; each test draws a number up to it.
ON_BOTH = {
    "prepare": Point("prepare", skip=12),
    "before the trigger": Point("capture", when="before"),
    "copy": Point("copy", skip=12),
    "in a chunk": Point("copy", "^INSERT", skip=2, when="during"),
    "replay": Point("replay", skip=2),
    "index": Point("build", skip=1),
    "in a build": Point("build", "INDEX|UNIQUE", when="during"),
    "verify": Point("verify", skip=10),
    "after the swap": Point("finish", when="before"),
    "clean-up": Point("finish", "DROP TABLE"),
}
POINTS = {
    "postgresql": ON_BOTH | {
        "under the trigger's lock": Point("capture", "^DO", when="during"),
        "after the trigger": Point("capture", "^DO"),
        "mirror": Point("_converge", "pg_stat_activity"),
        "before the swap": Point("swap", "^DO", when="before"),
        "under the lock": Point("swap", "^DO", when="during"),
        "at the swap's commit": Point("swap", "^DO"),
    },
    "mysql": ON_BOTH | {
        "under the trigger's lock": Point("capture", "^CREATE TRIGGER", skip=2),
        "before the swap": Point("swap", "^LOCK TABLES", when="before"),
        "under the lock": Point("swap", "^LOCK TABLES"),
        "before the rename": Point("swap", "^RENAME", when="before"),
        "after the rename": Point("swap", "^RENAME"),
    },
}  # fmt: skip
SAFE_FORMS = {
    "index": ("CREATE UNIQUE INDEX by_v ON t (v)", 1),
    "dropped index": ("DROP INDEX by_s", 1),
    "rebuilt index": ("REINDEX INDEX by_s", 1),
    "check": ("ALTER TABLE t ADD CHECK (v > 0)", 2),
    "foreign key": ("ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES t ON UPDATE CASCADE", 2),
    "not null": ("ALTER TABLE t ALTER v SET NOT NULL", 3),
    "unique": ("ALTER TABLE t ADD UNIQUE (v)", 2),
}
PART = "^(DO|ALTER|CREATE|DROP|REINDEX) "
SERVERS = [*PRIVATE, *(pytest.param(f"{name} oldest", marks=pytest.mark.thorough) for name in PRIVATE)]


@pytest.fixture(scope="module")
def server_of(servers):
    """Gives `postgresql` or `mysql`, or with ` oldest` after it a private server of that version."""
    private = {}

    def find(name):
        backend, _, is_oldest = name.partition(" ")
        if is_oldest and backend not in private:
            private[backend] = PRIVATE[backend](version=OLDEST[backend]).start()
        return private[backend] if is_oldest else servers[backend]

    yield find
    for server in private.values():
        server.close()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, sample_seed):
    monkeypatch.setattr(copying, "FIRST_CHUNK", FIRST_CHUNK)


def on_each_version(backend, cases, count):
    """Only the newest version is in the sample."""
    newest = [pytest.param(backend, *each.values, marks=each.marks) for each in sampled(cases, count)]
    return [*newest, *(pytest.param(f"{backend} oldest", case, marks=pytest.mark.thorough) for case in cases)]


def drawn(backend, name, seed):
    point = POINTS[backend][name]
    return point._replace(skip=random.Random(f"{seed} {name}").randint(0, point.skip))


def kill_at(point, upgrade, ledger):
    with halted(point, signal.SIGKILL, *upgrade.arguments):
        ledger.wait_for_commits(5)


@pytest.mark.thorough
@pytest.mark.parametrize("server", SERVERS)
def test_an_unbroken_copy_under_writers_that_never_rest(server_of, tmp_path, server):
    with users_database(server_of(server)) as database:
        upgrade = Upgrade(database, tmp_path, rows=20_000)
        with upgrade.ledger(rate=None, long_seconds=0.6) as ledger:
            upgrade.run()
        assert upgrade.has_said("has taken the place")
        upgrade.assert_at("1.1", ledger)


@pytest.mark.parametrize("server", SERVERS)
def test_a_copy_that_is_frozen_in_each_phase(server_of, tmp_path, sample_seed, thorough, server):
    with users_database(server_of(server)) as database:
        upgrade = Upgrade(database, tmp_path)
        points = [drawn(database.backend, name, sample_seed) for name in POINTS[database.backend]]
        points = points if thorough else random.Random(sample_seed).sample(points, 4)
        with upgrade.ledger() as ledger:
            freeze_at_each(points, ledger.wait_for_commits, *upgrade.arguments)
            upgrade.run()
        upgrade.assert_at("1.1", ledger)


@pytest.mark.parametrize(
    ("server", "name"), [case for each in POINTS for case in on_each_version(each, POINTS[each], 1)]
)
def test_a_copy_that_is_killed(server_of, tmp_path, sample_seed, server, name):
    with users_database(server_of(server)) as database:
        upgrade = Upgrade(database, tmp_path)
        with upgrade.ledger() as ledger:
            kill_at(drawn(database.backend, name, sample_seed), upgrade, ledger)
            upgrade.run()
        # MySQL cannot set a copy up in one transaction, so it discards one that is half made.
        is_half_made = (database.backend, name) == ("mysql", "prepare") and upgrade.has_said("being set up")
        assert is_half_made or not upgrade.has_said("starts again")
        if name in ("copy", "verify"):
            assert upgrade.has_said("carrying on with the copy")
        upgrade.assert_at("1.1", ledger)


@pytest.mark.parametrize(("server", "name"), on_each_version("postgresql", SAFE_FORMS, 1))
@pytest.mark.parametrize("how", sampled(["killed during", "killed after", "frozen during"], 1))
def test_a_safe_form_that_is_interrupted_in_each_part(server_of, tmp_path, server, name, how):
    change, parts = SAFE_FORMS[name]
    points = [Point("run_safe_form", PART, part, how.split()[1]) for part in range(parts)]
    with users_database(server_of(server)) as database:
        upgrade = Upgrade(database, tmp_path, change)
        with upgrade.ledger() as ledger:
            if how.startswith("frozen"):
                freeze_at_each(points, ledger.wait_for_commits, *upgrade.arguments)
            else:
                for point in points:
                    kill_at(point, upgrade, ledger)
            upgrade.run()
        upgrade.assert_at("1.1", ledger)


@pytest.mark.thorough
@pytest.mark.parametrize("server", SERVERS)
def test_a_copy_that_is_cut_off_at_each_kind_of_write(server_of, tmp_path, server):
    kinds = set()

    def is_new(point):
        kind = point[0], re.sub(r"[\d.]+", "", point[1])[:60]
        return kind not in kinds and not kinds.add(kind)

    with users_database(server_of(server)) as database:
        upgrade, cutter = Upgrade(database, tmp_path), Cutter(database, is_new)
        with upgrade.ledger(rate=40) as ledger:
            cutter.run_until_done(upgrade.run)
        print(f"{cutter.cuts} cuts")
        assert cutter.cuts > 20
        upgrade.assert_at("1.1", ledger)


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        pytest.param(backend, name, marks=() if (backend, name) == ("postgresql", "copy") else pytest.mark.thorough)
        for backend in PRIVATE
        for name in ("copy", "under the lock")
    ],
)
def test_the_server_crashes(servers, tmp_path, backend, name):
    with PRIVATE[backend]() as server, users_database(server) as database:
        upgrade = Upgrade(database, tmp_path)
        with upgrade.ledger() as ledger:
            with halted(POINTS[backend][name], signal.SIGSTOP, *upgrade.arguments) as process:
                before = list(ledger.errors)
                server.kill()
                code, output = thaw(process)
                assert (code, "The same command carries on with it" in output) == (1, True), output
            server.start()
            ledger.wait_for_commits()
            assert len(ledger.errors) > len(before)
            ledger.errors[:] = before
            upgrade.run()
        assert not upgrade.has_said("starts again")
        upgrade.assert_at("1.1", ledger)


@pytest.mark.parametrize("name", sampled(["in a chunk", "mirror", "under the lock", "clean-up"], 1))
def test_through_a_pooler_in_transaction_mode(servers, tmp_path, sample_seed, name):
    with users_database(servers["postgresql"]) as direct, PgBouncer(direct.server) as pooler:
        change = f"{REWRITE['postgresql']}; {ADDITIONS}; CREATE TABLE u (id int); ALTER TABLE t ALTER s SET NOT NULL"
        upgrade = Upgrade(pooler.database(direct.name, create=False), tmp_path, f"{change}; CREATE INDEX ON t (v, s)")
        with upgrade.ledger() as ledger:
            kill_at(drawn("postgresql", name, sample_seed), upgrade, ledger)
            upgrade.run()
        upgrade.assert_at("1.1", ledger)


@pytest.mark.thorough
@pytest.mark.parametrize("server", SERVERS)
def test_a_replica_ends_up_equal(servers, tmp_path, sample_seed, server):
    backend, _, is_oldest = server.partition(" ")
    with replicated(backend, OLDEST[backend] if is_oldest else None) as pair, users_database(pair.primary) as database:
        upgrade = Upgrade(database, tmp_path)
        with upgrade.ledger() as ledger:
            kill_at(drawn(backend, "copy", sample_seed), upgrade, ledger)
            upgrade.run()
        upgrade.assert_at("1.1", ledger)
        pair.catch_up()
        upgrade.database = pair.replica.database(database.name, create=False)
        upgrade.assert_at("1.1")
        assert upgrade.database.query("SELECT * FROM t ORDER BY id") == database.query("SELECT * FROM t ORDER BY id")
