"""The five backends behind one interface.

Each is a package with the same file names, and each file is imported only when it is first needed:

- `connect`: open a connection; create and drop a database
- `records`: the version tables
- `session`, `lock`: run a migration's statements, one run at a time
- `parse`: statements to the model
- `inspect`: a live database to the model
- `compare`: which differences are real
- `ddl`: the model to statements
- `cost`: what a statement rewrites, scans, blocks or destroys
- `merging`: how ALTER TABLE combines changes, where it can
- `health`: facts about a live database, for lint
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from tschema.errors import TschemaError

if TYPE_CHECKING:
    from tschema.backends.comparer import Comparer
    from tschema.backends.connection import Connection, Server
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


@dataclass(frozen=True)
class Backend:
    name: str
    title: str
    #: What it calls the thing that holds a schema.
    container: str = "database"
    default_port: int | None = None
    #: The ending of its schema files.
    suffix: str = ".sql"
    quote_mark: str = '"'
    #: DDL can be rolled back.
    transactional_ddl: bool = False
    #: Changes to one table can be merged into one statement, with the help of its `merging` module.
    merges: bool = False
    #: Its schema is a list of statements, not a JSON document.
    has_statements: bool = True
    #: The database is a file, and holds all of an application's stores.
    embedded: bool = False
    #: Columns stay in the order in which they were declared.
    ordered_columns: bool = True
    #: An integer type's name says how large a number it holds.
    sized_integers: bool = True
    #: A table can hide rows from some roles.
    row_security: bool = False
    #: Where a database holds several schemas: the one that unqualified names belong to, unless told otherwise.
    default_namespace: str | None = None

    def part(self, name: str) -> Any:
        """One of the backend's modules."""
        return import_module(f"{__name__}.{self.name}.{name}")

    def quote(self, name: str) -> str:
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def connect(self, target: "Target", *, writable: bool = False) -> "Connection":
        """Connects to a database that exists, or raises DatabaseMissingError."""
        return cast("Connection", self.part("connect").connect(target, writable=writable))

    def check_server(self, target: "Target") -> "Server":
        return cast("Server", self.part("connect").check_server(target))

    def create_database(self, target: "Target", **options: str | None) -> bool:
        """False if it was there already."""
        return bool(self.part("connect").create_database(target, **options))

    def drop_database(self, target: "Target", **options: str | None) -> bool:
        """False if it was not there."""
        return bool(self.part("connect").drop_database(target, **options))

    def records(self, connection: "Connection") -> "Records":
        return cast("Records", self.part("records").make_records(connection))

    def session(self, records: "Records", limits: "Limits") -> "Session":
        return cast("Session", self.part("session").make_session(records, limits))

    def lock(self, session: "Session") -> "Lock":
        return cast("Lock", self.part("lock").make_lock(session))

    def lock_holder(self, records: "Records") -> str | None:
        """Who has the migration lock now, if anyone. It writes nothing."""
        return cast("str | None", self.part("lock").holder_of(records))

    def parser(self, schema: "Schema") -> "Parser":
        return cast("Parser", self.part("parse").make_parser(schema))

    def inspect(self, connection: "Connection", namespaces: Sequence[str] = ()) -> "Schema":
        """The live schema without the bookkeeping tables, in a fixed number of queries."""
        return cast("Schema", self.part("inspect").inspect(connection, namespaces))

    def sizes(self, connection: "Connection") -> "dict[str, Size]":
        """The catalog's estimate for each table. No table is scanned."""
        return cast("dict[str, Size]", self.part("inspect").sizes(connection))

    def comparer(self, expected: "Schema", actual: "Schema") -> "Comparer":
        return cast("Comparer", self.part("compare").make_comparer(expected, actual))

    def costs(
        self, actions: "Sequence[Action]", before: "Schema", settings: Mapping[str, str] | None = None
    ) -> "list[Cost]":
        """What each action of one statement costs a table with rows. `settings` are what earlier statements SET."""
        return cast("list[Cost]", self.part("cost").costs(actions, before, settings or {})) if actions else []

    def repair(self, differences: "Sequence[Difference]", expected: "Schema", actual: "Schema") -> "list[Repair]":
        """The statements that turn `actual` into `expected`, in an order in which they can run."""
        return cast("list[Repair]", self.part("ddl").repair(differences, expected, actual))


BACKENDS = {
    backend.name: backend
    for backend in (
        Backend(
            "postgresql",
            "PostgreSQL",
            default_port=5432,
            transactional_ddl=True,
            merges=True,
            row_security=True,
            default_namespace="public",
        ),
        Backend("mysql", "MySQL", default_port=3306, quote_mark="`", merges=True),
        Backend("sqlite", "SQLite", transactional_ddl=True, embedded=True, sized_integers=False),
        Backend("cassandra", "Cassandra", "keyspace", 9042, ".cql", ordered_columns=False),
        Backend("elasticsearch", "Elasticsearch", "index", 9200, ".json", has_statements=False, ordered_columns=False),
    )
}

_OTHER_NAMES = {"postgres": "postgresql", "sqlite3": "sqlite", "cql": "cassandra", "opensearch": "elasticsearch"}


def get_backend(name: str) -> Backend:
    if backend := BACKENDS.get(_OTHER_NAMES.get(name.lower(), name.lower())):
        return backend
    raise TschemaError(f"there is no dialect {name!r}: choose from {', '.join(BACKENDS)}")
