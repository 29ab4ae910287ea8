"""What a migration rule reads: one statement, what it does, and the schema that it meets."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tschema.backends import get_backend
from tschema.backends.base.cost import effective, says
from tschema.linter.changes import Change, Changes, excerpt
from tschema.linter.quoting import Quoting
from tschema.linter.rebuilds import Rebuild
from tschema.linter.session import Session
from tschema.model.action import Action, Kind, Verb
from tschema.model.cost import Cost
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.replay.replay import Replay


def steps_of(changes: Changes, one_run: bool = False) -> Iterator["Step"]:
    """Replays the changes again, so that a rule can look ahead without a copy of the schema for each statement.

    With `one_run`, a table stays new through the later changes, since nothing has used it in between.
    """
    schema, session = changes.start, Session()
    replay: Replay | None = None
    for change in changes.in_order:
        if not get_backend(schema.dialect).has_statements:
            yield Step(change.effects[0].statement, (), schema, schema, change, 0, session)
            schema = change.end
            continue
        replay = replay or Replay(schema.dialect, schema, changes.blocks)
        session = Session(session.new_tables if one_run else set(), session.rewrites)
        start = excerpt(replay.schema, change.effects)
        for position, effect in enumerate(change.effects):
            step = Step(effect.statement, effect.actions, replay.schema, start, change, position, session)
            yield step
            session.rewrites.update({cost.table for cost in step.costs if cost.rewrites})
            session.follow(effect.statement, effect.actions, replay.schema)
            replay.apply(effect.statement)
        replay.end_version()


@dataclass(frozen=True)
class Outcome:
    """What the rest of a change makes of a table."""

    #: None if it is dropped, or not known.
    table: Table | None
    dropped: bool = False
    #: The last name of each column that is renamed.
    renamed: Mapping[str, str] = field(default_factory=dict)

    def names(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.renamed.get(name, name) for name in columns)


@dataclass(frozen=True)
class Step:
    """`before` and `session` move on with the next step, so a rule must not keep them."""

    statement: Statement
    actions: Sequence[Action]
    #: The schema just before this statement.
    before: Schema
    #: The objects that the change touches, as they were before its first statement.
    start: Schema
    change: Change
    position: int
    session: Session

    @property
    def dialect(self) -> str:
        return self.before.dialect

    @cached_property
    def quote(self) -> Quoting:
        return Quoting(self.before)

    @cached_property
    def risky(self) -> list[Action]:
        """The actions that take effect, other than on a table that this change created."""
        return [action for action in effective(self.actions) if not self.is_new(action.table)]

    @cached_property
    def costs(self) -> list[Cost]:
        found = get_backend(self.dialect).costs(self.risky, self.before, self.session.settings)
        return [cost for cost in found if not self.is_new(cost.table)]

    def doing(self, verb: Verb, *kinds: Kind) -> list[Action]:
        return [action for action in self.risky if action.verb == verb and (not kinds or action.kind in kinds)]

    def table(self, name: str | None) -> Table:
        """As it is before this statement; empty if it is not known."""
        return self.before.tables.get(name or "") or Table(name or "")

    def says(self, action: Action, phrase: str) -> bool:
        return says(action, phrase, self.dialect)

    def earlier(self, table: str | None) -> list[Action]:
        return [action for position, action in self.change.by_table.get(table, ()) if position < self.position]

    def later(self, table: str | None) -> list[Action]:
        return [action for position, action in self.change.by_table.get(table, ()) if position > self.position]

    def is_new(self, table: str | None) -> bool:
        return table in self.session.new_tables

    def is_new_part(self, action: Action) -> bool:
        """Whether an earlier statement of this change created the column, index or constraint that it works on."""
        return (action.kind, action.name) in self.session.new_parts.get(action.table, ())

    @property
    def rebuild(self) -> Rebuild | None:
        """The SQLite rebuild whose old table this statement drops."""
        rebuild = self.change.rebuilds.get(self.position)
        return rebuild if rebuild and rebuild.dropped_at == self.position else None

    def outcome(self, table: str | None) -> Outcome:
        """Follows a table through the renames and rebuilds from this statement on."""
        renamed: dict[str, str] = {}
        waiting = deque(entry for entry in self.change.by_table.get(table, ()) if entry[0] >= self.position)
        while waiting:
            position, action = waiting.popleft()
            if rebuild := self.change.rebuilds.get(position):
                return Outcome(rebuild.new, renamed=renamed)
            if (action.verb, action.kind) == ("drop", "table"):
                return Outcome(None, dropped=True)
            if action.verb == "rename" and action.kind == "column" and action.after:
                first = next((old for old, new in renamed.items() if new == action.name), action.name or "")
                renamed[first] = action.after.name
            elif action.verb == "rename" and action.kind == "table" and action.after:
                table = action.after.name
                waiting = deque(entry for entry in self.change.by_table.get(table, ()) if entry[0] > position)
        return Outcome(self.change.end.tables.get(table or ""), renamed=renamed)
