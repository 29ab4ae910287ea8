"""Reads an index template or a mapping, in any of the forms that a server takes or gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Literal

from tschema.backends.elasticsearch import mappings, settings
from tschema.backends.elasticsearch.parser.documents import Json, KeyPath, Origin, as_text, read_json
from tschema.errors import FileError
from tschema.model.schema import Schema, Unchecked
from tschema.model.table import Column, Table

PATTERNS = "index_patterns"
#: In `Schema.options`: the document is a mapping alone, and so says nothing of settings.
MAPPING_ONLY = "mapping_only"
#: In `Schema.options`: the template takes fields and settings from component templates, which are not read.
COMPOSED = "composed"

#: `index` for an index or a bare mapping, which no template call takes.
Form = Literal["legacy", "composable", "index"]

_INDEX_KEYS = frozenset({"mappings", "settings", "aliases", "template", PATTERNS})


@dataclass(frozen=True)
class Definition:
    """One template or index of a document."""

    table: Table
    form: Form
    #: What a template is stored under: the name that the document gives, or one made from its first pattern.
    name: str
    patterns: tuple[str, ...]
    #: The template as the server takes it.
    body: Json
    settings: dict[str, str]
    mapping: Json

    @property
    def aliases(self) -> Json:
        return _holder(self.body).get("aliases") or {}

    def aliases_of(self, index: str) -> dict[str, Json]:
        """Which documents each alias shows, in the server's spelling. A rollover changes the rest."""

        def facts(alias: Json) -> Json:
            routings = {key: alias.get(key, alias.get("routing")) for key in ("index_routing", "search_routing")}
            stated = {key: str(routing) for key, routing in routings.items() if routing is not None}
            return stated | ({"filter": alias["filter"]} if alias.get("filter") else {})

        return {name.replace("{index}", index): facts(alias or {}) for name, alias in self.aliases.items()}

    @property
    def components(self) -> list[str]:
        return self.body.get("composed_of") or []

    def matches(self, index: str) -> bool:
        # Only `*` is special to the server.
        return any(fnmatchcase(index, re.sub(r"[\[?]", r"[\g<0>]", pattern)) for pattern in self.patterns)


def read_document(text: str, file: str) -> Schema:
    """Reads a document as a schema with one table, or with one for each index or template of a server's answer."""
    definitions = read_definitions(text, file)
    schema = Schema("elasticsearch", {each.table.name: each.table for each in definitions})
    if all(each.form == "index" and "settings" not in _holder(each.body) for each in definitions):
        schema.options[MAPPING_ONLY] = "true"
    for components in filter(None, (each.body.get("composed_of") for each in definitions)):
        schema.options[COMPOSED] = "true"
        reason = f"the template takes more fields and settings from components, which were not read: {components}"
        schema.unchecked.append(Unchecked("column", reason))
    return schema


def read_definitions(text: str, file: str) -> list[Definition]:
    """Reads the templates or indices that a file's text defines."""
    try:
        return definitions_in(*read_json(text, file))
    except RecursionError:
        raise FileError("is nested too deeply to be a mapping", file) from None


def definitions_in(document: Json, origin: Origin) -> list[Definition]:
    """Returns the templates or indices of a parsed document, and refuses one that has none."""
    found = [_definition(name, body, origin, path) for name, body, path in _bodies(document, origin)]
    if not found:
        problem = "is not an index template or a mapping: it has no index_patterns, mappings, settings or properties"
        raise FileError(problem, origin.name)
    return found


def _bodies(document: Json, origin: Origin) -> Iterator[tuple[str, Json, KeyPath]]:
    if document.keys() & {*_INDEX_KEYS, "properties", "dynamic", "dynamic_templates"}:
        parts = [part for part in origin.request.split("/") if not part.startswith("_")]
        yield "".join(parts[:1]), document, ()
    elif isinstance(listed := document.get("index_templates"), list):
        path = ("index_templates", "index_template")
        for entry in (origin.object_at(item, path[:1]) for item in listed):
            yield str(entry.get("name", "")), origin.object_at(entry.get("index_template"), path), path
    elif all(isinstance(body, dict) and body.keys() & _INDEX_KEYS for body in document.values()):
        yield from ((name, body, (name,)) for name, body in document.items())


def _holder(body: Json) -> Json:
    """What holds the settings and the mapping."""
    inner = body.get("template")
    return inner if isinstance(inner, dict) else body


def _definition(name: str, body: Json, origin: Origin, path: KeyPath) -> Definition:
    # An index has a `data_stream` too: the name of the one that it belongs to.
    composable = any(isinstance(body.get(key), dict) for key in ("template", "data_stream"))
    composable = composable or bool(body.keys() & {"composed_of", "priority"})
    # Before Elasticsearch 6, `template` was the pattern.
    patterns = body.get(PATTERNS) or ([] if composable else body.get("template", []))
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not (isinstance(patterns, list) and all(isinstance(pattern, str) for pattern in patterns)):
        raise origin.error(f"{PATTERNS} must be a list of names, such as logs-*", (*path, PATTERNS))
    components = body.get("composed_of") or []
    if not (isinstance(components, list) and all(isinstance(component, str) for component in components)):
        raise origin.error("composed_of must be a list of names", (*path, "composed_of"))
    inner_path = (*path, "template") if composable else path
    inner = origin.object_at(body.get("template"), inner_path) if composable else body
    for alias, stated in origin.object_at(inner.get("aliases") or None, (*inner_path, "aliases")).items():
        origin.object_at(stated, (*inner_path, "aliases", alias))
    mapping, mapping_path = _mapping_in(inner, origin, inner_path)
    flat = settings.read_settings(inner.get("settings"), origin, (*inner_path, "settings"))
    stem = patterns[0].replace("*", "").strip("._-") if patterns else ""
    table = Table(name or stem or PurePath(origin.name).stem, options=dict(flat), location=origin.locate(path))
    if patterns:
        table.options[PATTERNS] = as_text(sorted(patterns))
    mappings.read_mapping(table, mapping, origin, mapping_path)
    if isinstance(body.get("data_stream"), dict):
        _imply_timestamp(table, body["data_stream"], origin, (*path, "data_stream"))
    form: Form = "index" if not patterns else "composable" if composable else "legacy"
    return Definition(table, form, name or f"{stem or 'index'}_template", tuple(patterns), body, flat, mapping)


def _imply_timestamp(table: Table, stream: Json, origin: Origin, path: KeyPath) -> None:
    """Each index of a data stream gets this field unasked. Only OpenSearch lets a template choose its name."""
    name = str(origin.object_at(stream.get("timestamp_field"), (*path, "timestamp_field")).get("name", "@timestamp"))
    table.columns.setdefault(name, Column(name, "date", location=origin.locate(path)))


def _mapping_in(holder: Json, origin: Origin, path: KeyPath) -> tuple[Json, KeyPath]:
    if not holder.keys() & _INDEX_KEYS:
        return holder, path
    if "properties" in holder:
        raise origin.error("properties must be inside mappings", (*path, "properties"))
    path = (*path, "mappings")
    mapping = origin.object_at(holder.get("mappings"), path)
    if len(mapping) == 1:
        # Before Elasticsearch 7, a mapping stood under the name of a type.
        ((key, value),) = mapping.items()
        if isinstance(value, dict) and (key == "_doc" or not mappings.is_root_option(key)):
            return value, (*path, key)
    return mapping, path
