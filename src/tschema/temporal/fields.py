"""The fields that each version gives a search index. Any others are its users' own."""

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
    """Returns the names of each version's fields. `whole` has the versions of which the file holds only a part."""
    return {
        version: fields_of((whole or {}).get(version) or Builder(dialect).add_version(directory, version).result())
        for version in directory.versions
    }


@cache
def own_fields(store: Store) -> dict[Version, set[str]]:
    return fields_by_version(store.directory, store.backend)


def with_own_fields(expected: Schema, names: Iterable[str]) -> Schema:
    """Tells the backend that any other field is one of the user's."""
    from tschema.backends.elasticsearch.compare import OWN_FIELDS

    return replace(expected, options=expected.options | {OWN_FIELDS: json.dumps(sorted(names))})


def fields_of(schema: Schema) -> set[str]:
    return {name for table in schema.tables.values() for name in table.columns}
