"""An index's settings, flat and without the `index.` prefix, however they were written."""

import json
from collections.abc import Iterator, Mapping

from tschema.backends.elasticsearch.documents import Json, KeyPath, Origin, as_text

#: The server shows these whether or not they were set.
SHOWN_DEFAULTS = {"number_of_shards": "1", "number_of_replicas": "1"}

#: What the server notes about an index for itself.
_SERVER_OWN = (
    "uuid", "creation_date", "provided_name", "version", "history", "resize", "shrink", "verified_before_close",
    "routing.allocation.include._tier_preference", "routing.allocation.initial_recovery", "replication.type",
)  # fmt: skip
#: These decide what is stored or found. Every other setting only tunes how.
_ESSENTIAL = (
    "sort", "analysis", "similarity", "default_pipeline", "final_pipeline", "knn", "mode", "routing_path",
    "mapping.coerce", "mapping.ignore_malformed", "mapping.ignore_above", "mapping.source",
)  # fmt: skip
#: These cannot be changed on an open index.
_STATIC = (
    "number_of_shards", "number_of_routing_shards", "routing_partition_size", "codec", "soft_deletes.enabled", "store",
    *(name for name in _ESSENTIAL if not name.endswith("_pipeline")),
)  # fmt: skip


def _among(name: str, groups: tuple[str, ...]) -> bool:
    return not name.startswith("knn.") and any(name == group or name.startswith(f"{group}.") for group in groups)


def is_essential(name: str) -> bool:
    return _among(name, _ESSENTIAL)


def is_static(name: str) -> bool:
    return _among(name, _STATIC)


def read_settings(settings: object, origin: Origin, path: KeyPath) -> dict[str, str]:
    found = {name.removeprefix("index."): value for name, value in _leaves(origin.object_at(settings, path), "")}
    for name in SHOWN_DEFAULTS:
        if isinstance(found.get(name), float):
            raise origin.error(f"the server refuses {found[name]} as {name}: write it without a decimal point", path)
    return {name: _text(name, value) for name, value in found.items() if not _among(name, _SERVER_OWN)}


def _leaves(settings: Json, prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _text(name: str, value: object) -> str:
    if name.startswith("sort.") and not isinstance(value, list):
        value = [value]
    # The server keeps every setting as a string, or a list of strings.
    if isinstance(value, list):
        return as_text([item if isinstance(item, str) else json.dumps(item) for item in value])
    return value if isinstance(value, str) else json.dumps(value)


def request_body(settings: Mapping[str, str | None]) -> Json:
    """None puts a setting back to its default."""
    return {f"index.{name}": text and _value(text) for name, text in settings.items()}


def _value(text: str) -> object:
    try:
        return json.loads(text) if text == "[]" or text.startswith('["') else text
    except ValueError:
        return text
