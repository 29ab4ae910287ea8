"""Facts about a cluster's health, from the system tables."""

from collections.abc import Iterator
from contextlib import suppress

from tschema.backends.base.health import Health, Replication, Unreadable
from tschema.backends.cassandra.client.agreement import schema_versions, wait_for_agreement
from tschema.backends.cassandra.client.connect import AMAZON, CassandraConnection
from tschema.errors import ServerError


class CassandraHealth(Health):
    """Reads a keyspace's replication, and whether the nodes agree on the schema."""

    def __init__(self, connection: CassandraConnection) -> None:
        self._connection = connection

    def replication(self) -> Iterator[Replication | Unreadable]:
        """Of the keyspace that the connection is to, unless it is one of Cassandra's own."""
        keyspace = self._connection.keyspace
        if keyspace == "system" or keyspace.startswith("system_"):
            return
        if self._connection.server().flavour == AMAZON:
            yield Unreadable("Amazon Keyspaces manages replication itself")
            return
        settings = self._connection.replication(keyspace)
        strategy = settings.pop("class")
        # Transient replication is written as `3/1`.
        numbers = {key: value.partition("/")[0] for key, value in settings.items()}
        factors = {None if key == "replication_factor" else key: int(n) for key, n in numbers.items() if n.isdigit()}
        yield Replication(keyspace, strategy, factors, dict(self._connection.nodes_by_datacenter()))

    def disagreements(self) -> Iterator[dict[str, list[str]]]:
        """The nodes by schema version, if they still differ once a change under way has had time to spread."""
        with suppress(ServerError):
            wait_for_agreement(self._connection)
            return
        if len(versions := schema_versions(self._connection)) > 1:
            yield versions
