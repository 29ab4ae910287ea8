"""Tells a SQLite database from any other file."""

from contextlib import closing
from pathlib import Path

_SQLITE_HEADER = b"SQLite format 3\0"
_SMALLEST_PAGE = 512


def is_sqlite_file(path: str) -> bool:
    """A pipe is not opened, since that would use it up."""
    try:
        if not Path(path).is_file():
            return False
        # Closing a database that SQLite did not open would end this process's locks on it.
        if (size := Path(path).stat().st_size) and size % _SMALLEST_PAGE == 0:
            return _is_database(Path(path))
        with Path(path).open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except (OSError, ValueError):
        return False


def _is_database(path: Path) -> bool:
    """Takes no lock and writes nothing. A damaged database still is one."""
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname == "SQLITE_CORRUPT"
    return True
