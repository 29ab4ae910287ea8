"""A search index keeps no record of its version, and its users add fields of their own. Its fields tell both."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from tschema.layouts.versioned import SchemaDirectory
from tschema.model.schema import Schema
from tschema.model.version import Version
from tschema.sources.build import Builder
from tschema.temporal.bundle import Store


def fields_by_version(
    directory: SchemaDirectory, dialect: str, whole: Mapping[Version, Schema] | None = None
) -> dict[Version, set[str]]:
    """`whole` has the versions of which the file holds only a part."""
    return {
        version: _fields((whole or {}).get(version) or Builder(dialect).add_version(directory, version).result())
        for version in directory.versions
    }


@cache
def own_fields(store: Store) -> dict[Version, set[str]]:
    return fields_by_version(store.directory, store.backend)


def version_of(actual: Schema, versions: dict[Version, set[str]]) -> Version | None:
    """The version that brought the newest field present, so that a gap below that field shows as drift.

    None if it has no field of any version.
    """
    present, seen, found = _fields(actual), set[str](), None
    for version, names in versions.items():
        # A version that only takes fields away shows by their absence.
        only_removes = found is not None and names < versions[found] and not (versions[found] - names) & present
        if (names - seen) & present or only_removes:
            found = version
        seen |= names
    return found


def is_laid_out_as(schema: Schema, versions: dict[Version, set[str]]) -> bool:
    """Whether it has most of the fields of any one version."""
    present = _fields(schema)
    return any(len(names & present) * 2 > len(names) for names in versions.values())


def with_own_fields(expected: Schema, names: Iterable[str]) -> Schema:
    """Tells the backend that any other field is one of the user's."""
    from tschema.backends.elasticsearch.compare import OWN_FIELDS

    return replace(expected, options=expected.options | {OWN_FIELDS: json.dumps(sorted(names))})


def _fields(schema: Schema) -> set[str]:
    return {name for table in schema.tables.values() for name in table.columns}
