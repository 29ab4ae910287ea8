"""What the engine asks of a folder of migrations, however it is laid out."""

from abc import ABC, abstractmethod
from pathlib import Path

from tschema.errors import FileError
from tschema.layouts import checksums
from tschema.model.records import Ledger
from tschema.model.version import Migration, Version


class MigrationFolder(ABC):
    """A layout lists a folder's migrations in order, and says which of them a database has applied."""

    path: Path
    #: In the order in which they run; never empty.
    versions: list[Version]
    #: What was skipped, and the gaps in the numbering.
    warnings: list[str]

    @abstractmethod
    def files_of(self, version: Version) -> list[Path]:
        """Returns the files that a migration runs, in order."""

    @abstractmethod
    def load(self, version: Version, dialect: str) -> Migration:
        """Reads a migration's statements."""

    @abstractmethod
    def applied(self, ledger: Ledger) -> list[Version]:
        """Returns the migrations that a database's record counts as applied. They need not be the first ones."""

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    def pending(self, ledger: Ledger, goal: Version) -> list[Version]:
        """Returns the migrations up to `goal` that a database has yet to apply, in order."""
        applied = set(self.applied(ledger))
        return [version for version in self.versions if version <= goal and version not in applied]

    def checksum(self, version: Version) -> str:
        """Returns the checksum of a migration's files. One that is long applied need not be readable, and has none."""
        try:
            return checksums.of_files(self.files_of(version))
        except FileError:
            return ""
