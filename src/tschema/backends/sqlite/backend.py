"""SQLite's backend."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tschema.backends.base.backend import Backend

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tschema.backends.base.client.connection import Connection, Server
    from tschema.backends.base.client.lock import Lock
    from tschema.backends.base.client.records import Records
    from tschema.backends.base.client.session import Limits, Session
    from tschema.backends.base.client.target import Target
    from tschema.backends.base.columns import Columns
    from tschema.backends.base.comparer import Comparer
    from tschema.backends.base.health import Health
    from tschema.backends.base.parser import Parser
    from tschema.model.action import Action
    from tschema.model.cost import Cost
    from tschema.model.difference import Difference, Rename, Repair
    from tschema.model.schema import Schema
    from tschema.model.statement import Statement
    from tschema.model.table import Size


class Sqlite(Backend):
    name = "sqlite"
    title = "SQLite"
    transactional_ddl = True
    embedded = True
    sized_integers = False

    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        from tschema.backends.sqlite.client.connect import connect

        return connect(target, writable=writable)

    def check_server(self, target: Target) -> Server:
        from tschema.backends.sqlite.client.connect import check_server

        return check_server(target)

    def create_database(
        self,
        target: Target,
        *,
        default_database: str | None = None,
        replication: str | None = None,
        datacenter: str | None = None,
    ) -> bool:
        from tschema.backends.sqlite.client.connect import create_database

        return create_database(target)

    def check_for_new_database(self, statements: Sequence[Statement]) -> None:
        from tschema.backends.sqlite.client.session import check_sendable

        check_sendable(statements, is_utf8=True)

    def missing_right_to_create(
        self, target: Target, statements: Sequence[Statement], replication: str | None
    ) -> str | None:
        from tschema.backends.sqlite.client.session import missing_right_to_create

        return missing_right_to_create(target.database)

    def drop_database(self, target: Target, *, default_database: str | None = None) -> bool:
        from tschema.backends.sqlite.client.connect import drop_database

        return drop_database(target)

    def records(self, connection: Connection) -> Records:
        from tschema.backends.sqlite.client.records import SqliteRecords

        return SqliteRecords(connection)

    def session(self, records: Records, limits: Limits) -> Session:
        from tschema.backends.sqlite.client.session import SqliteSession

        return SqliteSession(records, limits)

    def lock(self, session: Session) -> Lock:
        from tschema.backends.sqlite.client.lock import SqliteLock
        from tschema.backends.sqlite.client.session import SqliteSession

        assert isinstance(session, SqliteSession)
        return SqliteLock(session)

    def lock_holder(self, records: Records) -> str | None:
        from tschema.backends.sqlite.client.lock import holder_of

        return holder_of(records)

    def blocking_holder(self, target: Target) -> str | None:
        from tschema.backends.sqlite.client.lock import blocking_holder

        return blocking_holder(target)

    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        from tschema.backends.sqlite.catalog.inspect import inspect

        return inspect(connection, namespaces)

    def columns(self, connection: Connection) -> Columns:
        from tschema.backends.sqlite.catalog.columns import SqliteColumns

        return SqliteColumns(connection)

    def sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.sqlite.catalog.sizes import sizes

        return sizes(connection)

    def measured_sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.sqlite.catalog.sizes import measured_sizes

        return measured_sizes(connection)

    def health(self, connection: Connection) -> Health:
        from tschema.backends.sqlite.catalog.health import SqliteHealth

        return SqliteHealth(connection)

    def parser(self, schema: Schema) -> Parser:
        from tschema.backends.sqlite.parser.parse import SqliteParser

        return SqliteParser(schema)

    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        from tschema.backends.sqlite.compare import make_comparer

        return make_comparer(expected, actual)

    def quote_if_needed(self, name: str) -> str:
        from tschema.backends.sqlite.names import quote

        return quote(name)

    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.sqlite.ddl.repair import repair

        return repair(differences, expected, actual)

    def rename(self, wanted: Rename, schema: Schema, goal: Schema) -> list[str]:
        from tschema.backends.sqlite.ddl.renaming import rename

        return rename(wanted, schema)

    def costs(self, actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
        from tschema.backends.sqlite.changes import costs

        return costs(actions, before, settings)
