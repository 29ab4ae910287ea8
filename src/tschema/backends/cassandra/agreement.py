"""Waits until every node that is up has the same schema."""

import time
from collections import defaultdict

from tschema.backends.cassandra.connect import UNCERTAIN, CassandraConnection
from tschema.backends.options import seconds
from tschema.errors import ServerError

_POLL_SECONDS = 0.05


def schema_versions(connection: CassandraConnection) -> dict[str, list[str]]:
    """The nodes that are not known to be down, by the schema version that they have."""
    # Both reads go to the node that took the last statement, so that one is sure to have its change.
    local = connection.query("SELECT broadcast_address, schema_version FROM system.local")
    peers = connection.peers("peer, schema_version, host_id")
    down = {host.host_id for host in connection.cluster.metadata.all_hosts() if host.is_up is False}
    nodes = defaultdict(list)
    for address, version in (*local, *((peer, version) for peer, version, host_id in peers if host_id not in down)):
        if version is not None:
            nodes[str(version)].append(str(address))
    return nodes


def wait_for_agreement(connection: CassandraConnection) -> None:
    limit = seconds(connection.target, "agreement_timeout", connection.timeout)
    deadline = time.monotonic() + limit
    while len(nodes := schema_versions(connection)) > 1:
        if time.monotonic() > deadline:
            listing = "".join(f"\n  {version}: {', '.join(sorted(nodes[version]))}" for version in sorted(nodes))
            raise ServerError(
                f"the nodes still disagree on the schema after {limit:g} s:{listing}\n"
                "Check them with `nodetool describecluster`, or allow longer with ?agreement_timeout=SECONDS",
                UNCERTAIN,
            )
        time.sleep(_POLL_SECONDS)
