"""What several templates give an index between them, merged as the server merges them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tschema.backends.elasticsearch import settings
from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection
from tschema.backends.elasticsearch.parser.documents import Json, Origin
from tschema.backends.elasticsearch.parser.parse import Definition, definitions_in


def read_components(connection: ElasticsearchConnection) -> dict[str, Json]:
    """Reads the server's component templates, by name."""
    entries = connection.request("GET", "/_component_template").get("component_templates", ())
    return {entry["name"]: entry["component_template"].get("template", {}) for entry in entries}


def with_components(template: Definition, components: Mapping[str, Json]) -> Definition:
    """Merges a template with the components that it is composed of. A component that the server lacks adds nothing."""
    parts = [read_body(components[name], name) for name in template.components if name in components]
    body = template.body | {"template": merged_body([*parts, template], whole_fields=True)}
    whole = definitions_in(body, Origin(template.name))[0]
    own = template.table
    places = {name: column.location for name, column in own.columns.items()}
    columns = {name: replace(column, location=places.get(name)) for name, column in whole.table.columns.items()}
    return replace(
        whole, name=template.name, table=replace(whole.table, name=own.name, location=own.location, columns=columns)
    )


def new_index(name: str, templates: Sequence[Definition], request: Json) -> Definition:
    """Returns the index that this request would create, under these templates in rising order."""
    composable = [each for each in templates if each.form == "composable"]
    body = merged_body([*templates, read_body(request, name)], whole_fields=bool(composable))
    if composable and "data_stream" in composable[0].body:
        body = {"template": body, "data_stream": composable[0].body["data_stream"]}
    return read_body(body, name)


def read_body(body: Json, name: str) -> Definition:
    """An index's settings, mappings and aliases, any of which may be absent."""
    found = definitions_in({"mappings": {}} | body, Origin(name))[0]
    return replace(found, name=name, table=replace(found.table, name=name))


def merged_body(parts: Sequence[Definition], whole_fields: bool) -> Json:
    """Merges parts of templates, of which the later wins.

    Composable templates replace a field whole; legacy ones merge its parameters.
    """
    flat: dict[str, str] = {}
    mapping: Json = {}
    aliases: Json = {}
    for part in parts:
        flat |= part.settings
        mapping = _merged(mapping, part.mapping, whole_fields)
        aliases |= part.aliases
    return {"settings": settings.request_body(flat), "mappings": mapping, "aliases": aliases}


def _merged(base: Json, later: Json, whole_fields: bool) -> Json:
    merged = base | later
    for key in base.keys() & later.keys():
        old, new = base[key], later[key]
        if key == "dynamic_templates" and isinstance(old, list) and isinstance(new, list):
            named = {name: body for each in (*old, *new) if isinstance(each, dict) for name, body in each.items()}
            merged[key] = [{name: body} for name, body in named.items()]
        elif isinstance(old, dict) and isinstance(new, dict) and not (whole_fields and _is_leaf(new)):
            merged[key] = _merged(old, new, whole_fields)
    return merged


def _is_leaf(definition: Json) -> bool:
    return isinstance(kind := definition.get("type"), str) and kind not in ("object", "nested")
