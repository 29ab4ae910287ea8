"""The migration lock, the records and the wait for agreement, on a cluster of two datacenters."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.migration.support import write_versions
from tests.servers.cassandra import cluster, wait_until_joined
from tschema.api.databases import create_database
from tschema.backends import get_backend
from tschema.backends.base.client.session import Limits
from tschema.backends.cassandra.client import agreement
from tschema.backends.url import parse_url

# Starting several more Cassandra nodes takes too long for every run.
pytestmark = pytest.mark.thorough

BACKEND = get_backend("cassandra")
# Without hints, a write that a datacenter has missed stays missed.
SETTINGS = {"hinted_handoff_enabled": False}
TABLE = "CREATE TABLE t (k int PRIMARY KEY, items list<int>)"
APPEND = "UPDATE t SET items = items + [1] WHERE k = 1"


@pytest.fixture(scope="module")
def nodes():
    """The first and the third are in the east."""
    with cluster(3, SETTINGS, datacenters=("east", "west")) as running:
        yield running


def keyspace(nodes, name, replication="east:2,west:1"):
    """Its URL in each datacenter."""
    urls = [f"{node.url}/{name}" for node in nodes[:2]]
    create_database(urls[0], replication=replication)
    return urls


@contextmanager
def stopped(node):
    node.kill()
    try:
        yield
    finally:
        node.start()


def test_of_two_runs_that_race_from_two_datacenters_one_gets_the_lock(nodes):
    def race(lock, start):
        start.wait()
        return lock.try_acquire()

    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        connections = [stack.enter_context(BACKEND.connect(parse_url(url))) for url in keyspace(nodes, "races")]
        sessions = [BACKEND.session(BACKEND.records(connection), Limits()) for connection in connections]
        winners = []
        for _ in range(30):
            locks = [BACKEND.lock(session) for session in sessions]
            won = list(pool.map(race, locks, [threading.Barrier(2)] * 2))
            # After a timeout, only the next try tells.
            winners.append(sum(first or lock.try_acquire() for first, lock in zip(won, locks, strict=True)))
            for lock in locks:
                lock.release()
    assert winners == [1] * 30


def test_runs_that_start_together_in_two_datacenters_apply_each_version_once(nodes, cli, tmp_path):
    files = write_versions(tmp_path, {"1.0": [TABLE], "1.1": [APPEND], "1.2": ["ALTER TABLE t ADD a int"]})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda url: cli("migrate", "--url", url, "-d", files), keyspace(nodes, "both") * 2))
    assert [result.code for result in results] == [0] * 4, results
    with BACKEND.connect(parse_url(f"{nodes[0].url}/both?consistency=ALL")) as connection:
        assert connection.query("SELECT items FROM t") == [([1],)]
        assert [entry.new_version for entry in BACKEND.records(connection).history()][-3:] == ["1.0", "1.1", "1.2"]


def test_a_datacenter_that_was_down_is_not_waited_for_and_then_repeats_nothing(nodes, cli, tmp_path, monkeypatch):
    east, west = keyspace(nodes, "missed")
    files = write_versions(tmp_path, {"1.0": [TABLE]})
    assert cli("migrate", "--url", east, "-d", files).code == 0
    halves = keyspace(nodes, "halves", "east:1,west:1")[0]
    assert cli("migrate", "--url", halves, "-d", files).code == 0
    with stopped(nodes[1]):
        write_versions(tmp_path, {"1.1": ["ALTER TABLE t ADD a int", APPEND]})
        result = cli("migrate", "--url", f"{east}?discover_peers=false", "-d", files)
        assert (result.code, f"not waiting for the node {nodes[1].host}" in result.err) == (0, True), result

        # As for a role that may not read what gossip knows.
        monkeypatch.setattr(agreement._Watch, "_read_heartbeats", lambda _: {})
        with BACKEND.connect(parse_url(f"{east}?agreement_timeout=6")) as connection:
            assert len(agreement.schema_versions(connection)) == 2
            agreement.wait_for_agreement(connection)
            assert len(agreement.schema_versions(connection)) == 1

        refused = cli("migrate", "--url", halves, "-d", files)
        assert (refused.code, "--no-lock" in refused.err) == (1, True), refused
        assert cli("migrate", "--url", halves, "-d", files, "--no-lock").code == 0
    wait_until_joined(nodes)
    assert nodes[1].query("SELECT curr_version FROM missed.schema_version") == [("1.0",)]
    result = cli("migrate", "--url", west, "-d", files)
    assert (result.code, "nothing to do" in result.out + result.err) == (0, True), result
    assert nodes[0].query("SELECT items FROM missed.t") == [([1],)]
