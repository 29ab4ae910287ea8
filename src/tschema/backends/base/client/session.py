"""Running a migration's statements on one connection. Nothing here needs a parser."""

import getpass
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol

from tschema.backends.base.client.carrying import Carried, Use, carry_on
from tschema.backends.base.client.connection import Connection
from tschema.backends.base.client.records import Records
from tschema.errors import ServerError, TschemaError, UsageError
from tschema.model.statement import Statement
from tschema.model.stopwatch import Stopwatch
from tschema.syntax.lexer import opening_words

#: How long a run that is ending waits for the server to confirm anything.
GRACE_SECONDS = 5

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
    #: For what share of the time, in percent, an online copy may work. It rests for the remainder.
    max_duty: float = 100

    def __post_init__(self) -> None:
        if not 1 <= self.max_duty <= 100:
            raise UsageError(f"--max-duty takes a percentage from 1 to 100, not {self.max_duty:g}")


class Need(NamedTuple):
    """A privilege on a table, which may not exist yet. ALTER stands for any change to its definition."""

    table: str
    right: str


class Holder(NamedTuple):
    """Another connection's transaction that has a lock on a table."""

    #: None where this user cannot see which.
    table: str | None
    #: Tells it from the same connection's next one.
    transaction: str
    #: It has been open for at least this long.
    seconds: float
    description: str
    #: Its lock stands only in the way of one that keeps readers out.
    only_reads: bool = False


def system_user() -> str:
    """A container's user may have no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


class CannotResetError(TschemaError):
    def __init__(self, reason: object) -> None:
        super().__init__(
            "the last version may have left settings or objects on its connection, and no new connection can take "
            f"over: {reason}\nAllow this user a second connection, or run the command once for each such version"
        )


class MovableLock(Protocol):
    """What a session needs of the migration lock when it takes a new connection."""

    def hand_over(self, successor: Connection) -> bool: ...


class Session(ABC):
    dialect: ClassVar[str]
    #: Patterns for a statement's opening words. The first that matches decides.
    handlings: ClassVar[Mapping[Handling, str]] = {}
    default_handling: ClassVar[Handling] = "transactional"
    #: The server's error codes for each kind of failure.
    failures: ClassVar[Mapping[Failure, Collection[str]]] = {}
    begin: ClassVar[str] = "BEGIN"
    #: The opening words of the statements that can fail halfway when they run outside a transaction.
    not_atomic: ClassVar[tuple[str, ...]] = ("CALL ", "DO ")
    #: A statement with this word must not come before the first record of progress, which adds a row.
    after_first_record: ClassVar[str] = ""

    def __init__(self, records: Records, limits: Limits) -> None:
        self.records = records
        self.connection = records.connection
        self.limits = limits
        #: The statement after the one that is being sent `follows_closely`.
        self.is_followed_closely = False
        #: A routine has run since the migration lock was last seen to be held.
        self.may_have_unlocked = False
        #: For how long the application's writes have had to wait.
        self.blocked = Stopwatch()

    @property
    def user(self) -> str:
        return self.connection.target.user or system_user()

    def handling(self, sql: str) -> Handling:
        words = opening_words(sql, self.dialect)
        matching = (handling for handling, pattern in self.handlings.items() if re.match(pattern, words))
        return next(matching, self.default_handling)

    def needs_transaction(self, sql: str) -> bool:
        """Whether a run that stopped between this statement and its neighbours could not be carried on."""
        return self.handling(sql) == "scoped"

    def releases_lock(self, sql: str) -> bool:
        """Whether the statement would release the migration lock."""
        return False

    def check_ahead(self, statements: Sequence[Statement], done: Collection[int]) -> None:  # noqa: B027
        """Before the run's first write. Raises if this connection cannot run the statements that are left."""

    def foresee(self, statements: Sequence[Statement]) -> None:  # noqa: B027
        """These statements are next. Looks up now what cannot be asked between two of them."""

    def follows_closely(self, sql: str) -> bool:
        """Whether it asks about the statement just before it, so that nothing may be sent in between."""
        return False

    def refuses_transaction(self, statements: Sequence[Statement]) -> bool:
        """Whether the server can be foreseen to refuse these in one transaction, although each is fit for one."""
        return False

    def may_try_again(self, sql: str) -> bool:
        """Whether a rollback undoes all that this statement did before it failed."""
        return True

    def failure(self, error: ServerError) -> Failure:
        return next((failure for failure, codes in self.failures.items() if error.code in codes), "other")

    def run(self, statement: Statement) -> None:
        """Sends a statement exactly as it is written."""
        self.connection.query(statement.sql)

    @property
    def pooled(self) -> bool:
        """Whether each transaction may get another connection to the server."""
        return False

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    def attended(self) -> AbstractContextManager[None]:
        """Meanwhile, the server frees this session's locks if its client falls silent."""
        return nullcontext()

    def short_waits(self) -> AbstractContextManager[None]:
        """For work that is tried again. A wait for a lock may then end early, which `was_cut_short` tells."""
        return nullcontext()

    def was_cut_short(self, error: ServerError) -> float:
        """How many seconds the statement had waited, if it was only a part of the lock timeout. Otherwise 0."""
        return 0

    def make_way(self, sql: str) -> None:  # noqa: B027
        """After a wait that was cut short: has the server's own housekeeping let go of the tables that `sql` names."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """After a signal it is left to `stop`, which does not wait for ever."""
        try:
            self._begin()
            yield
            self._commit()
        except Exception:
            self.roll_back()
            raise

    def _begin(self) -> None:
        self.connection.query(self.begin)

    def _commit(self) -> None:
        self.connection.query("COMMIT")

    def roll_back(self) -> None:
        """Ends whatever a failure left open. If the connection is gone, the server has done that, or will."""
        with suppress(ServerError):
            self._roll_back()

    def _roll_back(self) -> None:
        if self.in_transaction:
            self.connection.query("ROLLBACK")

    def stop(self) -> bool:
        """After a signal. Whether the server has confirmed that nothing is running or left open."""
        with suppress(ServerError), self.connection.deadline(GRACE_SECONDS):
            self._roll_back()
            return True
        return False

    def interrupt(self) -> None:  # noqa: B027
        """Makes the running statement fail, where the server can. It is called on another thread."""

    def together(self) -> AbstractContextManager[None]:
        """The enclosed bookkeeping writes all happen, or none does."""
        return self.transaction()

    def create_bookkeeping(self, tables: Sequence[str]) -> None:
        for sql in self.records.create_statements(tables):
            self.run(Statement(sql))

    @abstractmethod
    def drop_tables(self, functions: Collection[str]) -> None:
        """Empties the database of tables and views, and of these functions."""

    def reset(self, lock: MovableLock) -> None:  # noqa: B027
        """Returns to the state of a new connection without letting go of the lock, or raises CannotResetError."""

    def prepare_record(self, lock: MovableLock) -> None:  # noqa: B027
        """A version's statements have all run. Keeps what they have set from touching its record."""

    def missing_rights(self, statements: Sequence[Statement], needs: Collection[Need]) -> Iterator[str]:
        """Yields each reason for which these statements are bound to be refused, with its cure. Writes nothing."""
        return iter(())

    def holders(self, tables: Collection[str]) -> list[Holder]:
        """Returns who holds these tables now, as far as this user may see that."""
        return []

    def uses(self, statements: Sequence[Statement]) -> Sequence[Sequence[Use]]:
        """What each statement does with what the connection holds."""
        settings = (self.handling(statement.sql) == "setting" for statement in statements)
        return [[Use(is_pure=is_setting, is_setting=is_setting)] for is_setting in settings]

    def carry_on(self, statements: Sequence[Statement], done: set[int]) -> Carried:
        """Raises LostError if those that have not run need something that ended with the earlier connection."""
        return carry_on(statements, self.uses(statements), done) if 0 < len(done) < len(statements) else Carried()

    def check_outcome(self, statements: Sequence[Statement]) -> None:  # noqa: B027
        """Raises if the statements all succeeded and yet left something broken."""

    def advice(self, error: ServerError, sql: str) -> str:
        """What else the reader of this error needs to know. The transaction has been rolled back."""
        return ""

    def back_up(self) -> Path:
        """Copies a database that is a file."""
        raise NotImplementedError

    def watch(self) -> "Watcher | None":
        """Opens another connection to see how the running statement is getting on. It is called on another thread."""
        return None


class Watcher(ABC):
    @abstractmethod
    def progress(self) -> str:
        """In a few words; empty if the server does not say."""

    @abstractmethod
    def close(self) -> None: ...
