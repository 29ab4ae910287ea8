"""Between a mapping and the model's columns. Objects and multi-fields are columns too, under dotted names."""

from collections.abc import Iterable, Mapping

from tschema.backends.elasticsearch import parameters
from tschema.backends.elasticsearch.parser.documents import Json, KeyPath, Origin, as_text, from_text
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
#: The server adds this to each index of a data stream.
_SERVER_OWN = "_data_stream_timestamp"


def is_root_option(name: str) -> bool:
    """Whether a key belongs at the top of a mapping, as opposed to among the settings."""
    return name.startswith("_") or name in _ROOT_KEYS


def read_mapping(table: Table, mapping: Json, origin: Origin, path: KeyPath) -> None:
    """Adds the mapping's fields and its own options to a table that has its settings."""
    for key, value in mapping.items():
        if key in ("properties", _SERVER_OWN):
            continue
        if key.startswith("_") and key != "_meta" and isinstance(value, dict):
            stated = {f"{key}.{part}": parameters.spelling(part, inner) for part, inner in value.items()}
        else:
            stated = {key: parameters.spelling(key, value)}
        table.options.update({name: text for name, text in stated.items() if text != ROOT_DEFAULTS.get(name)})
    _FieldReader(table, origin).read_members(mapping, "properties", "", path)


class _FieldReader:
    def __init__(self, table: Table, origin: Origin) -> None:
        self.columns = table.columns
        self.settings = table.options
        self.origin = origin

    def read_members(self, holder: Json, section: str, prefix: str, path: KeyPath) -> None:
        path = (*path, section)
        # The server takes an empty list too, which is how PHP writes an empty object.
        members = self.origin.object_at(holder.get(section) or None, path)
        for name, member in members.items():
            place = (*path, name)
            if "." in name and as_text(holder.get("subobjects")) != "false":
                self._imply_objects(prefix, name, place)
            definition = self.origin.object_at(member, place)
            self.columns[prefix + name] = self._column(prefix + name, definition, place, section == "fields")
            for inner in ("properties", "fields"):
                if inner in definition:
                    self.read_members(definition, inner, f"{prefix}{name}.", place)

    def _imply_objects(self, prefix: str, name: str, path: KeyPath) -> None:
        """To the server, a field `a.b` is a field `b` in an object `a`."""
        for part in name.split(".")[:-1]:
            self.columns.setdefault(prefix + part, Column(prefix + part, "object", location=self.origin.locate(path)))
            prefix += f"{part}."

    def _column(self, name: str, definition: Json, path: KeyPath, multi_field: bool) -> Column:
        field_type = definition.get("type", "object")
        if not isinstance(field_type, str):
            raise self.origin.error(f"the type of field {name} must be a name, such as keyword", path)
        options = parameters.of_field(field_type, definition, self.settings)
        if multi_field:
            options[MULTI_FIELD] = "true"
        return Column(name, field_type, options=options, location=self.origin.locate(path))


def _parent_of(name: str, columns: Mapping[str, Column]) -> Column | None:
    while name := name.rpartition(".")[0]:
        if name in columns:
            return columns[name]
    return None


def fields_body(fields: Iterable[Column], surrounding: Mapping[str, Column]) -> Json:
    """A mapping with these fields alone. What holds them is restated from `surrounding`, so that it stays as it is."""
    known = {**surrounding, **(wanted := {column.name: column for column in fields})}
    root: Json = {}

    def place(column: Column) -> Json:
        parent = _parent_of(column.name, known)
        holder = place(parent) if parent else root
        members = holder.setdefault("fields" if MULTI_FIELD in column.options else "properties", {})
        key = column.name[len(parent.name) + 1 :] if parent else column.name
        stated = {name: text for name, text in column.options.items() if name != MULTI_FIELD}
        definition: Json = members.setdefault(key, parameters.for_request(column.type, stated))
        return definition

    for column in wanted.values():
        place(column)
    return root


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
