"""Running a migration's statements on one connection. Nothing here needs a parser."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from tschema.backends.records import Records
from tschema.errors import ServerError
from tschema.model.statement import Statement
from tschema.syntax.lexer import opening_words

Handling = Literal[
    # It can commit together with the record of it.
    "transactional",
    # It commits by itself, so a kill can come between it and the record.
    "alone",
    # It changes only the connection, so a resumed run repeats it. A `bare_setting` is ignored inside a transaction.
    "setting", "bare_setting",
    # What it makes ends with the transaction or the connection, as with SET LOCAL or a temporary table. So it asks
    # for one transaction around as much of its version as can have one.
    "scoped",
    # The file's own transaction.
    "begin", "commit", "rollback",
    # From a `hold` to its `release` the connection can write to no other table, so not to the record either.
    "hold", "release",
]  # fmt: skip

#: `uncertain`: the statement may or may not have taken effect. `clash`: an object was there already, or was not.
Failure = Literal["lock_timeout", "needs_autocommit", "clash", "uncertain", "other"]


@dataclass(frozen=True)
class Limits:
    """Times are in seconds."""

    #: How long a statement may wait for a table, with all other traffic queued behind it. 0 is for ever.
    lock_timeout: float = 5
    lock_retries: int = 3
    #: How long to wait where nobody else is held up: for another run, or in a concurrent index build.
    wait_timeout: float = 900
    #: None lifts whatever limit the role or the server has.
    statement_timeout: float | None = None
    #: Take no migration lock, for a server that refuses it. The caller sees to it that only one run goes at a time.
    no_lock: bool = False


class Session(ABC):
    dialect: ClassVar[str]
    #: Patterns for a statement's opening words. The first that matches decides.
    handlings: ClassVar[Mapping[Handling, str]] = {}
    default_handling: ClassVar[Handling] = "transactional"
    #: The server's error codes for each kind of failure.
    failures: ClassVar[Mapping[Failure, Collection[str]]] = {}
    begin: ClassVar[str] = "BEGIN"

    def __init__(self, records: Records, limits: Limits) -> None:
        self.records = records
        self.connection = records.connection
        self.limits = limits

    def handling(self, sql: str) -> Handling:
        words = opening_words(sql, self.dialect)
        matching = (handling for handling, pattern in self.handlings.items() if re.match(pattern, words))
        return next(matching, self.default_handling)

    def needs_company(self, sql: str) -> bool:
        """Whether a run that stopped between this statement and its neighbours could not be carried on."""
        return self.handling(sql) == "scoped"

    def failure(self, error: ServerError) -> Failure:
        return next((failure for failure, codes in self.failures.items() if error.code in codes), "other")

    def run(self, statement: Statement) -> None:
        """Sends a statement exactly as it is written."""
        self.connection.query(statement.sql)

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.query(self.begin)
        try:
            yield
            self.connection.query("COMMIT")
        except BaseException:
            self.roll_back()
            raise

    def roll_back(self) -> None:
        """Ends whatever a failure left open. If the connection is gone, the server has done that."""
        with suppress(ServerError):
            if self.in_transaction:
                self.connection.query("ROLLBACK")

    def together(self) -> AbstractContextManager[None]:
        """The enclosed bookkeeping writes all happen, or none does."""
        return self.transaction()

    def create_bookkeeping(self, tables: Sequence[str]) -> None:
        for sql in self.records.create_statements(tables):
            self.run(Statement(sql))

    @abstractmethod
    def drop_tables(self, functions: Collection[str]) -> None:
        """Empties the database of tables and views, and of these functions."""

    def forget_settings(self) -> None:  # noqa: B027
        """Undoes a version's settings, so that one run through several versions ends as several runs would."""

    def check_rights(self, statements: Sequence[Statement], tables: Collection[str]) -> None:  # noqa: B027
        """Raises if these statements, which change these existing tables, are bound to be refused. Writes nothing."""

    def settings_needed(self, statements: Sequence[Statement], done: set[int]) -> set[int]:
        """Of the statements that have run, by number, the settings whose values the others read.

        Raises if the others read a value that ended with the earlier connection, and that no setting gives again.
        """
        return set()

    def check_outcome(self, statements: Sequence[Statement]) -> None:  # noqa: B027
        """Raises if the statements all succeeded and yet left something broken."""

    def advice(self, error: ServerError, sql: str) -> str:
        """What else the reader of this error needs to know. The transaction has been rolled back."""
        return ""

    def back_up(self) -> Path:
        """Copies a database that is a file."""
        raise NotImplementedError

    def watch(self) -> "Watcher | None":
        """Connects anew to see how the running statement is getting on. It is called on another thread."""
        return None


class Watcher(ABC):
    @abstractmethod
    def progress(self) -> str:
        """In a few words; empty if the server does not say."""

    @abstractmethod
    def close(self) -> None: ...
