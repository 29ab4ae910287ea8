"""Which of a Cassandra cluster's nodes are used, and how a keyspace is replicated over them."""

import pytest
from cassandra.connection import Connection, ConnectionShutdown

from tests.servers.cassandra import cluster
from tschema import TschemaError
from tschema.api.databases import create_database
from tschema.backends import get_backend
from tschema.backends.base.client.session import Limits
from tschema.backends.cassandra.catalog.health import CassandraHealth
from tschema.backends.cassandra.client.agreement import wait_for_agreement
from tschema.backends.url import parse_url
from tschema.errors import ServerError
from tschema.model.events import listening
from tschema.model.statement import Statement

# Starting several more Cassandra nodes takes too long for every run.
pytestmark = pytest.mark.thorough

BACKEND = get_backend("cassandra")


@pytest.fixture(scope="module")
def nodes():
    with cluster(2, durable=False) as running:
        yield running


def connect(node, query=""):
    return BACKEND.connect(parse_url(f"{node.url}/?{query}"))


def nodes_used(connection):
    for pool in connection.driver.update_created_pools():
        pool.result()
    return {host.address for host in connection.driver.get_pool_state()}


def test_peers_are_used_unless_that_is_turned_off(nodes):
    first, second = nodes
    for query, hosts in (
        ("", {first.host, second.host}),
        ("discover_peers=false", {first.host}),
        (f"peer_address={first.host}", {first.host}),
    ):
        with connect(first, query) as connection:
            assert nodes_used(connection) == hosts


def test_requests_stay_with_one_node_so_that_it_is_asked_about_its_own_schema_change(nodes):
    with connect(nodes[0]) as connection:
        assert len(nodes_used(connection)) == 2
        assert len({connection.query("SELECT rpc_address FROM system.local")[0] for _ in range(6)}) == 1


@pytest.mark.parametrize("query", ["", "peer_address=127.0.0.1"])
def test_replication_must_be_stated_and_a_weak_one_is_warned_of(nodes, query):
    said = []
    with nodes[0].database(create=False) as keyspace, listening(lambda event: said.append(event.message)):
        with pytest.raises(TschemaError, match="--replication-factor datacenter1:2"):
            create_database(f"{keyspace.url}?{query}")
        with pytest.raises(TschemaError, match="no datacenter 'dc1'; it has datacenter1"):
            create_database(f"{keyspace.url}?{query}", replication="datacenter1:2,dc1:1")
        assert create_database(f"{keyspace.url}?{query}", replication="1")
    assert ["SimpleStrategy" in said[0], "losing one node" in said[1]] == [True, True]


def test_a_statement_whose_answer_is_lost_is_not_sent_to_another_node(nodes, monkeypatch):
    send, lost = Connection.send_msg, []

    def lose_first_answer(connection, message, request_id, cb, **options):
        if lost or not getattr(message, "query", "").startswith("UPDATE"):
            return send(connection, message, request_id, cb, **options)
        lost.append(message)
        return send(connection, message, request_id, lambda _: cb(ConnectionShutdown("closed")), **options)

    with nodes[0].database() as keyspace:
        keyspace.execute("CREATE TABLE t (k int PRIMARY KEY, items list<int>)")
        with BACKEND.connect(parse_url(keyspace.url), writable=True) as connection:
            assert len(nodes_used(connection)) == 2
            monkeypatch.setattr(Connection, "send_msg", lose_first_answer)
            session = BACKEND.session(BACKEND.records(connection), Limits())
            with pytest.raises(ServerError) as caught:
                session.run(Statement("UPDATE t SET items = items + [1] WHERE k = 1"))
            assert session.failure(caught.value) == "uncertain"
            assert connection.query("SELECT items FROM t") == [([1],)]


def test_what_a_removed_node_leaves_in_the_table_of_peers_is_no_node(nodes):
    with connect(nodes[0], "discover_peers=false&agreement_timeout=5") as connection:
        connection.query(
            "UPDATE system.peers SET schema_version = uuid(), data_center = 'old' WHERE peer = '127.0.0.9'"
        )
        try:
            wait_for_agreement(connection)
            assert connection.nodes_by_datacenter() == {"datacenter1": 2}
        finally:
            connection.query("DELETE FROM system.peers WHERE peer = '127.0.0.9'")


def test_nodes_behind_one_address_are_all_counted_against_the_replication(nodes):
    query = f"peer_address={nodes[0].host}"
    with nodes[0].database() as keyspace, BACKEND.connect(parse_url(f"{keyspace.url}?{query}")) as connection:
        assert [each.nodes for each in CassandraHealth(connection).replication()] == [{"datacenter1": 2}]


def test_an_unknown_local_datacenter_is_named(nodes):
    with pytest.raises(TschemaError, match="no datacenter 'west'; it has datacenter1"):
        connect(nodes[0], "datacenter=west")


def test_with_a_node_down_the_other_contact_point_and_a_lower_consistency_serve(nodes, cli):
    first, second = nodes
    with first.database() as keyspace:
        flags = ["--ep", f"{second.host}, {first.host}", "-p", first.port, "-k", keyspace.name]
        assert cli(*flags, "setup", "-v", "0.0", program="temporal-cassandra-tool").code == 0
        with connect(second) as connection:
            assert len(nodes_used(connection)) == 2
            second.stop()
            assert connection.query("SELECT rpc_address FROM system.local") == [(first.host,)]
        assert cli(*flags, "vh", program="temporal-cassandra-tool").code == 0
        status = [*flags, "status", "--format=json"]
        assert cli(*status, program="temporal-cassandra-tool").code == 1
        lower = cli(*status, env={"TSCHEMA_CONSISTENCY": "one"}, program="temporal-cassandra-tool")
        assert lower.json["version"] == "0.0"
