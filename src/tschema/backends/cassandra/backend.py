"""Cassandra's backend."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tschema.backends.backend import Backend

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tschema.backends.comparer import Comparer
    from tschema.backends.connection import Connection, Server
    from tschema.backends.health import Health
    from tschema.backends.lock import Lock
    from tschema.backends.parser import Parser
    from tschema.backends.records import Records
    from tschema.backends.session import Limits, Session
    from tschema.backends.target import Target
    from tschema.model.action import Action
    from tschema.model.cost import Cost
    from tschema.model.difference import Difference, Repair
    from tschema.model.schema import Schema
    from tschema.model.table import Size


class Cassandra(Backend):
    name = "cassandra"
    title = "Cassandra"
    container = "keyspace"
    suffix = ".cql"
    ordered_columns = False

    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        from tschema.backends.cassandra.connect import connect

        return connect(target, writable=writable)

    def check_server(self, target: Target) -> Server:
        from tschema.backends.cassandra.connect import check_server

        return check_server(target)

    def create_database(
        self,
        target: Target,
        *,
        default_database: str | None = None,
        replication: str | None = None,
        datacenter: str | None = None,
    ) -> bool:
        from tschema.backends.cassandra.keyspace import create_keyspace

        return create_keyspace(target, replication, datacenter)

    def drop_database(self, target: Target, *, default_database: str | None = None) -> bool:
        from tschema.backends.cassandra.keyspace import drop_keyspace

        return drop_keyspace(target)

    def records(self, connection: Connection) -> Records:
        from tschema.backends.cassandra.connect import CassandraConnection
        from tschema.backends.cassandra.records import CassandraRecords

        assert isinstance(connection, CassandraConnection)
        return CassandraRecords(connection)

    def session(self, records: Records, limits: Limits) -> Session:
        from tschema.backends.cassandra.records import CassandraRecords
        from tschema.backends.cassandra.session import CassandraSession

        assert isinstance(records, CassandraRecords)
        return CassandraSession(records, limits)

    def lock(self, session: Session) -> Lock:
        from tschema.backends.cassandra.lock import CassandraLock
        from tschema.backends.cassandra.session import CassandraSession

        assert isinstance(session, CassandraSession)
        return CassandraLock(session)

    def lock_holder(self, records: Records) -> str | None:
        from tschema.backends.cassandra.lock import holder_of
        from tschema.backends.cassandra.records import CassandraRecords

        assert isinstance(records, CassandraRecords)
        return holder_of(records)

    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        from tschema.backends.cassandra.inspect import inspect

        return inspect(connection, namespaces)

    def sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.cassandra.inspect import sizes

        return sizes(connection)

    def health(self, connection: Connection) -> Health:
        from tschema.backends.cassandra.connect import CassandraConnection
        from tschema.backends.cassandra.health import CassandraHealth

        assert isinstance(connection, CassandraConnection)
        return CassandraHealth(connection)

    def parser(self, schema: Schema) -> Parser:
        from tschema.backends.cassandra.parse import CassandraParser

        return CassandraParser(schema)

    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        from tschema.backends.cassandra.compare import make_comparer

        return make_comparer(expected, actual)

    def quote_if_needed(self, name: str) -> str:
        from tschema.backends.cassandra.names import quote

        return quote(name)

    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.cassandra.ddl import repair

        return repair(differences, expected, actual)

    def costs(self, actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
        from tschema.backends.cassandra.cost import costs

        return costs(actions, before, settings)
