"""The text of the files that a schema came from, for showing a line and for reading suppression comments."""

from collections.abc import Mapping
from pathlib import Path

from tschema.errors import TschemaError
from tschema.files import BUNDLE, read_text
from tschema.model.statement import Location


class SourceText:
    """Reads each file once, when it is first needed. One that cannot be read again counts as empty."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self._texts = dict(known or {})
        self._lines: dict[str, list[str]] = {}

    def text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = _read(file)
        return self._texts[file]

    def line(self, location: Location | None) -> str | None:
        if location is None:
            return None
        if location.file not in self._lines:
            self._lines[location.file] = self.text(location.file).split("\n")
        return "".join(self._lines[location.file][location.line - 1 : location.line]).rstrip() or None


def _read(file: str) -> str:
    """A bundled file is named by its path in the bundle. A pipe is never opened a second time."""
    try:
        return next((read_text(path) for path in (Path(file), BUNDLE / file) if path.is_file()), "")
    except (TschemaError, OSError):
        return ""
