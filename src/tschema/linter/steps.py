"""What a migration rule reads: one statement, what it does, and the schema that it meets."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tschema.backends import get_backend
from tschema.backends.base.cost import effective, says
from tschema.linter.quoting import Quoting
from tschema.linter.rebuilds import Rebuild, find_rebuilds
from tschema.linter.suggestions import safe_script
from tschema.model.action import Action, Verb
from tschema.model.cost import Blocks, Cost
from tschema.model.kinds import Kind
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Column, Index, Table
from tschema.plan.holding import with_holds
from tschema.plan.steps import Stage
from tschema.plan.steps import Step as PlannedStep
from tschema.replay.changes import Change, Changes, Recorder, excerpt
from tschema.replay.created import Created
from tschema.replay.effect import Effect
from tschema.replay.session import Session


def steps_of(changes: Changes, suggests: bool = True, small_tables: Collection[str] = ()) -> Iterator["Step"]:
    """Yields a step for each recorded effect.

    A rule reads both what comes later and the whole schema that its statement meets. Rather than copy that for each
    statement, a second replay keeps one step behind.
    """
    schema, rewrites = changes.start, Counter[str | None]()
    if not get_backend(schema.dialect).has_statements:
        for change in changes.in_order:
            yield Step(change, 0, schema, schema, Session(schema.dialect), Created())
            schema = change.end
        return
    behind = Recorder(changes)
    for change in changes.in_order:
        start, reported = excerpt(behind.schema, change.effects), set[str]()
        behind.session.wrapping = change.wrapping
        held: list[Mapping[str, Blocks]] = []
        rebuilds = find_rebuilds(change.effects, start, change.end) if schema.dialect == "sqlite" else {}
        for position, effect in enumerate(change.effects):
            yield Step(
                change,
                position,
                behind.schema,
                start,
                behind.session,
                behind.created,
                rebuilds,
                rewrites,
                reported,
                held,
                suggests,
                small_tables,
            )
            for action in effective(effect.actions):
                if action.kind == "table" and action.verb in ("drop", "rename"):
                    so_far = rewrites.pop(action.table, 0)
                    rewrites.update({action.after.name: so_far} if action.after else {})
            rewrites.update({cost.table for cost in effect.costs if cost.rewrites and not _is_assumed(cost)})
            behind.created.follow(effect.statement, behind.apply(effect.statement), behind.schema)
        behind.end_version()


def adds_fulltext(cost: Cost) -> bool:
    """A table keeps the hidden column of a FULLTEXT index that was dropped, and the next one then copies nothing.

    No schema shows that column.
    """
    index = cost.action.after if cost.action and cost.action.verb == "create" else None
    return isinstance(index, Index) and index.method == "fulltext"


def _is_assumed(cost: Cost) -> bool:
    """A change to a column whose old definition is unknown may rewrite nothing."""
    action = cost.action
    if adds_fulltext(cost) or not cost.certain:
        return True
    if action is None or (action.verb, action.kind) != ("alter", "column"):
        return False
    return not (isinstance(action.before, Column) and action.before.type)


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
    """One statement of a change. `before`, `session` and `created` move on, so a rule must not keep them."""

    change: Change
    position: int
    #: The schema just before this statement.
    before: Schema
    #: The objects that the change touches, as they were before its first statement.
    start: Schema
    session: Session
    created: Created
    #: SQLite's table rebuilds in this change, by the position of each statement that renames or drops the old table.
    rebuilds: Mapping[int, Rebuild] = field(default_factory=dict)
    #: How often each table has been rewritten, in earlier changes too.
    rewrites: Counter[str | None] = field(default_factory=Counter)
    #: The rules that report once for each change, and have.
    reported: set[str] = field(default_factory=set)
    #: What `holds` gives for each statement of the change, once one has asked.
    held: list[Mapping[str, Blocks]] = field(default_factory=list)
    #: False where nobody will read the findings' SQL, which takes time to write.
    suggests: bool = True
    #: Those that the configuration says stay small.
    small_tables: Collection[str] = ()

    @cached_property
    def effect(self) -> Effect:
        return self.change.effects[self.position]

    @property
    def statement(self) -> Statement:
        return self.effect.statement

    @property
    def actions(self) -> Sequence[Action]:
        return self.effect.actions

    @property
    def costs(self) -> Sequence[Cost]:
        return self.effect.costs

    @property
    def holds(self) -> Mapping[str, Blocks]:
        """The tables that earlier statements keep locked while this one runs, as the forecast has them."""
        if not self.held:
            effects = self.change.effects
            steps = tuple(
                PlannedStep(
                    e.statement, actions=tuple(e.actions), costs=tuple(e.costs), in_transaction=e.in_transaction
                )
                for e in effects
            )
            self.held.extend(step.holds for step in with_holds(Stage((), steps, atomic=False), self.start).steps)
        return self.held[self.position]

    @property
    def dialect(self) -> str:
        return self.before.dialect

    @cached_property
    def quote(self) -> Quoting:
        return Quoting(self.before)

    @cached_property
    def safe_sql(self) -> str | None:
        """What to write in place of the statement, so that writes go on."""
        return safe_script(self.statement.sql, self.actions, self.before) if self.suggests else None

    @cached_property
    def risky(self) -> list[Action]:
        """The actions that take effect, other than on a table that this change created."""
        return [action for action in effective(self.actions) if not self.is_new(action.table)]

    def doing(self, verb: Verb, *kinds: Kind) -> list[Action]:
        return [action for action in self.risky if action.verb == verb and (not kinds or action.kind in kinds)]

    def is_slow(self, action: Action) -> bool:
        """Whether the action reads or rewrites a table that may have rows."""
        return any(cost.action is action and cost.slow for cost in self.costs)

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
        return table in self.created.tables

    def is_new_part(self, action: Action) -> bool:
        """Whether an earlier statement of this change created the column, index or constraint that it works on."""
        return (action.kind, action.name) in self.created.parts.get(action.table, ())

    @property
    def rebuild(self) -> Rebuild | None:
        """The SQLite rebuild whose old table this statement drops, unless that table is still new."""
        rebuild = self.rebuilds.get(self.position)
        return rebuild if rebuild and rebuild.dropped_at == self.position and self.risky else None

    def outcome(self, table: str | None) -> Outcome:
        """Follows a table through the renames and rebuilds from this statement on."""
        renamed: dict[str, str] = {}
        waiting = deque(entry for entry in self.change.by_table.get(table, ()) if entry[0] >= self.position)
        while waiting:
            position, action = waiting.popleft()
            if rebuild := self.rebuilds.get(position):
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
