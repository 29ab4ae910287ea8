"""The parameters of a field or of a whole mapping, in one spelling whether they were written or read from a server."""

from collections.abc import Callable, Mapping
from typing import Any

from tschema.backends.elasticsearch.parser.documents import Json, as_text, from_text

# The server leaves these out when it shows a mapping.
_DEFAULTS = {
    "index": "true", "store": "false", "doc_values": "true", "enabled": "true", "coerce": "true", "boost": "1",
    "ignore_malformed": "false", "eager_global_ordinals": "false", "fielddata": "false", "meta": "{}", "copy_to": "[]",
    "term_vector": "no", "index_phrases": "false", "split_queries_on_whitespace": "false", "normalizer": "default",
    "ignore_above": "2147483647", "ignore_z_value": "true", "subobjects": "true", "include_in_parent": "false",
    "include_in_root": "false", "time_series_dimension": "false", "positive_score_impact": "true", "locale": "ROOT",
    "enable_position_increments": "true", "orientation": "RIGHT",
}  # fmt: skip
_TEXT_DEFAULTS = {
    "norms": "true", "index_options": "positions", "doc_values": "false", "position_increment_gap": "100",
    "analyzer": "default",
}  # fmt: skip
_DATE_FORMAT = "strict_date_optional_time||epoch_millis"
_DEFAULTS_BY_TYPE: dict[str, Mapping[str, str | None]] = {
    "text": _TEXT_DEFAULTS,
    "search_as_you_type": _TEXT_DEFAULTS | {"max_shingle_size": "3"},
    "match_only_text": _TEXT_DEFAULTS | {"norms": "false", "index_options": "docs"},
    "keyword": {"norms": "false", "index_options": "docs"},
    "binary": {"doc_values": "false"},
    "wildcard": {"doc_values": "false"},
    "date": {"format": _DATE_FORMAT},
    "date_range": {"format": _DATE_FORMAT},
    "join": {"eager_global_ordinals": "true"},
    "geo_shape": {"coerce": "false"},
    "dense_vector": {"index": None, "element_type": "float"},
    "completion": {
        "analyzer": "simple",
        "preserve_separators": "true",
        "preserve_position_increments": "true",
        "max_input_length": "50",
    },
}
#: Each is the default of some servers only, so the model keeps it and a request states it.
_VARYING_DEFAULTS = {
    ("date_nanos", "format"): (_DATE_FORMAT, "strict_date_optional_time_nanos||epoch_millis"),
    ("dense_vector", "index"): ("true",),
    ("dense_vector", "similarity"): ("cosine",),
}
#: The server completes these with choices of its own, or from the first document.
_COMPLETED = frozenset({
    ("constant_keyword", "value"), ("dense_vector", "dims"), ("dense_vector", "index_options"),
    ("knn_vector", "method"),
})  # fmt: skip
_NUMERIC_TYPES = frozenset({"byte", "short", "integer", "long", "half_float", "float", "double", "scaled_float"})
_PLAIN_TYPES = _NUMERIC_TYPES | {"keyword", "date", "date_nanos", "ip", "boolean"}
_SHOWN_AS_GIVEN = frozenset({
    "coerce", "copy_to", "dimension", "dims", "dynamic", "eager_global_ordinals", "enabled", "fielddata",
    "ignore_above", "ignore_malformed", "meta", "normalizer", "path", "scaling_factor", "search_analyzer",
    "term_vector",
})  # fmt: skip
_NOT_PARAMETERS = ("type", "properties", "fields")


def of_field(field_type: str, definition: Json, settings: Mapping[str, str]) -> dict[str, str]:
    """Those that are not at their default, which the index's settings can change."""
    stated = {
        name: spelling(name, value, field_type)
        for name, value in definition.items()
        if name not in _NOT_PARAMETERS and value is not None
    }
    if not stated:
        return stated
    # Each analyzer defaults to the one before it.
    analyzer = stated.get("analyzer", _default(field_type, "analyzer"))
    implied = {"search_analyzer": analyzer, "search_quote_analyzer": stated.get("search_analyzer", analyzer)}
    return {
        name: text
        for name, text in stated.items()
        if text != implied.get(name, settings.get(f"mapping.{name}", _default(field_type, name)))
    }


def for_request(field_type: str, parameters: Mapping[str, str]) -> Json:
    """A field's definition as the server takes it."""
    texts = ("format", "path", "value", *(("null_value",) if field_type in ("keyword", "wildcard") else ()))
    values = {name: text if name in texts else from_text(text) for name, text in parameters.items()}
    if "search_analyzer" in values:
        values.setdefault("analyzer", _default(field_type, "analyzer"))
    return {"type": field_type, **values}


def may_complete(field_type: str, name: str, stated: str | None, shown: str | None) -> bool:
    """Whether a server that was given `stated` may have added choices of its own, and so show `shown`."""
    if (field_type, name) not in _COMPLETED or shown is None:
        return False
    return stated is None or _is_part(from_text(stated), from_text(shown))


def may_be_default(field_type: str, name: str, text: str, settings: Mapping[str, str]) -> bool:
    """Whether leaving it out means the same, on some server or under these settings."""
    return text in _VARYING_DEFAULTS.get((field_type, name), ()) or text == settings.get(f"mapping.{name}")


def is_shown_as_given(field_type: str, name: str) -> bool:
    """Whether servers are known to keep this parameter of such a field. They may rewrite, supply or drop any other."""
    if name in ("index_options", "norms", "analyzer"):
        return field_type in ("text", "keyword")
    if name in ("index", "store", "doc_values"):
        return field_type in _PLAIN_TYPES or (field_type == "text" and name != "doc_values")
    return name in _SHOWN_AS_GIVEN or (name in ("null_value", "format") and field_type in ("keyword", "date"))


def _is_part(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_part(value, whole[key]) for key, value in part.items())
    return as_text(part) == as_text(whole)


def _default(field_type: str, name: str) -> str | None:
    return _DEFAULTS_BY_TYPE.get(field_type, {}).get(name, _DEFAULTS.get(name))


def spelling(name: str, value: object, field_type: str = "") -> str:
    """The value as the server would show it. One that it would refuse is left as it is."""
    if name == "null_value" and field_type in _NUMERIC_TYPES:
        value = _number(value)
    elif name == "null_value" and field_type == "geo_point":
        value = _point(value)
    elif name in _RESPELLINGS:
        kinds, respell = _RESPELLINGS[name]
        value = respell(value) if isinstance(value, kinds) else value
    return as_text(value)


def _number(value: object) -> object:
    value = from_text(value) if isinstance(value, str) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _numbers(values: Json) -> Json:
    return {key: _number(value) for key, value in values.items()}


def _point(value: object) -> object:
    if isinstance(value, str) and value.count(",") == 1:
        value = [part.strip() for part in reversed(value.split(","))]
    if isinstance(value, list) and len(value) == 2:
        value = {"lon": value[0], "lat": value[1]}
    return _numbers(value) if isinstance(value, dict) else value


def _orientation(text: str) -> str:
    sides = {"CCW": "RIGHT", "COUNTERCLOCKWISE": "RIGHT", "CW": "LEFT", "CLOCKWISE": "LEFT"}
    return sides.get(text.upper(), text.upper())


def _relations(relations: Json) -> Json:
    return {
        parent: sorted(map(str, children)) if isinstance(children, list) else [children]
        for parent, children in relations.items()
    }


def _contexts(contexts: Json | list[Any]) -> list[Any]:
    def shown(context: Json) -> Json:
        kind = str(context.get("type")).upper()
        return ({"precision": 6} if kind == "GEO" else {}) | context | {"type": kind}

    listed = contexts if isinstance(contexts, list) else [contexts]
    return [shown(context) if isinstance(context, dict) else context for context in listed]


def _script(script: object) -> object:
    script = {"source": script} if isinstance(script, str) else script
    return {"lang": "painless"} | script if isinstance(script, dict) and "source" in script else script


def _scripted_fields(fields: Json) -> Json:
    return {
        name: field | {"script": _script(field["script"])} if isinstance(field, dict) and "script" in field else field
        for name, field in fields.items()
    }


def _dynamic_templates(templates: list[Any]) -> list[Any]:
    return [
        {name: _dynamic_template(body) if isinstance(body, dict) else body for name, body in named.items()}
        if isinstance(named, dict)
        else named
        for named in templates
    ]


def _dynamic_template(body: Json) -> Json:
    # A condition may be a pattern or a list of one; servers differ in which they show.
    body = {key: value[0] if isinstance(value, list) and len(value) == 1 else value for key, value in body.items()}
    implied = {"match_pattern": "simple"} | (
        {"match_mapping_type": "*"} if body.keys() & {"match", "path_match"} else {}
    )
    return {key: value for key, value in body.items() if key not in implied or value != implied[key]}


#: For each parameter, the kinds of value that the server shows in another way, and how.
_RESPELLINGS: dict[str, tuple[type | tuple[type, ...], Callable[[Any], object]]] = {
    **dict.fromkeys(("copy_to", "includes", "excludes", "dynamic_date_formats"), (str, lambda text: [text])),
    **dict.fromkeys(("scaling_factor", "boost"), (str, _number)),
    **dict.fromkeys(("runtime", "derived"), (dict, _scripted_fields)),
    "dynamic": (str, str.lower),
    "locale": (str, lambda text: text.replace("-", "_") or "ROOT"),
    "orientation": (str, _orientation),
    "index_prefixes": (dict, lambda stated: {"min_chars": 2, "max_chars": 5} | _numbers(stated)),
    "fielddata_frequency_filter": (
        dict,
        lambda stated: {"min": 0, "max": 2147483647, "min_segment_size": 0} | _numbers(stated),
    ),
    "relations": (dict, _relations),
    "contexts": ((dict, list), _contexts),
    "script": ((str, dict), _script),
    "dynamic_templates": (list, _dynamic_templates),
}
