"""MySQL's backend."""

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
    from tschema.backends.base.merging import Merging
    from tschema.backends.base.online import Online
    from tschema.backends.base.parser import Parser
    from tschema.model.action import Action
    from tschema.model.cost import Cost
    from tschema.model.difference import Difference, Rename, Repair
    from tschema.model.privileges import Settled
    from tschema.model.schema import Schema
    from tschema.model.statement import Statement
    from tschema.model.table import Size


class Mysql(Backend):
    name = "mysql"
    title = "MySQL"
    fills_required_columns = True
    has_privileges = True
    unheld_clauses = ("TABLESPACE", "DIRECTORY", "DEFINER", "STARTS", "ENDS")

    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        from tschema.backends.mysql.client.connect import connect

        return connect(target, writable=writable)

    def check_server(self, target: Target) -> Server:
        from tschema.backends.mysql.client.connect import check_server

        return check_server(target)

    def create_database(
        self,
        target: Target,
        *,
        default_database: str | None = None,
        replication: str | None = None,
        datacenter: str | None = None,
    ) -> bool:
        from tschema.backends.mysql.client.connect import create_database

        return create_database(target, default_database)

    def missing_right_to_create(
        self, target: Target, statements: Sequence[Statement], replication: str | None
    ) -> str | None:
        from tschema.backends.mysql.client.rights import missing_right_to_create

        return missing_right_to_create(target, statements)

    def drop_database(self, target: Target, *, default_database: str | None = None) -> bool:
        from tschema.backends.mysql.client.connect import drop_database

        return drop_database(target, default_database)

    def records(self, connection: Connection) -> Records:
        from tschema.backends.mysql.client.records import MysqlRecords

        return MysqlRecords(connection)

    def session(self, records: Records, limits: Limits) -> Session:
        from tschema.backends.mysql.client.session import MysqlSession

        return MysqlSession(records, limits)

    def lock(self, session: Session) -> Lock:
        from tschema.backends.mysql.client.lock import MysqlLock

        return MysqlLock(session)

    def lock_holder(self, records: Records) -> str | None:
        from tschema.backends.mysql.client.lock import holder_of

        return holder_of(records)

    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        from tschema.backends.mysql.catalog.inspect import inspect

        return inspect(connection, namespaces)

    def columns(self, connection: Connection) -> Columns:
        from tschema.backends.mysql.catalog.columns import MysqlColumns

        return MysqlColumns(connection)

    def sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.mysql.catalog.inspect import sizes

        return sizes(connection)

    def health(self, connection: Connection) -> Health:
        from tschema.backends.mysql.catalog.health import MysqlHealth

        return MysqlHealth(connection)

    def parser(self, schema: Schema) -> Parser:
        from tschema.backends.mysql.parser.parse import MysqlParser

        return MysqlParser(schema)

    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        from tschema.backends.mysql.compare.comparer import make_comparer

        return make_comparer(expected, actual)

    def privileges(self, expected: Schema, actual: Schema, one_installer: bool = False) -> tuple[Settled, Settled]:
        from tschema.backends.mysql.privileges import settled

        return settled(expected, actual)

    def role_name(self, written: str) -> str:
        from tschema.backends.mysql.privileges import account_of

        return account_of(written)

    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.mysql.ddl.repair import repair

        return repair(differences, expected, actual)

    def safe_repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.mysql.ddl.staging import safe_repair

        return safe_repair(differences, expected, actual)

    def rename(self, wanted: Rename, schema: Schema, goal: Schema) -> list[str]:
        from tschema.backends.mysql.ddl.renaming import rename

        return rename(wanted, schema)

    def costs(self, actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
        from tschema.backends.mysql.changes.cost import costs

        return costs(actions, before, settings)

    def changes_type(self, action: Action, before: Schema) -> bool:
        from tschema.backends.mysql.changes.cost import changes_type

        return changes_type(action, before)

    def merging(self) -> Merging | None:
        from tschema.backends.mysql.changes.merging import MysqlMerging

        return MysqlMerging()

    def online(self) -> Online:
        from tschema.backends.mysql.online.online import MysqlOnline

        return MysqlOnline()
