"""Facts about a cluster's health, from the system tables."""

from collections.abc import Iterator
from contextlib import suppress

from tschema.backends.cassandra.agreement import schema_versions, wait_for_agreement
from tschema.backends.cassandra.connect import AMAZON, CassandraConnection
from tschema.backends.health import Replication, Unreadable
from tschema.errors import ServerError


def replication(connection: CassandraConnection) -> Iterator[Replication | Unreadable]:
    """Of the keyspace that the connection is to, unless it is one of Cassandra's own."""
    keyspace = connection.keyspace
    if keyspace == "system" or keyspace.startswith("system_"):
        return
    if connection.server().flavour == AMAZON:
        yield Unreadable("Amazon Keyspaces manages replication itself")
        return
    settings = connection.replication(keyspace)
    strategy = settings.pop("class")
    # Transient replication is written as `3/1`.
    numbers = {key: value.partition("/")[0] for key, value in settings.items()}
    factors = {None if key == "replication_factor" else key: int(n) for key, n in numbers.items() if n.isdigit()}
    yield Replication(keyspace, strategy, factors, dict(connection.nodes_by_datacenter()))


def disagreements(connection: CassandraConnection) -> Iterator[dict[str, list[str]]]:
    """The nodes by schema version, if they still differ once a change under way has had time to spread."""
    with suppress(ServerError):
        wait_for_agreement(connection)
        return
    if len(versions := schema_versions(connection)) > 1:
        yield versions
