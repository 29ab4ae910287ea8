"""`diff`: how one schema departs from another."""

import os
from collections.abc import Sequence

from tschema.api.common import as_names, as_target
from tschema.backends.base.client.target import Target
from tschema.drift.findings import diff_of
from tschema.drift.result import DiffResult
from tschema.drift.sides import Reader
from tschema.errors import UsageError
from tschema.files import FilePath
from tschema.layouts.folder import MigrationFolder
from tschema.layouts.history import ToolLedger
from tschema.model.events import warn
from tschema.model.records import Ledger
from tschema.model.schema import Unchecked
from tschema.sources.argument import Argument, bundled_named, classify, directory_named
from tschema.sources.load import Named, Source, user_config
from tschema.temporal.releases import is_release, release_meant

__all__ = ["DiffResult", "diff"]


def diff(
    expected: Named | None = None,
    actual: Named | None = None,
    *,
    url: str | Target | None = None,
    schema_dir: FilePath | None = None,
    store: str | None = None,
    dialect: str | None = None,
    schemas: Sequence[str] = (),
    config: FilePath | None = None,
    ignore: Sequence[str] = (),
    column_order: bool = False,
    privileges: bool | None = None,
    layout: str | None = None,
) -> DiffResult:
    """Compares two sources. It only reads, and needs no scratch database.

    With no `actual`, that is the database at `url`. With no `expected`, that is the version which the database records,
    from `schema_dir` or the bundled schema. Between two backends it checks parity with Temporal's Cassandra schema.
    With `privileges`, a difference in owners or privileges is drift; None leaves that to `tschema.yaml`.
    `layout` names the tool that a folder of migrations is for, where its files do not tell.
    """
    if expected is not None and schema_dir is not None:
        raise UsageError("-d and a source both name the expected schema: give only one")
    wanted = None if expected is None else _source(expected, config, layout)
    found = _database(url, wanted) if actual is None else _source(actual, config, layout)
    _tell_versions_from_releases([(expected, wanted), (actual, found)])
    named = None if schema_dir is None else directory_named(schema_dir, config, layout)
    if named and named.version:
        wanted, named = named, None
    directory = named.directory if named else None
    beside = [Argument(str(directory.path), directory=directory)] if directory else [wanted or found, found]
    folder = next((argument.directory for argument in beside if argument.directory), None)
    reader = Reader(user_config(config, beside), dialect, as_names(schemas), store, folder)
    if wanted is None and found.target is None:
        raise UsageError(f"{found.text} is not a database, so it records no version: name the expected schema too")
    sides = reader.sides(wanted, found, directory)
    return diff_of(*sides, reader.namespaces, as_names(ignore), column_order, _departures(sides, folder), privileges)


def _source(source: Named, config: FilePath | None, layout: str | None) -> Argument:
    """After a bundled name, `@` takes a release of Temporal too."""
    name, _, suffix = source.rpartition("@") if isinstance(source, str) else ("", "", "")
    bare, stores = bundled_named(name) if name and not os.path.exists(name) else ("", ())  # noqa: PTH110
    if stores and (release := release_meant(stores, suffix)):
        return Argument(bare, stores=stores, release=release)
    return classify(source, config, layout)


def _tell_versions_from_releases(sides: Sequence[tuple[Named | None, Argument | None]]) -> None:
    """Beside a release, a number that could be either must say which. Elsewhere it is a version, and that is said."""
    for source, argument in sides:
        text = str(source).rpartition("@")[2]
        if argument and argument.stores and argument.version and is_release(text):
            choice = f"write @version-{text} for the schema version, or @release-{text} for the release of Temporal"
            if any(other and other.release for _, other in sides):
                raise UsageError(f"{source} could mean two things: {choice}")
            warn(f"{source} is taken for the schema version. To be plain, {choice}")


def _departures(sides: Sequence[Source], directory: MigrationFolder | None) -> list[Unchecked]:
    """The versions of the directory that are not as the database had them applied."""
    live = next((side for side in sides if isinstance(side.record, Ledger) and side.record.version), None)
    if not (live and live.target and directory):
        return []
    if isinstance(live.record, ToolLedger):
        edited = (version for version in live.record.edited if not version.is_repeatable)
        return [Unchecked("version", "its file has changed since it was applied", name=str(each)) for each in edited]
    assert isinstance(live.record, Ledger)
    # As a rule each version has run as it is now, and then the history is not worth a second connection.
    ran = live.record.checksums
    if ran and ran == {str(version): directory.checksum(version) for version in directory.applied(live.record)}:
        return []
    from tschema.migration.applied import departures
    from tschema.sources.database import OpenDatabase

    with OpenDatabase(live.target) as database:
        return departures(database, directory)


def _database(url: str | Target | None, expected: Argument | None) -> Argument:
    if url is None and expected and expected.target:
        raise UsageError(
            "one source alone is the expected side. To check this database against its recorded version, "
            "pass it as --url; to compare it with another, name both"
        )
    if url is None:
        raise UsageError(
            "there is no database to check: pass --url URL or set TSCHEMA_URL. Or name two sources, the expected first"
        )
    return classify(as_target(url))
