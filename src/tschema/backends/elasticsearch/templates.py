"""The templates on a server: which of them shape an index, and how to update one without losing local changes."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from tschema.backends.elasticsearch import mappings, settings
from tschema.backends.elasticsearch.connect import ElasticsearchConnection, RequestRefused
from tschema.backends.elasticsearch.ddl import Call
from tschema.backends.elasticsearch.documents import Json, Origin
from tschema.backends.elasticsearch.parse import PATTERNS, Definition, definitions_in

_PATHS = {"legacy": "/_template", "composable": "/_index_template"}
_RANKS = {"legacy": "order", "composable": "priority"}
#: The server shows these, and refuses to be given them.
_SERVER_OWN = ("created_date", "created_date_millis", "modified_date", "modified_date_millis")


def stored_template(connection: ElasticsearchConnection, wanted: Definition) -> Definition | None:
    """The server's template of the same name and form."""
    found = _read(connection, _path(wanted))
    return replace(found[0], form=wanted.form) if found else None


def templates_for(connection: ElasticsearchConnection, index: str) -> list[Definition]:
    """Those that a new index of this name gets: the composable one of highest priority, or else all legacy ones."""
    try:
        composable = [each for each in _read(connection, _PATHS["composable"]) if each.matches(index)]
    except RequestRefused as error:
        # Before Elasticsearch 7.8 there are none, and the path is taken for an index's.
        if error.code not in ("400", "405"):
            raise
        composable = []
    if composable:
        return [replace(max(composable, key=lambda each: each.body.get("priority") or 0), form="composable")]
    return [each for each in _read(connection, _PATHS["legacy"]) if each.matches(index)]


def outranks(one: Definition, composable: Definition) -> bool:
    """Whether the server would choose `one` over a composable template that matches the same index."""
    return one.form == "composable" and (one.body.get("priority") or 0) > (composable.body.get("priority") or 0)


def put_template(template: Definition) -> Call:
    return Call("PUT", _path(template), {key: value for key, value in template.body.items() if key not in _SERVER_OWN})


def with_local_changes(wanted: Definition, stored: Definition, history: Sequence[Definition]) -> Definition:
    """`wanted`, but with whatever the stored template has that no version in `history` had."""
    flat = dict(wanted.settings)
    for name in {*stored.settings, *flat}:
        if all(version.settings.get(name) != stored.settings.get(name) for version in history):
            flat.pop(name, None)
            flat |= {name: stored.settings[name]} if name in stored.settings else {}
    known = {name for version in history for name in version.table.columns}
    custom = [column for name, column in stored.table.columns.items() if name not in known]
    added = mappings.fields_body(custom, {**stored.table.columns, **wanted.table.columns})
    own_keys = {key for version in history for key in version.mapping}
    mapping = {key: value for key, value in stored.mapping.items() if key not in own_keys} | wanted.mapping
    inner = {"settings": settings.request_body(dict(sorted(flat.items()))), "mappings": _merged(mapping, added)}
    if aliases := stored.aliases | wanted.aliases:
        inner["aliases"] = aliases
    local = {
        key: value
        for key, value in stored.body.items()
        if key not in ("template", "settings", "mappings", "aliases")
        and all(version.body.get(key) != value for version in history)
    }
    patterns = [pattern for pattern in stored.patterns if all(pattern not in each.patterns for each in history)]
    body = wanted.body | local | {PATTERNS: [*wanted.patterns, *patterns]}
    if wanted.form == "composable":
        inner = {"template": stored.body.get("template", {}) | wanted.body.get("template", {}) | inner}
    return replace(definitions_in(body | inner, Origin(wanted.name))[0], name=wanted.name)


def same_template(one: Definition, other: Definition) -> bool:
    def facts(template: Definition) -> tuple[object, ...]:
        body = template.body
        plain = [body.get(key) or None for key in (_RANKS[one.form], "version", "composed_of", "_meta")]
        return template.table.columns, template.table.options, set(template.aliases), "data_stream" in body, plain

    return facts(one) == facts(other)


def _path(template: Definition) -> str:
    return f"{_PATHS[template.form]}/{quote(template.name, safe='')}"


def _read(connection: ElasticsearchConnection, path: str) -> list[Definition]:
    answer = connection.find(path) or {}
    if "index_templates" in answer:
        answer = {entry["name"]: entry["index_template"] for entry in answer["index_templates"]}
    origin = Origin(f"{connection.target.address}{path}")
    return [replace(definitions_in(body, origin)[0], name=name) for name, body in answer.items()]


def _merged(base: Json, added: Json) -> Json:
    """`base`, with the keys that only `added` has, at any depth."""
    merged = added | base
    for key in base.keys() & added.keys():
        if isinstance(base[key], dict) and isinstance(added[key], dict):
            merged[key] = _merged(base[key], added[key])
    return merged
