"""Lines up the names of two schemas on a server that ignores their letter case."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tschema.backends.base import editing
from tschema.model.schema import Schema
from tschema.model.table import Table


def adopt_spelling(expected: Schema, actual: Schema, relations: bool) -> None:
    """Respells names in `actual`, a copy, that differ from those in `expected` only by case.

    Tables, views and triggers are included only if `relations` is set.
    """
    if relations:
        for old, new in _respellings(expected.tables, actual.tables).items():
            editing.rename_table(actual, old, new)
        actual.views = _respelled(expected.views, actual.views)
    actual.functions = _respelled(expected.functions, actual.functions)
    for name, theirs in actual.tables.items():
        if (ours := expected.tables.get(name)) is None:
            continue
        if columns := _respellings(ours.columns, theirs.columns):
            editing.rename_columns(theirs, columns, str)
            editing.rename_referenced_columns(actual, name, columns)
        theirs.indexes = _respelled(ours.indexes, theirs.indexes)
        theirs.foreign_keys = _respelled(ours.foreign_keys, theirs.foreign_keys)
        theirs.checks = _respelled(ours.checks, theirs.checks)
        if relations:
            theirs.triggers = _respelled(ours.triggers, theirs.triggers)
        _adopt_parents(ours, theirs, relations)


def _adopt_parents(expected: Table, actual: Table, relations: bool) -> None:
    """A foreign key may spell its parent in any case, whether or not the schema holds that table."""

    def folded(parent: str, columns: tuple[str, ...]) -> tuple[str, ...]:
        return (parent.lower() if relations else parent, *(column.lower() for column in columns))

    targets = {folded(key.parent, key.parent_columns): key for key in expected.foreign_keys.values()}
    for name, key in actual.foreign_keys.items():
        if ours := targets.get(folded(key.parent, key.parent_columns)):
            actual.foreign_keys[name] = replace(key, parent=ours.parent, parent_columns=ours.parent_columns)


def _respellings(expected: Mapping[str, object], actual: Iterable[str]) -> dict[str, str]:
    strangers = [name for name in actual if name not in expected]
    if not strangers:
        return {}
    free = {name.lower(): name for name in expected if name not in actual}
    return {name: free.pop(name.lower()) for name in strangers if name.lower() in free}


def _respelled(expected: Mapping[str, Any], actual: dict[str, Any]) -> dict[str, Any]:
    names = _respellings(expected, actual)
    return {
        names.get(name, name): replace(part, name=expected[names[name]].name) if name in names else part
        for name, part in actual.items()
    }
