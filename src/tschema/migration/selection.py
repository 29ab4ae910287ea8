"""Which schema a command works from, whether it fits the database, and which of its versions the command aims at.

`migrate`, `status` and `adopt` meet Temporal's stores and releases only here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tschema.backends.base.backend import Backend
from tschema.errors import TschemaError, UsageError
from tschema.layouts.versioned import SchemaDirectory
from tschema.migration.request import Request
from tschema.model.events import warn
from tschema.model.sharing import once
from tschema.model.version import ZERO, Version
from tschema.sources.database import OpenDatabase
from tschema.temporal import checks
from tschema.temporal.bundle import Store, bundled_store, store_named
from tschema.temporal.stores import agreed, store_at, store_of_directory, store_to_migrate

if TYPE_CHECKING:
    from tschema.temporal.startdev import Survey


@dataclass(frozen=True)
class SelectedSchema:
    directory: SchemaDirectory
    #: The bundled store that the files are, or are a copy of; None for anyone else's schema.
    store: Store | None
    bundled: bool
    #: How it was chosen, to be shown.
    reason: str

    def __str__(self) -> str:
        if self.store and self.bundled:
            return f"the bundled schema {self.store.bundled_name} ({self.reason})"
        return f"{self.directory.path}" + (f" (Temporal's {self.store.name} store)" if self.store else "")

    def check_dialect(self, database: OpenDatabase) -> None:
        """A version that is long applied need not be readable, so only an install looks at the text."""
        if not self.bundled:
            first = self.directory.versions[0]
            files = self.directory.files_of(first) if (database.ledger.version or ZERO) < first else []
            checks.check_dialect(self.directory.root, files, self.store, database.backend)

    def check_store(self, database: OpenDatabase) -> None:
        """Refuses a database whose tables are another store's."""
        checks.check_store(database, self.store, str(self))

    def check_record(self, database: OpenDatabase) -> None:
        """Refuses a database whose tables or recorded version are another schema's."""
        checks.check_store(database, self.store, str(self), self.directory.latest)
        checks.check_owner(database, self.store, str(self), self.directory)

    def check_not_in_use(self, database: OpenDatabase, pending: Sequence[Version]) -> None:
        """Refuses to choose how far a bundled store that holds data is upgraded."""
        if self.store and self.bundled:
            checks.check_not_in_use(database, self.store, pending)

    def releases_that_run_on(self, version: Version | None) -> tuple[str, ...]:
        from tschema.temporal.releases import releases_that_run_on

        return tuple(releases_that_run_on(self.store, version)) if self.store and version else ()

    def warn_of_release(self, database: OpenDatabase, release: str | None) -> list[str]:
        if not (release and self.store):
            return []
        from tschema.temporal.releases import release_warnings

        messages = release_warnings(self.store, release, self.directory, database.ledger.version)
        for message in messages:
            warn(message)
        return messages


def named_schema(backend: Backend, request: Request) -> SelectedSchema | None:
    """Returns the schema if the request alone settles it, so that a bad path fails before any connection."""
    if request.schema_dir is not None and request.schema_name:
        raise UsageError("give either --schema-dir or --schema-name, not both")
    if request.version is not None and request.release:
        raise UsageError("give either --version or --release, not both")
    asked = store_named(backend.name, request.store) if request.store else None
    if request.schema_dir is not None:
        path = request.schema_dir
        directory = once(("directory", str(path)), lambda: SchemaDirectory(path))
        return SelectedSchema(
            directory, agreed(store_of_directory(directory, backend), asked), False, "named by --schema-dir"
        )
    if request.schema_name:
        store = bundled_store(request.schema_name, backend)
        return SelectedSchema(store.directory, agreed(store, asked), True, "named by --schema-name")
    if asked and not backend.embedded:
        return SelectedSchema(asked.directory, asked, True, "that store was asked for")
    return None


def inferred_schema(database: OpenDatabase, request: Request) -> SelectedSchema:
    """Returns the bundled schema that a database is for, where the request names none."""
    store, reason = store_to_migrate(database, request.store, request.release)
    return SelectedSchema(store.directory, store, True, reason)


def survey_stores(database: OpenDatabase) -> "Survey":
    """Returns what each store needs, in a file that holds them all."""
    from tschema.temporal.startdev import survey_file

    return survey_file(database)


def goal_of(selected: SelectedSchema, request: Request, backend: Backend) -> Version | None:
    """Returns the version that was asked for, if one was."""
    if request.release:
        from tschema.temporal.releases import version_for

        if selected.store is None:
            raise TschemaError(f"--release is for Temporal's schemas, and {selected} is not one: use --version")
        return version_for(selected.store, request.release)
    if request.version is None:
        return None
    version = Version.parse(request.version)
    other = store_named(backend.name, request.store) if request.store and selected.bundled else selected.store
    if other and other != selected.store:
        # A file that holds both stores records only the main one's version.
        require_version(other.directory, version)
        return None
    return version


def require_version(directory: SchemaDirectory, version: Version) -> None:
    if version != ZERO and version not in directory.folders:
        advice = ". For a release of Temporal, use --release" if store_at(directory.root) else ""
        span = f"{directory.versions[0]} to {directory.latest}"
        raise TschemaError(f"there is no version {version} in {directory.path}: it has {span}{advice}")
