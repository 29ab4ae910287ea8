"""Waits until every node that is up has the same schema."""

import time
from collections import defaultdict

from tschema.backends.cassandra.connect import CassandraConnection
from tschema.backends.options import seconds
from tschema.errors import ServerError

_POLL_SECONDS = 0.05


def schema_versions(connection: CassandraConnection) -> dict[str, list[str]]:
    """The nodes that are not known to be down, by the schema version that they have."""
    local = connection.request("SELECT broadcast_address, schema_version FROM system.local")
    # Each node lists the others, so both reads must go to the same one.
    node = local.response_future.coordinator_host
    hosts = connection.cluster.metadata.all_hosts()
    coordinator = next((host for host in hosts if node in (host, host.endpoint)), None)
    peers = connection.request("SELECT peer, schema_version, host_id FROM system.peers", host=coordinator)
    down = {host.host_id for host in hosts if host.is_up is False}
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
                "uncertain",
            )
        time.sleep(_POLL_SECONDS)
