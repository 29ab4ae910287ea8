"""Waits until every node that is up has the same schema."""

import socket
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from uuid import UUID

from tschema.backends.base.client.options import flag, seconds
from tschema.backends.cassandra.client.connect import UNCERTAIN, CassandraConnection
from tschema.errors import ServerError
from tschema.model.events import inform

_POLL_SECONDS = 0.05
# Gossip hears of each node that is up about once a second.
_SHORTEST_SILENCE = 3.0
_LONGEST_SILENCE = 10.0
_CONNECT_SECONDS = 3.0


class _Node(NamedTuple):
    address: str
    id: UUID
    version: UUID


def schema_versions(connection: CassandraConnection) -> dict[str, list[str]]:
    """The nodes that are not known to be down, by the schema version that they have."""
    versions = defaultdict(list)
    for node in _nodes(connection):
        versions[str(node.version)].append(node.address)
    return versions


def wait_for_agreement(connection: CassandraConnection) -> None:
    limit = seconds(connection.target, "agreement_timeout", connection.timeout)
    silence = max(_SHORTEST_SILENCE, min(limit / 2, _LONGEST_SILENCE))
    deadline, watch = time.monotonic() + limit, None
    while len(nodes := schema_versions(connection)) > 1:
        if watch and time.monotonic() > watch.start + silence:
            watch.set_aside_silent_nodes()
            watch = None
        elif time.monotonic() > deadline:
            listing = "".join(f"\n  {version}: {', '.join(sorted(nodes[version]))}" for version in sorted(nodes))
            raise ServerError(
                f"the nodes still disagree on the schema after {limit:g} s:{listing}\n"
                "Check them with `nodetool describecluster`, or allow longer with ?agreement_timeout=SECONDS",
                UNCERTAIN,
            )
        else:
            watch = watch or _Watch(connection)
            time.sleep(_POLL_SECONDS)


def _nodes(connection: CassandraConnection) -> list[_Node]:
    """The one that answers comes first."""
    # Both reads go to the node that took the last statement, so that one is sure to have its change.
    local = connection.query("SELECT broadcast_address, host_id, schema_version FROM system.local")
    down = {host.host_id for host in connection.cluster.metadata.all_hosts() if host.is_up is False}
    peers = [
        (address, id_, version)
        for address, id_, version in connection.peers("peer, host_id, schema_version")
        if id_ not in down and (id_, version) not in connection.silent_nodes
    ]
    return [_Node(str(address), id_, version) for address, id_, version in (*local, *peers) if version]


class _Watch:
    """The driver is not told of a node that was down all along, unless it uses it: not in another datacenter, say.

    Such a node lags for a while and shows no sign of life. Being out of reach is not enough, as a firewall does that.
    """

    def __init__(self, connection: CassandraConnection) -> None:
        self._connection = connection
        self._nodes = _nodes(connection)
        self._heartbeats = self._read_heartbeats()
        self.start = time.monotonic()

    def set_aside_silent_nodes(self) -> None:
        own, *peers = _nodes(self._connection)
        lagging = [node for node in peers if node.version != own.version and node in self._nodes]
        heartbeats = self._read_heartbeats()

        def is_silent(node: _Node) -> bool:
            before, now = self._heartbeats.get(str(node.id)), heartbeats.get(str(node.id))
            return before == now if before and now else self._is_out_of_reach(node)

        with ThreadPoolExecutor(len(lagging) or 1) as pool:
            for node, silent in zip(lagging, pool.map(is_silent, lagging), strict=True):
                if silent:
                    self._connection.silent_nodes.add((node.id, node.version))
                    inform(f"not waiting for the node {node.address}, which seems to be down")

    def _read_heartbeats(self) -> dict[str, tuple[int, int]]:
        """By node. There are none before Cassandra 4.1, or for a role that may not read them."""
        try:
            rows = self._connection.query("SELECT host_id, generation, heartbeat FROM system_views.gossip_info")
        except ServerError:
            return {}
        return {str(id_): (generation, heartbeat) for id_, generation, heartbeat in rows}

    def _is_out_of_reach(self, node: _Node) -> bool:
        """False where the target says not to contact peers at their own addresses."""
        target, hosts = self._connection.target, self._connection.cluster.metadata.all_hosts()
        host = next((host for host in hosts if host.host_id == node.id), None)
        if host is None or target.options.get("peer_address") or not flag(target, "discover_peers", default=True):
            return False
        try:
            socket.create_connection(host.endpoint.resolve(), _CONNECT_SECONDS).close()
        except OSError:
            return True
        return False
