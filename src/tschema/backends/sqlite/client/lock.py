"""A lock on a file beside the database. SQLite's own ends with each transaction, and a run has many."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from tschema.backends.base.client.lock import WITHOUT_LOCK, Lock, this_run
from tschema.backends.base.client.records import Records
from tschema.backends.base.client.target import Target
from tschema.backends.sqlite.client.connect import connect
from tschema.backends.sqlite.client.records import SqliteRecords
from tschema.backends.sqlite.client.session import SqliteSession
from tschema.errors import DatabaseMissingError, ServerError, TschemaError


def _path(records: Records) -> Path:
    return Path(f"{Path(records.connection.target.database).resolve()}-tschema-lock")


def holder_of(records: Records) -> str | None:
    """A killed run leaves its file behind, so only the lock on it counts."""
    with suppress(OSError), _path(records).open(errors="replace") as file:
        try:
            _lock(file.fileno(), shared=True)
        except (BlockingIOError, PermissionError):
            with suppress(OSError):
                return file.read() or "another run"
            return "another run"
    return None


def blocking_holder(target: Target) -> str | None:
    """The run that has the lock, if it keeps readers out too, as one does while it writes a large version."""
    with suppress(DatabaseMissingError), connect(target) as connection:
        records = SqliteRecords(connection)
        if holder := holder_of(records):
            connection.query("PRAGMA busy_timeout = 1000")
            try:
                records.tables()
            except ServerError as error:
                return holder if error.code == "SQLITE_BUSY" else None
    return None


class SqliteLock(Lock):
    """The operating system releases it when the process ends, however that happens."""

    def __init__(self, session: SqliteSession) -> None:
        super().__init__(session)
        self._path = _path(session.records)
        self._descriptor: int | None = None

    def try_acquire(self) -> bool:
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise TschemaError(f"cannot write in {self._path.parent}: {error.strerror}") from None
        try:
            _lock(descriptor)
            # The last holder may have removed the file since it was opened.
            if os.path.samestat(os.fstat(descriptor), self._path.stat()):
                os.ftruncate(descriptor, 0)
                os.write(descriptor, f"tschema {this_run()}".encode())
                self._descriptor = descriptor
                return True
        except (BlockingIOError, PermissionError, FileNotFoundError):
            pass
        except OSError as error:
            os.close(descriptor)
            raise TschemaError(f"cannot lock {self._path}: {error.strerror}. {WITHOUT_LOCK}") from None
        os.close(descriptor)
        return False

    def holder(self) -> str | None:
        return holder_of(self.session.records)

    def release(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._descriptor)
            self._descriptor = None


def _lock(descriptor: int, shared: bool = False) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
