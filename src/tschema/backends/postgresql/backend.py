"""PostgreSQL's backend."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tschema.backends.base.backend import Backend

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from tschema.backends.base.client.connection import Connection, Server
    from tschema.backends.base.client.lock import Lock
    from tschema.backends.base.client.records import Records
    from tschema.backends.base.client.session import Limits, Session
    from tschema.backends.base.client.target import Target
    from tschema.backends.base.columns import Columns
    from tschema.backends.base.comparer import Comparer
    from tschema.backends.base.health import Health
    from tschema.backends.base.merging import Merging
    from tschema.backends.base.online import Online
    from tschema.backends.base.parser import Parser
    from tschema.model.action import Action
    from tschema.model.cost import Cost
    from tschema.model.difference import Difference, Rename, Repair
    from tschema.model.privileges import Settled
    from tschema.model.safe import SafeStatement
    from tschema.model.schema import Schema, Unchecked
    from tschema.model.statement import Statement
    from tschema.model.table import Size


class Postgresql(Backend):
    name = "postgresql"
    title = "PostgreSQL"
    transactional_ddl = True
    row_security = True
    has_privileges = True
    drops_fields = True
    unheld_clauses = ("TABLESPACE", "TRANSFORM", "CANONICAL", "MULTIRANGE_TYPE_NAME")
    default_namespace = "public"

    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        from tschema.backends.postgresql.client.connect import connect

        return connect(target, writable=writable)

    def check_server(self, target: Target) -> Server:
        from tschema.backends.postgresql.client.connect import check_server

        return check_server(target)

    def create_database(
        self,
        target: Target,
        *,
        default_database: str | None = None,
        replication: str | None = None,
        datacenter: str | None = None,
    ) -> bool:
        from tschema.backends.postgresql.client.connect import create_database

        return create_database(target, default_database)

    def missing_right_to_create(
        self, target: Target, statements: Sequence[Statement], replication: str | None
    ) -> str | None:
        from tschema.backends.postgresql.client.rights import missing_right_to_create

        return missing_right_to_create(target)

    def drop_database(self, target: Target, *, default_database: str | None = None) -> bool:
        from tschema.backends.postgresql.client.connect import drop_database

        return drop_database(target, default_database)

    def records(self, connection: Connection) -> Records:
        from tschema.backends.postgresql.client.connect import PostgresqlConnection
        from tschema.backends.postgresql.client.records import PostgresqlRecords

        assert isinstance(connection, PostgresqlConnection)
        return PostgresqlRecords(connection)

    def session(self, records: Records, limits: Limits) -> Session:
        from tschema.backends.postgresql.client.records import PostgresqlRecords
        from tschema.backends.postgresql.client.session import PostgresqlSession

        assert isinstance(records, PostgresqlRecords)
        return PostgresqlSession(records, limits)

    def needs_transaction(self, sql: str) -> bool:
        from tschema.backends.postgresql.client.session import PostgresqlSession

        return PostgresqlSession.needs_transaction(sql)

    def lock(self, session: Session) -> Lock:
        from tschema.backends.postgresql.client.lock import make_lock
        from tschema.backends.postgresql.client.session import PostgresqlSession

        assert isinstance(session, PostgresqlSession)
        return make_lock(session)

    def lock_holder(self, records: Records) -> str | None:
        from tschema.backends.postgresql.client.lock import holder_of
        from tschema.backends.postgresql.client.records import PostgresqlRecords

        assert isinstance(records, PostgresqlRecords)
        return holder_of(records)

    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        from tschema.backends.postgresql.catalog.inspect import inspect

        return inspect(connection, namespaces)

    def namespaces(self, connection: Connection) -> list[str]:
        from tschema.backends.postgresql.catalog.inspect import list_namespaces

        return list_namespaces(connection)

    def columns(self, connection: Connection) -> Columns:
        from tschema.backends.postgresql.catalog.columns import PostgresqlColumns

        return PostgresqlColumns(connection)

    def sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.postgresql.catalog.sizes import sizes

        return sizes(connection)

    def health(self, connection: Connection) -> Health:
        from tschema.backends.postgresql.catalog.health import PostgresqlHealth

        return PostgresqlHealth(connection)

    def parser(self, schema: Schema) -> Parser:
        from tschema.backends.postgresql.parser.parse import PostgresqlParser

        return PostgresqlParser(schema)

    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        from tschema.backends.postgresql.compare.comparer import make_comparer

        return make_comparer(expected, actual)

    def privileges(self, expected: Schema, actual: Schema, one_installer: bool = False) -> tuple[Settled, Settled]:
        from tschema.backends.postgresql.compare.privileges import settled

        return settled(expected, actual, one_installer)

    def compare_unmodelled(self, expected: Schema, actual: Schema, namespaces: Sequence[str]) -> list[Unchecked | str]:
        if not any(each.attachments or each.unmodelled for each in (expected, actual)):
            return []
        from tschema.backends.postgresql.compare.unmodelled import compare_unmodelled

        return list(compare_unmodelled(expected, actual, namespaces))

    def quote_if_needed(self, name: str) -> str:
        from tschema.backends.postgresql.names import quote

        return quote(name)

    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.postgresql.ddl.repair import repair

        return repair(differences, expected, actual)

    def safe_repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.postgresql.ddl.staging import safe_repair

        return safe_repair(differences, expected, actual)

    def rename(self, wanted: Rename, schema: Schema, goal: Schema) -> list[str]:
        from tschema.backends.postgresql.ddl.renaming import rename

        return rename(wanted, schema, goal)

    def drop_invalid_index(self, table: str, name: str, namespaces: Collection[str]) -> str:
        from tschema.backends.postgresql.ddl.writing import drop_invalid_index

        return drop_invalid_index(table, name, namespaces)

    def costs(self, actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
        from tschema.backends.postgresql.changes.cost import costs

        return costs(actions, before, settings)

    def safe_form(self, sql: str, actions: Sequence[Action], before: Schema) -> list[SafeStatement] | None:
        from tschema.backends.postgresql.changes.safe import safe_form

        return safe_form(sql, actions, before)

    def changes_type(self, action: Action, before: Schema) -> bool:
        from tschema.backends.postgresql.changes.cost import changes_type

        return changes_type(action, before)

    def merging(self) -> Merging | None:
        from tschema.backends.postgresql.changes.merging import PostgresqlMerging

        return PostgresqlMerging()

    def online(self) -> Online:
        from tschema.backends.postgresql.online.online import PostgresqlOnline

        return PostgresqlOnline()
