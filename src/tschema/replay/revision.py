"""The tables as each statement leaves them, from which lint tells when a finding came to hold."""

from collections.abc import Mapping, Sequence

from tschema.backends.base.cost import effective
from tschema.model.action import Action
from tschema.model.frozen import frozen
from tschema.model.schema import Schema
from tschema.model.statement import Location, Statement
from tschema.model.table import Table


@frozen
class Revision:
    location: Location
    #: A copy of each table that the statement may have changed. None stands for one that is gone.
    tables: Mapping[str, Table | None]
    renames: Sequence[Action]


def revision_of(statement: Statement, actions: Sequence[Action], schema: Schema) -> Revision:
    """`schema` is as the statement has left it."""
    tables = schema.tables
    actions = [action for action in effective(actions) if action.kind or action.verb == "rollback"]
    renames = [action for action in actions if action.verb == "rename"]
    names = {action.table: None for action in actions if action.table}
    names |= {action.after.name: None for action in renames if isinstance(action.after, Table)}
    if any(action.verb == "rollback" or action.kind == "schema" for action in actions):
        names |= dict.fromkeys(tables)
    elif any(action.kind in ("table", "column") for action in renames):
        # The keys that refer to a table follow its new names.
        names |= {name: None for name in tables for key in tables[name].foreign_keys.values() if key.parent in names}
    return Revision(
        statement.location, {name: tables[name].copy() if name in tables else None for name in names}, renames
    )
