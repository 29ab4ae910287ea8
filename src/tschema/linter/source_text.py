"""The text of the files that a schema came from, for showing a line and for reading suppression comments."""

from collections.abc import Callable

from tschema.errors import TschemaError
from tschema.model.statement import Location


class SourceText:
    """Reads each file once, when it is first needed. One that cannot be read again counts as empty."""

    def __init__(self, read: Callable[[str], str] = lambda _: "") -> None:
        self._read = read
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    def text(self, file: str) -> str:
        if file not in self._texts:
            try:
                self._texts[file] = self._read(file) if file else ""
            except TschemaError:
                self._texts[file] = ""
        return self._texts[file]

    def lines(self, start: Location | None, count: int = 1) -> str:
        if start is None:
            return ""
        if start.file not in self._lines:
            self._lines[start.file] = self.text(start.file).split("\n")
        return "\n".join(self._lines[start.file][start.line - 1 : start.line - 1 + count])
