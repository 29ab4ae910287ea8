"""The interface that each server's backend implements.

A subclass imports inside each method, so that a command loads no driver or parser that it does not use.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from tschema.errors import TschemaError
from tschema.syntax.dialects import DIALECTS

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


class Backend(ABC):
    """One kind of server. Shared code asks about these capabilities, and does not test the name."""

    name: str
    title: str
    #: What the server calls the thing that holds a schema.
    container = "database"
    #: The ending of its schema files.
    suffix = ".sql"
    #: DDL can be rolled back.
    transactional_ddl = False
    #: Its schema is a list of statements, not a JSON document.
    has_statements = True
    #: The database is a file, and holds all of an application's stores.
    embedded = False
    #: A statement can keep other connections from writing to its table.
    locks_tables = True
    #: Taking the migration lock writes to the database.
    stores_lock = False
    #: Columns stay in the order in which they were declared.
    ordered_columns = True
    #: An integer type's name says how large a number it holds.
    sized_integers = True
    #: A new NOT NULL column with no default is filled with zeros or empty strings, and not refused.
    fills_required_columns = False
    #: A table can hide rows from some roles.
    row_security = False
    #: The model holds who may do what.
    has_privileges = False
    #: A field can be taken out of a composite type.
    drops_fields = False
    #: The keywords of the clauses that its parser passes over, each of which is followed by a value.
    unheld_clauses: tuple[str, ...] = ()
    #: Where a database holds several schemas: the one that unqualified names belong to, unless told otherwise.
    default_namespace: str | None = None

    # The client

    @abstractmethod
    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        """Connects to a database that exists, or raises DatabaseMissingError."""

    @abstractmethod
    def check_server(self, target: Target) -> Server:
        """Logs in, whether or not the database exists."""

    def create_database(
        self,
        target: Target,
        *,
        default_database: str | None = None,
        replication: str | None = None,
        datacenter: str | None = None,
    ) -> bool:
        """Creates the database, and returns False if it was there already."""
        raise self._lacks("databases")

    def check_for_new_database(self, statements: Sequence[Statement]) -> None:  # noqa: B027
        """Raises if these statements could not be sent, before a database is made for them."""

    def missing_right_to_create(
        self, target: Target, statements: Sequence[Statement], replication: str | None
    ) -> str | None:
        """Says why this user could not create the database and run these in it. It raises as creating would."""
        return None

    def drop_database(self, target: Target, *, default_database: str | None = None) -> bool:
        """Drops the database, and returns False if it was not there."""
        raise self._lacks("databases")

    def records(self, connection: Connection) -> Records:
        """Returns the reader and writer of the version tables."""
        raise self._lacks("version tables")

    def session(self, records: Records, limits: Limits) -> Session:
        """Prepares the connection behind `records` for running a migration's statements."""
        raise self._lacks("statements")

    def needs_transaction(self, sql: str) -> bool:
        """Foretells, for a server whose transactions keep their locks, what its session says of this statement."""
        return False

    def lock(self, session: Session) -> Lock:
        """Returns the migration lock, not yet taken."""
        raise self._lacks("migration lock")

    def lock_holder(self, records: Records) -> str | None:
        """Says who has the migration lock now, if anyone. It writes nothing."""
        return None

    def blocking_holder(self, target: Target) -> str | None:
        """Says who has the migration lock while their transaction keeps even readers out, where that can happen."""
        return None

    # The catalog

    @abstractmethod
    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        """Reads the live schema without the bookkeeping tables, in a fixed number of queries."""

    def namespaces(self, connection: Connection) -> list[str]:
        """Names a database's schemas, in order, but for the server's own and its extensions'."""
        raise self._lacks("schemas inside a database")

    def columns(self, connection: Connection) -> Columns:
        """Returns the reader of tables' column names, by which another tool's history table is found."""
        raise self._lacks("history tables of other tools")

    @abstractmethod
    def sizes(self, connection: Connection) -> dict[str, Size]:
        """Reads the catalog's estimate for each table. No table is scanned."""

    def measured_sizes(self, connection: Connection) -> dict[str, Size]:
        """For a report: those estimates, and whatever more a brief read can tell."""
        return self.sizes(connection)

    @abstractmethod
    def health(self, connection: Connection) -> Health:
        """Returns the readers of the facts that the live lint rules judge."""

    # The parser

    def parser(self, schema: Schema) -> Parser:
        """Returns a parser that changes `schema` as the server would for each statement."""
        raise TschemaError(f"{self.title} takes no statements: give it an index template or a mapping, as JSON")

    def read_document(self, text: str, file: str) -> Schema:
        """Reads a whole schema from JSON, for a backend that has no statements."""
        raise self._lacks("schema in JSON")

    # Comparing

    @abstractmethod
    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        """Returns the judge of which differences between these two schemas are real."""

    def compare_unmodelled(self, expected: Schema, actual: Schema, namespaces: Sequence[str]) -> list[Unchecked | str]:
        """Returns what may differ among the objects that are known only by their SQL, and notes on the harmless ones.

        A comparer has adjusted the two schemas. With `namespaces`, only those count.
        """
        return []

    def privileges(self, expected: Schema, actual: Schema, one_installer: bool = False) -> tuple[Settled, Settled]:
        """Returns the owner and the privileges of each object in two schemas that a comparer has adjusted.

        With `one_installer`, both are files that the same role would run.
        """
        return {}, {}

    def role_name(self, written: str) -> str:
        """Spells a role that the configuration names as the model does."""
        return written

    # DDL

    def quote(self, name: str) -> str:
        """Puts a name in quotes."""
        return DIALECTS[self.name].quote(name) if self.has_statements else name

    def quote_if_needed(self, name: str) -> str:
        """Puts a name in quotes, unless the backend can tell that the server needs none."""
        return self.quote(name)

    @abstractmethod
    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        """Writes the statements that turn `actual` into `expected`, in an order in which they can run."""

    def safe_repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        """Writes a repair for a database in use: it blocks as little as it can, and drops things as late as it can."""
        return self.repair(differences, expected, actual)

    def rename(self, wanted: Rename, schema: Schema, goal: Schema) -> list[str]:
        """Writes the statements that give an object of `schema` the name that it has in `goal`; none, if none can."""
        return []

    def drop_invalid_index(self, table: str, name: str, namespaces: Collection[str]) -> str:
        """Writes the statement that clears away what an interrupted index build left."""
        raise self._lacks("invalid indexes")

    # Changes

    def costs(self, actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
        """Prices each action of one statement on a table with rows. `settings` are what earlier statements SET."""
        return []

    def safe_form(self, sql: str, actions: Sequence[Action], before: Schema) -> list[SafeStatement] | None:
        """Writes statements that do what this one does while writes go on. None if it needs none, or has none."""
        return None

    def changes_type(self, action: Action, before: Schema) -> bool:
        """Says whether a change to a column converts its stored values."""
        return False

    def merging(self) -> Merging | None:
        """Returns the rules by which changes to one table combine into one statement, where they can."""
        return None

    def online(self) -> Online | None:
        """Returns the rules and means for changing a table while it is written to, where there are any."""
        return None

    def _lacks(self, what: str) -> TschemaError:
        return TschemaError(f"{self.title} has no {what}")
