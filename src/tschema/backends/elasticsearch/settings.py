"""An index's settings, flat and without the `index.` prefix, however they were written."""

import json
from collections.abc import Iterator, Mapping

from tschema.backends.elasticsearch.parser.documents import Json, KeyPath, Origin, as_text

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
#: These are known to be changeable on an open index.
_DYNAMIC = (
    "number_of_replicas", "auto_expand_replicas", "refresh_interval", "search.idle.after", "search.slowlog",
    "indexing.slowlog", "max_result_window", "max_inner_result_window", "max_rescore_window",
    "max_docvalue_fields_search", "max_script_fields", "max_ngram_diff", "max_shingle_diff", "max_refresh_listeners",
    "max_terms_count", "max_regex_length", "max_slices_per_scroll", "analyze.max_token_count",
    "highlight.max_analyzed_offset", "query.default_field", "routing.allocation", "routing.rebalance.enable",
    "unassigned.node_left.delayed_timeout", "allocation.max_retries", "priority", "gc_deletes", "hidden",
    "default_pipeline", "final_pipeline", "search.default_pipeline", "blocks.write", "write.wait_for_active_shards",
    "requests.cache.enable", "merge.policy", "merge.scheduler", "translog.durability", "translog.sync_interval",
    "translog.flush_threshold_size", "soft_deletes.retention_lease.period", "mapping.total_fields",
    "mapping.depth.limit", "mapping.nested_fields.limit", "mapping.nested_objects.limit",
    "mapping.field_name_length.limit", "lifecycle", "plugins.index_state_management",
    "opendistro.index_state_management", "knn.algo_param.ef_search",
)  # fmt: skip
#: These cannot be changed even on a closed index.
_FINAL = (
    "number_of_shards", "number_of_routing_shards", "routing_partition_size", "soft_deletes.enabled", "sort", "mode",
    "routing_path", "mapping.source", "knn",
)  # fmt: skip
_DEFAULTS = SHOWN_DEFAULTS | {"codec": "default", "routing_partition_size": "1", "soft_deletes.enabled": "true"}


def _among(name: str, groups: tuple[str, ...]) -> bool:
    # `knn` is a setting itself, and those below it are of another kind.
    return any(name == group or (group != "knn" and name.startswith(f"{group}.")) for group in groups)


def is_essential(name: str) -> bool:
    return _among(name, _ESSENTIAL)


def is_static(name: str) -> bool:
    # The choice of a merge policy is fixed, and its settings are not.
    return name == "merge.policy" or not _among(name, _DYNAMIC)


def is_final(name: str) -> bool:
    return _among(name, _FINAL)


def value_in(settings: Mapping[str, str], name: str) -> str | None:
    return settings.get(name, _DEFAULTS.get(name))


def shows(live: Mapping[str, str], name: str) -> bool:
    """Whether an index with these settings shows what it was given for this one."""
    if name == "number_of_replicas":
        return live.get("auto_expand_replicas", "false") == "false"
    return name in live or name != "number_of_routing_shards"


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
