"""Finds the object that a DROP, a RENAME or a COMMENT names."""

from dataclasses import dataclass
from typing import Any

from tschema.backends.postgresql.grammar import Node, items, strings
from tschema.backends.postgresql.parser.catalog import Catalog, Parts
from tschema.backends.postgresql.parser.constraints import find_constraint
from tschema.backends.postgresql.parser.routines import find_routine
from tschema.model.action import Action, Flag, Verb
from tschema.model.kinds import TABLE_PARTS, Kind
from tschema.model.table import Table

RELATIONS: dict[str, Kind] = {
    "OBJECT_TABLE": "table", "OBJECT_VIEW": "view", "OBJECT_MATVIEW": "view", "OBJECT_SEQUENCE": "sequence",
    "OBJECT_INDEX": "index", "OBJECT_FOREIGN_TABLE": "table",
}  # fmt: skip
PARTS: dict[str, Kind] = {
    "OBJECT_COLUMN": "column", "OBJECT_TABCONSTRAINT": "check", "OBJECT_TRIGGER": "trigger", "OBJECT_POLICY": "policy",
}  # fmt: skip
_ROUTINES = ("OBJECT_FUNCTION", "OBJECT_PROCEDURE", "OBJECT_ROUTINE", "OBJECT_AGGREGATE")


@dataclass(frozen=True, slots=True)
class Found:
    """An object as an action names it. `value` is None if the model lacks it, and for a namespace."""

    kind: Kind
    table: str | None
    name: str
    value: Any = None

    def action(self, verb: Verb, flags: frozenset[Flag] = frozenset()) -> Action:
        return Action(verb, self.kind, self.table, self.name, self.value, None, flags)

    def absent(self, catalog: Catalog, action: Action) -> Action:
        holder = self.table if self.kind in TABLE_PARTS else None
        return catalog.not_declared(action, "constraint" if self.kind == "check" else self.kind, self.name, holder)


def find_object(catalog: Catalog, object_type: str, wrapped: Node) -> Found | None:
    """None for what the model does not hold."""
    schema = catalog.schema
    if object_type in RELATIONS:
        return find_relation(catalog, RELATIONS[object_type], strings(items(wrapped)))
    if object_type in PARTS:
        *table, name = strings(items(wrapped))
        return find_part(catalog, PARTS[object_type], tuple(table), name) if table else None
    if object_type in _ROUTINES:
        name = find_routine(catalog, wrapped["ObjectWithArgs"])
        return Found("function", None, name, schema.functions.get(name))
    if object_type in ("OBJECT_TYPE", "OBJECT_DOMAIN"):
        parts = strings(wrapped["TypeName"]["names"] if "TypeName" in wrapped else items(wrapped))
        name = catalog.find(parts, schema.types, catalog.outside_model)
        return None if name in catalog.outside_model else Found("type", None, name, schema.types.get(name))
    if object_type in ("OBJECT_EXTENSION", "OBJECT_SCHEMA"):
        name = strings([wrapped])[0]
        if object_type == "OBJECT_SCHEMA":
            return Found("schema", None, name)
        return Found("extension", None, name, schema.extensions.get(name))
    return None


def find_relation(catalog: Catalog, kind: Kind, parts: Parts) -> Found | None:
    """ALTER TABLE may name any relation, so the kind is only what to call one that is absent."""
    schema, name = catalog.schema, catalog.find_relation(parts)
    if name in catalog.outside_model:
        return None
    if relation := catalog.relation(name):
        return Found("table" if isinstance(relation, Table) else "view", name, name, relation)
    if name in schema.sequences:
        return Found("sequence", None, name, schema.sequences[name])
    if holder := catalog.index_holder(name):
        return Found("index", holder.name, parts[-1], holder.indexes[parts[-1]])
    return Found(kind, name if kind in ("table", "view") else None, parts[-1] if kind == "index" else name)


def find_part(catalog: Catalog, kind: Kind, table_parts: Parts, name: str) -> Found | None:
    """`check` stands for any constraint."""
    table = catalog.find_relation(table_parts)
    holder = catalog.relation(table)
    if table in catalog.outside_model:
        return None
    if kind == "check" and isinstance(holder, Table) and (constraint := find_constraint(holder, name)):
        return Found(constraint[0], table, name, constraint[2])
    parts = getattr(holder, TABLE_PARTS[kind], None)
    return Found(kind, table, name, parts.get(name) if isinstance(parts, dict) else None)
