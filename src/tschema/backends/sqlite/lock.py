"""A lock on a file beside the database. SQLite's own ends with each transaction, and a run has many."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from tschema.backends.lock import Lock, this_run
from tschema.backends.sqlite.session import SqliteSession
from tschema.errors import TschemaError


class SqliteLock(Lock):
    """The operating system releases it when the process ends, however that happens."""

    def __init__(self, session: SqliteSession) -> None:
        super().__init__(session)
        self._path = Path(f"{session.connection.path.resolve()}-tschema-lock")
        self._descriptor: int | None = None

    def try_acquire(self) -> bool:
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise TschemaError(f"cannot write in {self._path.parent}: {error.strerror}") from None
        with suppress(BlockingIOError, PermissionError, FileNotFoundError):
            _lock(descriptor)
            # The last holder may have removed the file since it was opened.
            if os.path.samestat(os.fstat(descriptor), self._path.stat()):
                os.ftruncate(descriptor, 0)
                os.write(descriptor, f"tschema {this_run()}".encode())
                self._descriptor = descriptor
                return True
        os.close(descriptor)
        return False

    def holder(self) -> str | None:
        with suppress(OSError):
            return self._path.read_text(errors="replace")
        return None

    def release(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._descriptor)
            self._descriptor = None


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


make_lock = SqliteLock
