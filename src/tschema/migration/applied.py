"""Holds a directory of versions against a database's record of what was applied."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache

from tschema.errors import FileError, ServerError
from tschema.layouts.versioned import SchemaDirectory
from tschema.model.events import warn
from tschema.model.records import HistoryEntry
from tschema.model.schema import Unchecked
from tschema.model.version import ZERO, Version
from tschema.plan import checksums
from tschema.sources.database import OpenDatabase
from tschema.temporal.bundle import BUNDLE, Store, stores_held

#: How much of a checksum `schema/checksums.json` keeps.
_DIGITS = 16


def stepped_over(database: OpenDatabase, directory: SchemaDirectory) -> list[Version]:
    """The versions that a recorded upgrade passed without running, as when one was added later with a lower number."""
    recorded = database.ledger.version or ZERO
    if recorded < directory.versions[0]:
        return []
    # Temporal ships no first version for SQLite, so an upgrade with its own files steps over the bundle's.
    held = stores_held(database.backend.name, database.ledger.tables)
    steps, whole = [], held[0].directory.versions[0] if held else ZERO
    for entry in _history(database):
        old, new = Version.try_parse(entry.old_version), Version.try_parse(entry.new_version)
        # A version that was adopted, or installed from a full file, has no manifest, and stands for all below it.
        if new and not entry.manifest_md5:
            whole = max(whole, new)
        elif old and new:
            steps.append((old, new))
    versions = directory.versions
    passed = {v for old, new in steps for v in versions[bisect_right(versions, old) : bisect_left(versions, new)]}
    return sorted(version for version in passed - {new for _, new in steps} if whole < version <= recorded)


def edited(database: OpenDatabase, directory: SchemaDirectory) -> list[Version]:
    """The versions whose files have changed since they were applied, other than by Temporal."""
    held = stores_held(database.backend.name, database.ledger.tables)
    found = []
    for text, recorded in database.ledger.checksums.items():
        if (version := Version.parse(text)) in directory.folders:
            current = _checksum(directory, version)
            if current != recorded and not any(_temporals_edit(s, version, recorded, current) for s in held):
                found.append(version)
    return sorted(found)


def departures(database: OpenDatabase, directory: SchemaDirectory) -> list[Unchecked]:
    """For a diff, which compares no rows, and so cannot tell whether these matter."""
    reasons = {
        **dict.fromkeys(edited(database, directory), "its files have changed since it was applied"),
        **dict.fromkeys(stepped_over(database, directory), "it never ran: an upgrade stepped over it"),
    }
    return [Unchecked("version", reasons[version], name=str(version)) for version in sorted(reasons)]


def was_applied(database: OpenDatabase, directory: SchemaDirectory) -> bool:
    """Whether the record shows any of these versions, with the same manifest or the same files."""
    recorded = {Version.try_parse(entry.new_version): entry.manifest_md5 for entry in _history(database)}
    for version in filter(recorded.get, directory.versions):
        try:
            if directory.manifest(version).md5 == recorded[version]:
                return True
        except FileError:
            continue
        if database.ledger.checksums.get(str(version), "none") == _checksum(directory, version):
            return True
    return False


def has_files_of(store: Store, directory: SchemaDirectory) -> bool:
    """Whether any version is Temporal's, which tells a copy that lacks the first ones."""
    shared = (version for version in directory.versions if version in store.directory.folders)
    return any(
        (checksum := _checksum(directory, version)) != checksums.of_files([]) and _is_known(store, version, checksum)
        for version in shared
    )


def _history(database: OpenDatabase) -> Sequence[HistoryEntry]:
    try:
        return database.records.history()
    except ServerError as error:
        warn(f"schema_update_history cannot be read, so nothing shows which versions ran: {error}")
        return []


def _checksum(directory: SchemaDirectory, version: Version) -> str:
    """Empty if it cannot be read, which a version that is long applied need not be."""
    try:
        return checksums.of_files(directory.files(directory.manifest(version)))
    except FileError:
        return ""


def _temporals_edit(store: Store, version: Version, before: str, now: str) -> bool:
    """A version that Temporal revised has had more texts than its releases show, so any may have been applied."""
    revised = len(_released(store, version)) > 1
    return _is_known(store, version, now) and (revised or _is_known(store, version, before))


def _is_known(store: Store, version: Version, checksum: str) -> bool:
    if version not in store.directory.folders:
        return False
    return checksum[:_DIGITS] in _released(store, version) or checksum == _checksum(store.directory, version)


def _released(store: Store, version: Version) -> list[str]:
    return _all_released().get(store.bundled_name, {}).get(str(version), [])


@cache
def _all_released() -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = json.loads((BUNDLE / "checksums.json").read_bytes())
    return found
