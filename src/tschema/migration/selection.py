"""Which schema a command works from, and which of its versions it aims at."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tschema.backends import BACKENDS
from tschema.backends.base.backend import Backend
from tschema.errors import FileError, TschemaError
from tschema.files import read_text
from tschema.layouts.versioned import SchemaDirectory, find_entry
from tschema.migration.request import Request
from tschema.model.version import ZERO, Version
from tschema.sources.database import OpenDatabase
from tschema.temporal.bundle import Store, all_stores, store_named, stores, stores_held
from tschema.temporal.checksums import has_files_of

_CREATED_TABLE = re.compile(r"(?i)\bCREATE\s+TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?[`\"]?(\w+)")


class UnknownStore(TschemaError):
    """Nothing says which of Temporal's stores is meant."""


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


def named_schema(backend: Backend, request: Request) -> SelectedSchema | None:
    """The schema, if the request alone settles it. That lets a bad path fail before anything is connected to."""
    if request.schema_dir is not None and request.schema_name:
        raise TschemaError("give either --schema-dir or --schema-name, not both")
    if request.version is not None and request.release:
        raise TschemaError("give either --version or --release, not both")
    asked = store_named(backend.name, request.store) if request.store else None
    if request.schema_dir is not None:
        directory = SchemaDirectory(request.schema_dir)
        return SelectedSchema(directory, _agreed(_store_of(directory, backend), asked), False, "named by --schema-dir")
    if request.schema_name:
        store = bundled_store(request.schema_name, backend)
        return SelectedSchema(store.directory, _agreed(store, asked), True, "named by --schema-name")
    if asked and not backend.embedded:
        return SelectedSchema(asked.directory, asked, True, "named by --store")
    return None


def _agreed(found: Store | None, asked: Store | None) -> Store | None:
    if found and asked and found != asked:
        raise TschemaError(f"--store names the {asked.name} store, but the files are the {found.name} store's")
    return found or asked


def bundled_store(name: str, backend: Backend) -> Store:
    store = next((store for store in all_stores() if store.bundled_name == name.strip("/")), None)
    choices = " or ".join(store.bundled_name for store in stores(backend.name))
    if store is None:
        raise TschemaError(f"there is no bundled schema {name!r}: choose {choices}")
    if store.backend != backend.name:
        raise TschemaError(f"{name} is for {BACKENDS[store.backend].title}, not {backend.title}: choose {choices}")
    return store


def inferred_schema(database: OpenDatabase, request: Request) -> SelectedSchema:
    """The bundled store that the tables show; failing that, the one that the database's name does."""
    backend, ledger = database.backend, database.ledger
    candidates, held = stores(backend.name), stores_held(backend.name, ledger.tables)
    named = [store for store in candidates if store.database == database.target.database]
    if held and (not backend.embedded or (ledger.version or ZERO) > ZERO):
        store, reason = held[0], "its tables show it"
    elif named and not backend.embedded:
        store, reason = named[0], f"the {backend.container} is called {database.target.database}"
    elif backend.embedded or len(candidates) == 1:
        if not (held or request.store or (ledger.version or ZERO) > ZERO):
            _check_guess(database, request, candidates[0])
        store, reason = candidates[0], f"a {backend.title} {backend.container} holds it"
    elif ledger.tables and (ledger.version or ZERO) > ZERO:
        raise UnknownStore(f"the tables of {database.target} are not Temporal's. Pass its schema directory with -d")
    else:
        options = " or ".join(f"--store {store.name}" for store in candidates)
        raise UnknownStore(
            f"nothing shows which of Temporal's stores {database.target} is for: pass {options}. "
            "For a schema of your own, pass -d DIR"
        )
    return SelectedSchema(store.directory, store, True, reason)


def _check_guess(database: OpenDatabase, request: Request, store: Store) -> None:
    """An empty database gets the only store that there is, unless something shows that another schema is meant."""
    insist = f"For Temporal's {store.name} store, pass --store {store.name}"
    other = next((each for each in all_stores() if each.database == database.target.database), None)
    if other and not database.backend.embedded:
        raise UnknownStore(
            f"{database.target} is named for the {other.name} store, which {database.backend.title} cannot hold. "
            f"{insist}"
        )
    if not request.release and (own := _own_schema_nearby()):
        raise UnknownStore(
            f"no schema is named, and {own} holds one that is not Temporal's: for that, pass -d {own.parent}. {insist}"
        )


def _own_schema_nearby() -> Path | None:
    folders = []
    with suppress(OSError):
        folders = [Path(), *sorted(Path().iterdir())]
    for folder in folders:
        with suppress(OSError, FileError):
            if (path := find_entry(folder, "versioned")).is_dir():
                directory = SchemaDirectory(path)
                if not any(_store_of(directory, b) or is_partial_copy(directory, b) for b in BACKENDS.values()):
                    return path
    return None


def is_partial_copy(directory: SchemaDirectory, backend: Backend) -> bool:
    """Temporal's own directory for SQLite lacks the first version, so its tables do not give it away."""
    return backend.has_statements and any(has_files_of(store, directory) for store in stores(backend.name))


def goal_of(selected: SelectedSchema, request: Request, backend: Backend) -> Version | None:
    """The version that was asked for, if one was."""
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


def store_in_files(files: Iterable[Path], backend: Backend) -> Store | None:
    """By the names of the tables that they create, which needs no parser."""
    created = {name.lower() for file in files for name in _CREATED_TABLE.findall(read_text(file))}
    return next(iter(stores_held(backend.name, created)), None)


def store_at(path: Path) -> Store | None:
    """By its place in Temporal's tree, for whichever backend."""
    return next((store for store in all_stores() if path.resolve().match(store.bundled_name)), None)


def _store_of(directory: SchemaDirectory, backend: Backend) -> Store | None:
    store = None
    # A version that is long applied need not be readable.
    with suppress(FileError):
        store = store_in_files(directory.files_of(directory.versions[0]), backend)
    by_path = store_at(directory.root)
    return store or (by_path if by_path and by_path.backend == backend.name else None)
