"""What a statement costs a table with rows. Cassandra locks nothing and rewrites nothing for a schema change."""

from collections.abc import Mapping, Sequence

from tschema.backends.base.cost import effective, losses
from tschema.model.action import Action
from tschema.model.cost import Cost
from tschema.model.schema import Schema


def costs(actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
    actions = effective(actions)
    builds = [
        Cost(action.table, scans=True, reason=f"building the index {action.name} in the background", action=action)
        for action in actions
        if (action.verb, action.kind) == ("create", "index")
    ]
    return [*builds, *losses(actions)]
