"""Refusals that come before the first write. Each names the command that puts things right."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tschema.backends import BACKENDS
from tschema.backends.base.backend import Backend
from tschema.errors import FileError, TschemaError
from tschema.files import read_text
from tschema.migration import applied
from tschema.migration.request import Request
from tschema.migration.selection import SelectedSchema, is_partial_copy, store_at, store_in_files
from tschema.model.events import warn
from tschema.model.version import ZERO, Version
from tschema.sources.database import OpenDatabase
from tschema.temporal.bundle import Store, stores_held

_OVERRIDE = "Nothing was changed. --skip-checks goes on regardless"


def check_dialect(root: Path, files: Sequence[Path], store: Store | None, backend: Backend) -> None:
    """Only on evidence that cannot mislead: a directory of anyone's may be written for several servers."""
    dialect = backend.name
    if by_path := store_at(root):
        dialect = by_path.backend
    elif files and store:
        from tschema.syntax.detect import likely_dialects

        likely = likely_dialects("\n".join(map(read_text, files)), Path(files[0].name))
        # SQLite takes any words for a type, so its files can pass for another's.
        if len(likely) == 1 and not (backend.embedded and likely != ["cassandra"]):
            dialect = likely[0]
    if dialect != backend.name:
        raise TschemaError(
            f"the files in {root} are for {BACKENDS[dialect].title}, but the database is {backend.title}. "
            f"Name the {backend.title} schema instead\n{_OVERRIDE}"
        )


def check_store(database: OpenDatabase, store: Store | None, files: str, latest: Version | None = None) -> None:
    """Temporal's server looks only at the number, so the wrong store's files would pass for an upgrade."""
    ledger = database.ledger
    held = stores_held(database.backend.name, ledger.tables)
    recorded = ledger.version or ZERO
    if store is None or (database.backend.embedded and (store in held or recorded == ZERO)):
        return
    if held and store not in held:
        raise TschemaError(
            f"{database.target} holds Temporal's {held[0].name} store, but {files} is the {store.name} store. Name the "
            f"{store.name} store's own database, which is usually called {store.database}\n{_OVERRIDE}"
        )
    if len(held) > 1 and latest and recorded > latest:
        raise TschemaError(
            f"{database.target} holds both the {held[0].name} and the {held[1].name} store but has one version, "
            f"{recorded}, which cannot be the {store.name} store's. Give each store its own database\n{_OVERRIDE}"
        )
    if not held and ledger.tables and recorded > ZERO and ledger.tables.isdisjoint(store.shown_by):
        raise TschemaError(
            f"{database.target} is at version {recorded} of a schema that is not Temporal's: pass its directory with -d"
            f"\n{_OVERRIDE}"
        )


def check_owner(database: OpenDatabase, selected: SelectedSchema) -> None:
    """A database has one version. If that is Temporal's, it says nothing of anyone else's schema."""
    recorded, directory = database.ledger.version or ZERO, selected.directory
    held = stores_held(database.backend.name, database.ledger.tables)
    if selected.store or not held or recorded == ZERO:
        return
    first = directory.versions[0]
    carries_on = first > recorded and first.follows(recorded) and first.numbers[0] == recorded.numbers[0]
    if (
        carries_on
        or directory.is_recorded(database.ledger, database.history())
        or is_partial_copy(directory, database.backend)
    ):
        return
    with suppress(FileError):
        files = (f for v in directory.applied(database.ledger) for f in directory.files_of(v))
        if store_in_files(files, database.backend):
            return
    raise TschemaError(
        f"{database.target} is at version {recorded} of Temporal's {held[0].name} store, and {selected} is another "
        f"schema. Give that a {database.backend.container} of its own; or, if Temporal's was installed by mistake, "
        f"drop this one first\n{_OVERRIDE}"
    )


def check_none_stepped_over(database: OpenDatabase, selected: SelectedSchema) -> None:
    if versions := applied.stepped_over(database, selected.directory):
        raise TschemaError(f"{stepped_over_advice(database, versions)}\n{_OVERRIDE}, without running it")


def stepped_over_advice(database: OpenDatabase, versions: Sequence[Version]) -> str:
    return (
        f"version {', '.join(map(str, versions))} never ran on {database.target}: an upgrade stepped over it, and it "
        f"is not run late. Renumber it above {database.ledger.version}; or run its statements by hand, then `tschema "
        "adopt`"
    )


def check_name(database: OpenDatabase) -> None:
    """The version row is filed under the database's name, so a rename or a restore loses it."""
    ledger = database.ledger
    if ledger.other_versions and ledger.tables and (ledger.version or ZERO) == ZERO:
        name, version = next(iter(ledger.other_versions.items()))
        raise TschemaError(
            f"{database.target} has version {version} recorded under the name {name}, as after a rename or a restore. "
            "Nothing was changed. `tschema adopt` checks the schema and records it under the present name"
        )


def untracked(database: OpenDatabase) -> TschemaError:
    return TschemaError(
        f"{database.target} has tables but no recorded version. Nothing was changed. `tschema adopt` works the "
        "version out and records it. If the tables are another application's, start with `tschema setup-schema -v 0.0`"
    )


def check_not_in_use(database: OpenDatabase, store: Store, pending: Sequence[Version]) -> None:
    """So that a newer tschema never upgrades production by itself."""
    if any(database.records.has_rows(table) for table in sorted(database.ledger.tables - set(store.seeded))):
        raise TschemaError(
            f"{database.target} is in use at version {database.ledger.version}, so say how far to upgrade it: pass "
            f"--release with your Temporal release, or --release latest for {pending[-1]}. Nothing was changed"
        )


def warn_of_edits(database: OpenDatabase, selected: SelectedSchema) -> list[Version]:
    """An edit may be only a comment, or a repair for new installs, so this never blocks."""
    edited = [] if selected.bundled else applied.edited(database, selected.directory)
    if edited:
        warn(
            f"the files of version {', '.join(map(str, edited))} have changed since they were applied, and are not run "
            "again: put the change in a new version. `tschema diff --strict` fails on this"
        )
    return edited


def warn_of_release(database: OpenDatabase, selected: SelectedSchema, request: Request) -> list[str]:
    from tschema.temporal.releases import release_warnings

    if not (request.release and selected.store):
        return []
    messages = release_warnings(selected.store, request.release, selected.directory, database.ledger.version)
    for message in messages:
        warn(message)
    return messages
