"""The objects that a statement changes, and comparing two schemas on those alone."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from tschema.backends import get_backend
from tschema.compare.schemas import compare
from tschema.model.action import Action
from tschema.model.difference import Difference
from tschema.model.kinds import KINDS, RELATIONS, SCHEMA_OBJECTS, TABLE_PARTS, Kind, noun_of, objects_of
from tschema.model.schema import Schema, View
from tschema.model.table import Table


class Key(NamedTuple):
    kind: Kind
    #: The table or view that holds the object; for any other object, its own name.
    owner: str
    name: str

    def __str__(self) -> str:
        name = f"{self.owner}.{self.name}" if self.kind == "column" else self.name
        return f"{noun_of(self.kind)} {name}"


def key_of(subject: Action | Difference) -> Key:
    assert subject.kind
    name = subject.name or subject.table or ""
    return Key(subject.kind, (subject.table or "") if subject.kind in TABLE_PARTS else name, name)


def changes_schema(action: Action) -> bool:
    modelled = action.kind in KINDS or action.kind == "schema"
    return modelled and action.verb in ("create", "alter", "rename", "drop") and "no_effect" not in action.flags


def new_key(action: Action) -> Key:
    """What a renamed object is called afterwards."""
    old = key_of(action)
    name = action.after.name if action.after else action.options.get("to", old.name)
    return Key(old.kind, old.owner if old.kind in TABLE_PARTS else name, name)


def keys_of(actions: Iterable[Action]) -> set[Key]:
    changing = [action for action in actions if changes_schema(action)]
    return {*map(key_of, changing), *map(new_key, changing)}


def parts_of(table: Table | None) -> list[Key]:
    return [Key(kind, table.name, name) for kind, part in TABLE_PARTS.items() if table for name in getattr(table, part)]


def excerpt(schema: Schema, keys: Collection[Key]) -> Schema:
    """A copy with only what is, or holds, these objects. Types stay, since they give columns their meaning."""
    names = dict.fromkeys(key.owner for key in keys)
    kept: dict[str, Any] = {}
    for held in SCHEMA_OBJECTS.values():
        objects = getattr(schema, held)
        kept[held] = {name: objects[name] for name in names if name in objects}
    kept["tables"] = {name: table.copy() for name, table in kept["tables"].items()}
    kept |= {"types": dict(schema.types), "extensions": dict(schema.extensions)}
    return replace(schema, **kept, namespaces=list(schema.namespaces), namespace_comments={}, unchecked=[])


def overlay(base: Schema, other: Schema, keys: Collection[Key]) -> Schema:
    """An excerpt of `base` in which these parts of tables are as `other` has them."""
    result = excerpt(base, keys)
    for key in keys:
        if part := objects_of(other.tables[key.owner], key.kind).get(key.name):
            objects_of(result.tables[key.owner], key.kind)[key.name] = part
    return result


def differences(expected: Schema, actual: Schema) -> list[Difference]:
    """With the backend's harmless differences where an object is there on one side only: those are evidence too."""
    comparison = compare(replace(expected, live=False), actual)
    noted = (note.difference for note in comparison.notes)
    return [*comparison.differences, *(found for found in noted if found and found.change != "changed")]


def definition_differences(action: Action, live: Schema) -> list[Difference]:
    """How the object that is already there differs from the one that this action would create."""
    key = key_of(action)
    actual, expected = excerpt(live, [key]), excerpt(live, [key])
    if action.after is None or key.kind == "schema":
        return []
    if key.kind in SCHEMA_OBJECTS:
        objects_of(expected, key.kind)[key.name] = action.after
    elif holder := expected.tables.get(key.owner) or expected.views.get(key.owner):
        parts = {**objects_of(holder, key.kind), key.name: action.after}
        changed = replace(holder, **{TABLE_PARTS[key.kind]: parts})  # type: ignore[arg-type]
        getattr(expected, "views" if isinstance(holder, View) else "tables")[key.owner] = changed
    found = compare(replace(expected, live=False), actual).differences
    return [difference for difference in found if key.kind in RELATIONS or key_of(difference) == key]


def is_elsewhere(name: str, live: Schema) -> bool:
    """Whether it is in another database, so that `live` would lack it in any case."""
    names_a_database = "." in name.partition("(")[0] and not get_backend(live.dialect).default_namespace
    return names_a_database and not any(name in objects_of(live, kind) for kind in SCHEMA_OBJECTS)


def holds(schema: Schema, key: Key) -> bool:
    if key.kind == "schema":
        return key.name in schema.namespaces
    if key.kind in SCHEMA_OBJECTS:
        return key.name in objects_of(schema, key.kind)
    return key.name in getattr(schema.tables.get(key.owner) or schema.views.get(key.owner), TABLE_PARTS[key.kind], ())
