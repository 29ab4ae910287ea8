"""Recognises the files of Temporal's versions, as any release shipped them."""

import json
from functools import cache

from tschema.files import BUNDLE
from tschema.layouts.checksums import of_files
from tschema.layouts.folder import MigrationFolder
from tschema.model.version import Version
from tschema.temporal.bundle import Store

#: How much of a checksum `schema/checksums.json` keeps.
_DIGITS = 16


def has_files_of(store: Store, folder: MigrationFolder) -> bool:
    """Whether any version is Temporal's, which tells a copy that lacks the first ones."""
    shared = (version for version in folder.versions if version in store.directory.folders)
    return any(
        (checksum := folder.checksum(version)) != of_files([]) and _is_known(store, version, checksum)
        for version in shared
    )


def is_temporals_edit(store: Store, version: Version, before: str, now: str) -> bool:
    """A version that Temporal revised has had more texts than its releases show, so any may have been applied."""
    revised = len(_released(store, version)) > 1
    return _is_known(store, version, now) and (revised or _is_known(store, version, before))


def _is_known(store: Store, version: Version, checksum: str) -> bool:
    if version not in store.directory.folders:
        return False
    return checksum[:_DIGITS] in _released(store, version) or checksum == store.directory.checksum(version)


def _released(store: Store, version: Version) -> list[str]:
    return _all_released().get(store.bundled_name, {}).get(str(version), [])


@cache
def _all_released() -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = json.loads((BUNDLE / "checksums.json").read_bytes())
    return found
