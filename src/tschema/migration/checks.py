"""Refusals that come before the first write. Each names the command that puts things right."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tschema.backends import BACKENDS, Backend
from tschema.errors import FileError, TschemaError
from tschema.migration.choice import Choice, store_at
from tschema.migration.site import Site
from tschema.model.events import warn
from tschema.model.version import ZERO, Version
from tschema.plan import checksums
from tschema.sources.bundle import Store, stores_held
from tschema.sources.files import read_text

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


def check_store(site: Site, store: Store | None, files: str, latest: Version | None = None) -> None:
    """Temporal's server looks only at the number, so the wrong store's files would pass for an upgrade."""
    ledger = site.ledger
    held = stores_held(site.backend.name, ledger.tables)
    recorded = ledger.version or ZERO
    if store is None or (site.backend.embedded and (store in held or recorded == ZERO)):
        return
    if held and store not in held:
        raise TschemaError(
            f"{site.target} holds Temporal's {held[0].name} store, but {files} is the {store.name} store. Name the "
            f"{store.name} store's own database, which is usually called {store.database}\n{_OVERRIDE}"
        )
    if len(held) > 1 and latest and recorded > latest:
        raise TschemaError(
            f"{site.target} holds both the {held[0].name} and the {held[1].name} store but has one version, "
            f"{recorded}, which cannot be the {store.name} store's. Give each store its own database\n{_OVERRIDE}"
        )
    if not held and ledger.tables and recorded > ZERO and ledger.tables.isdisjoint(store.shown_by):
        raise TschemaError(
            f"{site.target} is at version {recorded} of a schema that is not Temporal's: pass its directory with -d"
            f"\n{_OVERRIDE}"
        )


def check_name(site: Site) -> None:
    """The version row is filed under the database's name, so a rename or a restore loses it."""
    ledger = site.ledger
    if ledger.other_versions and ledger.tables and (ledger.version or ZERO) == ZERO:
        name, version = next(iter(ledger.other_versions.items()))
        raise TschemaError(
            f"{site.target} has version {version} recorded under the name {name}, as after a rename or a restore. "
            "Nothing was changed. `tschema adopt` checks the schema and records it under the present name"
        )


def untracked(site: Site) -> TschemaError:
    return TschemaError(
        f"{site.target} has tables but no recorded version. Nothing was changed. `tschema adopt` works the version out "
        "and records it. If the tables are another application's, start with `tschema setup-schema -v 0.0`"
    )


def check_not_in_use(site: Site, store: Store, pending: Sequence[Version]) -> None:
    """So that a newer tschema never upgrades production by itself."""
    if any(site.records.has_rows(table) for table in sorted(site.ledger.tables - set(store.seeded))):
        raise TschemaError(
            f"{site.target} is in use at version {site.ledger.version}, so say how far to upgrade it: pass --release "
            f"with your Temporal release, or --release latest for {pending[-1]}. Nothing was changed"
        )


def warn_of_edits(site: Site, choice: Choice) -> None:
    """Released versions do get edited, so this never blocks."""
    edited = []
    for text, checksum in site.ledger.checksums.items():
        if (version := Version.parse(text)) in choice.directory.folders:
            current = None
            with suppress(FileError):
                current = checksums.of_files(choice.directory.files(choice.directory.manifest(version)))
            if current != checksum:
                edited.append(version)
    if edited:
        warn(
            f"the files of version {', '.join(map(str, sorted(edited)))} have changed since they were applied, and are "
            "not run again. `tschema diff` shows whether that matters"
        )
