"""Reads text files however people saved them, within the size limits."""

import codecs
import os
import sys
from pathlib import Path

import webencodings

from tschema.errors import FileError
from tschema.model.statement import Location, Statement
from tschema.syntax.dumps import without_rows
from tschema.syntax.encodings import not_text, stray_byte
from tschema.syntax.splitter import split

FilePath = str | os.PathLike[str]

MEBIBYTE = 1024 * 1024
SCHEMA_LIMIT = 100 * MEBIBYTE
#: For manifests and configuration.
SETTINGS_LIMIT = 5 * MEBIBYTE

_PACKAGE = Path(__file__).parent
#: The files that ship with tschema. The wheel carries them inside the package; a checkout has them at its top.
BUNDLE = _PACKAGE / "schema" if (_PACKAGE / "schema").is_dir() else _PACKAGE.parent.parent / "schema"

_ASCII = webencodings.Encoding("ascii", codecs.lookup("ascii"))

#: Dumps that are not text, by their first bytes.
_ARCHIVES = {
    b"PGDMP\x01": "is one of pg_dump's archives: write it as SQL with pg_restore --schema-only --file schema.sql",
    b"\x1f\x8b": "is compressed: unpack it with gunzip",
}


def read_bytes(path: Path | str, limit: int = SCHEMA_LIMIT) -> bytes:
    """The file's content; `-` is standard input."""
    try:
        if path == "-":
            content = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as file:  # noqa: PTH123 - a Path for each of a folder's files takes long
                if (size := os.fstat(file.fileno()).st_size) > limit:
                    raise _too_large(path, limit)
                content = file.read(size + 1)
                if len(content) > size:  # A pipe states no size.
                    content += file.read(limit - size)
    except FileNotFoundError:
        raise FileError(f"there is no such file{looked_for(Path(path))}", str(path)) from None
    except IsADirectoryError:
        raise FileError("this is a directory, and a file is needed here", str(path)) from None
    except (OSError, ValueError) as error:
        raise FileError(f"cannot be read: {getattr(error, 'strerror', error)}", str(path)) from None
    if len(content) > limit:
        raise _too_large(path, limit)
    return content


def decode(content: bytes, file: str, unmarked: webencodings.Encoding = webencodings.UTF8) -> str:
    """The text, with no byte order mark and Unix line endings. A byte that is not text is kept, as a surrogate."""
    for opening, advice in _ARCHIVES.items():
        if content.startswith(opening):
            raise FileError(advice, file)
    try:
        text: str = webencodings.decode(content, unmarked, errors="surrogateescape")[0]
    except UnicodeDecodeError:
        raise FileError("starts as UTF-16, but is damaged or cut short: save it again as UTF-8", file) from None
    del content  # It may be 100 MiB, and the text may yet be copied.
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FileError("holds a NUL character, so it is not a text file. If it is one, save it as UTF-8", file, line)
    # In a file of mixed endings, a CRLF may be data inside a string. It is left alone: to the lexer it is white space.
    if "\r" in text and text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    # DOS programs end a file with Ctrl-Z.
    return text.removesuffix("\x1a")


def read_text(path: Path | str, limit: int = SCHEMA_LIMIT) -> str:
    return decode(read_bytes(path, limit), str(path))


def read_to_check(path: Path | str) -> str:
    """As `read_text`, but a dump comes without its rows.

    It is read as UTF-8 only then, since one emoji makes Python keep four bytes for every character of a text.
    """
    text = without_rows(decode(read_bytes(path).removeprefix(codecs.BOM_UTF8), str(path), _ASCII))
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


def require_text(text: str, file: str) -> None:
    """Refuses a byte that is not text, for a format that has no way to carry one."""
    if found := stray_byte(text):
        raise FileError(f"{not_text(found)}: save the file as UTF-8", file, text.count("\n", 0, found.start()) + 1)


def looked_for(path: Path) -> str:
    """The end of a message about a missing path: where a relative one led."""
    return "" if path.is_absolute() else f" (looked for {path.absolute()})"


def in_tree(location: Location | None) -> Location | None:
    """A code host can only mark a file of the checkout, by its path from the top, wherever the job runs."""
    if location is None:
        return None
    path, here = Path(location.file).resolve(), Path.cwd().resolve()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    if path.is_relative_to(top) and path.is_file():
        return Location(path.relative_to(top).as_posix(), location.line)
    return None


def read_statements(path: Path | str, dialect: str) -> list[Statement]:
    return list(split(read_text(path), dialect, str(path)))


def _too_large(path: Path | str, limit: int) -> FileError:
    return FileError(f"is larger than {limit // MEBIBYTE} MiB, which is the limit for such a file", str(path))
