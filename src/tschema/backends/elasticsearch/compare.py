"""Which differences between two mappings, or two indices' settings, are drift."""

import json
from dataclasses import replace

from tschema.backends.base.comparer import Comparer
from tschema.backends.elasticsearch import mappings, parameters, settings
from tschema.backends.elasticsearch.parser.parse import COMPOSED, MAPPING_ONLY, PATTERNS
from tschema.model.difference import Difference
from tschema.model.kinds import Kind
from tschema.model.schema import Schema
from tschema.model.table import Table

#: In `Schema.options`: every field name that the application has used in any version, as a JSON list.
#: It marks an index that its users are meant to add their own fields to, and to size as they see fit.
OWN_FIELDS = "own_fields"

#: An index has no patterns, and Elasticsearch keeps the number of routing shards to itself.
_NOT_ALWAYS_SHOWN = (PATTERNS, "number_of_routing_shards")
_UPDATABLE_PARAMETERS = frozenset({
    "boost", "coerce", "copy_to", "dynamic", "eager_global_ordinals", "fielddata", "fielddata_frequency_filter",
    "ignore_above", "ignore_malformed", "meta", "path", "search_analyzer", "search_quote_analyzer",
    "split_queries_on_whitespace",
})  # fmt: skip
_UPDATABLE_AT_ROOT = frozenset({
    "dynamic", "date_detection", "numeric_detection", "dynamic_date_formats", "dynamic_templates", "_meta", "runtime",
    "derived",
})  # fmt: skip


def fixed_at_creation(attribute: str, kind: Kind) -> bool:
    """Tells whether this attribute of a field (`column`) or of an index (`table`) can only be changed by reindexing."""
    name = attribute.removeprefix("options.")
    if kind == "column":
        return name not in _UPDATABLE_PARAMETERS
    return name not in _UPDATABLE_AT_ROOT if mappings.is_root_option(name) else settings.is_static(name)


def can_update(field_type: str, parameter: str, value: str | None) -> bool:
    """Tells whether a field of an open index can be given this value. None is the default."""
    if parameter == "norms":
        return value == ("false" if field_type == "text" else None) and field_type in ("text", "keyword")
    if parameter == "dynamic" or (field_type.startswith("geo_") and parameter in ("ignore_malformed", "coerce")):
        # These are merged, so one that is left out keeps its value.
        return value is not None
    if parameter == "boost":
        return field_type in ("text", "keyword")
    return parameter in _UPDATABLE_PARAMETERS and (parameter != "path" or field_type == "alias")


def make_comparer(expected: Schema, actual: Schema) -> Comparer:
    """Returns the comparer for two schemas of indices. A single expected table stands for each actual one."""
    expected, actual = expected.copy(), actual.copy()
    if len(expected.tables) == 1:
        # A template has no index's name, and an alias may stand for several indices.
        (table,) = expected.tables.values()
        expected.tables = {name: replace(table.copy(), name=name) for name in actual.tables}
    for name in expected.tables.keys() & actual.tables.keys():
        for ours, theirs in ((expected, actual), (actual, expected)):
            _leave_out_unstated(ours.tables[name].options, theirs.tables[name].options, COMPOSED in theirs.options)
            undo_server_choices(ours.tables[name], theirs.tables[name], ours.live and not theirs.live)
    comparer = ElasticsearchComparer(expected, actual)
    if MAPPING_ONLY in expected.options | actual.options:
        comparer.not_compared += ("settings",)
        for table in (*expected.tables.values(), *actual.tables.values()):
            table.options = {name: text for name, text in table.options.items() if mappings.is_root_option(name)}
    return comparer


def _leave_out_unstated(ours: dict[str, str], theirs: dict[str, str], theirs_is_partial: bool) -> None:
    for name in ours.keys() - theirs.keys():
        if theirs_is_partial or name in _NOT_ALWAYS_SHOWN or ours[name] == settings.SHOWN_DEFAULTS.get(name):
            del ours[name]
    # With replicas that expand by themselves, their number follows the size of the cluster.
    if ours.get("auto_expand_replicas", "false") != "false":
        ours.pop("number_of_replicas", None)
        theirs.pop("number_of_replicas", None)


def undo_server_choices(ours: Table, theirs: Table, completed: bool) -> None:
    """Gives our fields their parameters where ours only leave out a default, or were `completed` by a server."""
    for name in ours.columns.keys() & theirs.columns.keys():
        field, stated = ours.columns[name], theirs.columns[name].options
        options = dict(field.options)
        for key in options.keys() | stated.keys():
            implied = key not in options and parameters.may_be_default(field.type, key, stated[key], ours.options)
            if implied or (completed and parameters.may_complete(field.type, key, stated.get(key), options.get(key))):
                options.pop(key, None)
                options |= {key: stated[key]} if key in stated else {}
        if options != field.options:
            ours.columns[name] = replace(field, options=options)


class ElasticsearchComparer(Comparer):
    not_compared: tuple[str, ...] = ("aliases", "the templates on the server", "cluster settings")

    def __init__(self, expected: Schema, actual: Schema) -> None:
        super().__init__(expected, actual)
        self._own_fields = frozenset(json.loads(expected.options.get(OWN_FIELDS, "[]")))

    def harmless(self, difference: Difference) -> str | None:
        if difference.kind == "column" and self._is_custom(difference):
            return "it is a custom search attribute"
        table = difference.expected
        if difference.change != "changed" or not isinstance(table, Table):
            return None
        names = [attribute.removeprefix("options.") for attribute in difference.attributes]
        if all(self._is_local_tuning(name, table) for name in names):
            return "these settings tune the index, and do not change what it holds"
        return None

    def _is_custom(self, difference: Difference) -> bool:
        """A field that an expected file declares is wanted, whoever named it."""
        declared = difference.change != "extra" and not self.expected.live
        return bool(self._own_fields) and difference.name not in self._own_fields and not declared

    def _is_local_tuning(self, name: str, expected: Table) -> bool:
        if name == PATTERNS or mappings.is_root_option(name) or settings.is_essential(name):
            return False
        return bool(self._own_fields) or self.expected.live or name not in expected.options
