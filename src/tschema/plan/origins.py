"""Follows the live tables through a plan's renames."""

from collections.abc import Iterable

from tschema.model.action import Action
from tschema.model.schema import Schema


def live_names(start: Schema) -> dict[str, str]:
    """Returns each table and materialized view under its own name, for `follow_renames` to add to."""
    return {name: name for name in (*start.tables, *(name for name, view in start.views.items() if view.materialized))}


def follow_renames(origins: dict[str, str], actions: Iterable[Action]) -> None:
    """Enters each name that these actions give a table, with the name that the table has now."""
    for action in (action for action in actions if action.verb == "rename"):
        if action.kind in ("table", "view") and action.after and action.table in origins:
            origins[action.after.name] = origins[action.table]
        elif action.kind == "schema":
            old, new = f"{action.name}.", f"{action.options['to']}."
            origins |= {new + name.removeprefix(old): now for name, now in origins.items() if name.startswith(old)}
