"""Between a mapping and the model's columns. Objects and multi-fields are columns too, under dotted names."""

from collections.abc import Iterable, Mapping

from tschema.backends.elasticsearch.documents import Json, KeyPath, Origin, as_text, from_text
from tschema.model.table import Column, Table

#: The option that marks a column as another way to index its parent's value.
MULTI_FIELD = "multi_field"

ROOT_DEFAULTS = {
    "dynamic": "true",
    "date_detection": "true",
    "numeric_detection": "false",
    "dynamic_templates": "[]",
    "enabled": "true",
    "subobjects": "true",
    "runtime": "{}",
    "_meta": "{}",
    "_source.enabled": "true",
    "_source.includes": "[]",
    "_source.excludes": "[]",
    "_routing.required": "false",
    "_field_names.enabled": "true",
}
_ROOT_KEYS = frozenset({*ROOT_DEFAULTS, "properties", "dynamic_date_formats", "derived"})

# The server leaves these out when it shows a mapping.
_DEFAULTS = {
    "index": "true", "store": "false", "doc_values": "true", "enabled": "true", "coerce": "true", "boost": "1",
    "ignore_malformed": "false", "eager_global_ordinals": "false", "fielddata": "false", "meta": "{}", "copy_to": "[]",
    "term_vector": "no", "index_phrases": "false", "split_queries_on_whitespace": "false", "null_value": "null",
    "ignore_above": "2147483647", "ignore_z_value": "true", "subobjects": "true", "include_in_parent": "false",
    "include_in_root": "false", "time_series_dimension": "false", "positive_score_impact": "true",
}  # fmt: skip
_TEXT_DEFAULTS = {
    "norms": "true", "index_options": "positions", "doc_values": "false", "position_increment_gap": "100",
    "analyzer": "default",
}  # fmt: skip
_DEFAULTS_BY_TYPE = {
    "text": _TEXT_DEFAULTS,
    "search_as_you_type": _TEXT_DEFAULTS | {"max_shingle_size": "3"},
    "keyword": {"norms": "false", "index_options": "docs"},
    "binary": {"doc_values": "false"},
    "wildcard": {"doc_values": "false"},
    "date": {"format": "strict_date_optional_time||epoch_millis"},
    "date_nanos": {"format": "strict_date_optional_time_nanos||epoch_millis"},
    "join": {"eager_global_ordinals": "true"},
    "completion": {
        "analyzer": "simple",
        "preserve_separators": "true",
        "preserve_position_increments": "true",
        "max_input_length": "50",
    },
}
_NUMERIC_PARAMETERS = ("scaling_factor", "boost")
_LISTS = ("copy_to", "includes", "excludes")


def is_root_option(name: str) -> bool:
    """Whether a key belongs at the top of a mapping, as opposed to among the settings."""
    return name.startswith("_") or name in _ROOT_KEYS


def default_of(column: Column, parameter: str) -> str | None:
    return _DEFAULTS_BY_TYPE.get(column.type, {}).get(parameter, _DEFAULTS.get(parameter))


def read_mapping(table: Table, mapping: Json, origin: Origin, path: KeyPath) -> None:
    """Adds the mapping's fields and its own options to the table."""
    for key, value in mapping.items():
        if key.startswith("_") and key != "_meta" and isinstance(value, dict):
            stated = {f"{key}.{part}": _parameter(part, inner) for part, inner in value.items()}
        else:
            stated = {} if key == "properties" else {key: _parameter(key, value)}
        table.options.update({name: text for name, text in stated.items() if text != ROOT_DEFAULTS.get(name)})
    _FieldReader(table, origin).read_members(mapping, "", path)


class _FieldReader:
    def __init__(self, table: Table, origin: Origin) -> None:
        self.columns = table.columns
        self.origin = origin

    def read_members(self, holder: Json, prefix: str, path: KeyPath) -> None:
        for section in ("properties", "fields") if prefix else ("properties",):
            for name, definition in self.origin.object_at(holder.get(section), (*path, section)).items():
                place = (*path, section, name)
                if as_text(holder.get("subobjects")) != "false":
                    self._imply_objects(prefix, name, place)
                definition = self.origin.object_at(definition, place)
                self.columns[prefix + name] = self._column(prefix + name, definition, place, section == "fields")
                self.read_members(definition, f"{prefix}{name}.", place)

    def _imply_objects(self, prefix: str, name: str, path: KeyPath) -> None:
        """To the server, a field `a.b` is a field `b` in an object `a`."""
        for part in name.split(".")[:-1]:
            self.columns.setdefault(prefix + part, Column(prefix + part, "object", location=self.origin.locate(path)))
            prefix += f"{part}."

    def _column(self, name: str, definition: Json, path: KeyPath, multi_field: bool) -> Column:
        field_type = definition.get("type", "object")
        if not isinstance(field_type, str):
            raise self.origin.error(f"the type of field {name} must be a name, such as keyword", path)
        bare = Column(name, field_type)
        stated = {
            key: _parameter(key, value)
            for key, value in definition.items()
            if key not in ("type", "properties", "fields")
        }
        # Each analyzer defaults to the one before it.
        analyzer = stated.get("analyzer", default_of(bare, "analyzer"))
        implied = {"search_analyzer": analyzer, "search_quote_analyzer": stated.get("search_analyzer", analyzer)}
        options = {key: text for key, text in stated.items() if text != implied.get(key, default_of(bare, key))}
        if multi_field:
            options[MULTI_FIELD] = "true"
        return Column(name, field_type, options=options, location=self.origin.locate(path))


def _parameter(name: str, value: object) -> str:
    if name in _LISTS and isinstance(value, str):
        value = [value]
    elif name in _NUMERIC_PARAMETERS and isinstance(value, str):
        value = from_text(value)
    elif name == "index_prefixes" and isinstance(value, dict):
        value = {"min_chars": 2, "max_chars": 5} | value
    elif name == "relations" and isinstance(value, dict):
        value = {parent: sorted(map(str, c)) if isinstance(c, list) else [c] for parent, c in value.items()}
    elif name == "dynamic_templates" and isinstance(value, list):
        value = _single_values_unwrapped(value)
    return as_text(value).lower() if name == "dynamic" else as_text(value)


def _single_values_unwrapped(value: object, depth: int = 0) -> object:
    """A dynamic template's `match` may be a pattern or a list of one; servers differ in which they show."""
    if isinstance(value, list):
        return value[0] if depth == 3 and len(value) == 1 else [_single_values_unwrapped(v, depth + 1) for v in value]
    if isinstance(value, dict) and depth < 3:
        return {key: _single_values_unwrapped(inner, depth + 1) for key, inner in value.items()}
    return value


def parent_of(name: str, columns: Mapping[str, Column]) -> Column | None:
    while name := name.rpartition(".")[0]:
        if name in columns:
            return columns[name]
    return None


def fields_body(fields: Iterable[Column], surrounding: Mapping[str, Column]) -> Json:
    """A mapping with these fields alone. What holds them is restated from `surrounding`, so that it stays as it is."""
    known = {**surrounding, **(wanted := {column.name: column for column in fields})}
    root: Json = {}

    def place(column: Column) -> Json:
        parent = parent_of(column.name, known)
        holder = place(parent) if parent else root
        members = holder.setdefault("fields" if MULTI_FIELD in column.options else "properties", {})
        key = column.name[len(parent.name) + 1 :] if parent else column.name
        definition: Json = members.setdefault(key, _definition(column))
        return definition

    for column in wanted.values():
        place(column)
    return root


def _definition(column: Column) -> Json:
    parameters = {
        key: text if key in ("format", "path") or (key, column.type) == ("null_value", "keyword") else from_text(text)
        for key, text in column.options.items()
        if key != MULTI_FIELD
    }
    if "search_analyzer" in parameters:
        parameters.setdefault("analyzer", default_of(column, "analyzer"))
    return {"type": column.type, **parameters}


def root_body(options: Mapping[str, str]) -> Json:
    """The top of a mapping, from those of a table's options that belong there."""
    body: Json = {}
    for name, text in options.items():
        section, _, key = name.partition(".")
        if key:
            body.setdefault(section, {})[key] = from_text(text)
        else:
            body[name] = from_text(text)
    return body
