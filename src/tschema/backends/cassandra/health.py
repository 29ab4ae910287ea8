"""Facts about a cluster's health, from the system tables."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from tschema.backends.cassandra.agreement import schema_versions, wait_for_agreement
from tschema.backends.cassandra.connect import CassandraConnection
from tschema.backends.health import Replication, Unreadable
from tschema.errors import ServerError


def replication(connection: CassandraConnection) -> Iterator[Replication | Unreadable]:
    """Of the keyspace that the connection is to, unless it is one of Cassandra's own."""
    keyspace = connection.keyspace
    if keyspace == "system" or keyspace.startswith("system_"):
        return
    if connection.server().flavour == "Amazon Keyspaces":
        yield Unreadable("Amazon Keyspaces manages replication itself")
        return
    query = "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = %s"
    ((stored,),) = connection.query(query, [keyspace])
    settings = dict(stored)
    strategy = settings.pop("class").rpartition(".")[2]
    # Transient replication is written as `3/1`.
    numbers = {key: value.partition("/")[0] for key, value in settings.items()}
    factors = {None if key == "replication_factor" else key: int(n) for key, n in numbers.items() if n.isdigit()}
    nodes = Counter(host.datacenter for host in connection.cluster.metadata.all_hosts() if host.datacenter)
    yield Replication(keyspace, strategy, factors, dict(nodes))


def disagreements(connection: CassandraConnection) -> Iterator[dict[str, list[str]]]:
    """The nodes by schema version, if they still differ once a change under way has had time to spread."""
    with suppress(ServerError):
        wait_for_agreement(connection)
        return
    if len(versions := schema_versions(connection)) > 1:
        yield versions
