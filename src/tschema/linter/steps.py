"""What a migration rule reads: one statement, what it does, and the schema that it meets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tschema.backends import get_backend
from tschema.backends.cost import effective, says
from tschema.linter.quoting import Quoting
from tschema.linter.rebuilds import Rebuild, find_rebuilds
from tschema.model.action import Action, Kind, Verb
from tschema.model.cost import Cost
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.sources.config import Block
from tschema.sources.replay import Replay


@dataclass(frozen=True, slots=True)
class Effect:
    statement: Statement
    actions: Sequence[Action]


class _Recorder(Replay):
    def __init__(self, start: Schema, blocks: Mapping[str, Block] | None, whole: bool) -> None:
        super().__init__(start.dialect, start, blocks)
        self._whole = whole
        self.effects: list[Effect] = []

    def apply(self, statement: Statement) -> list[Action]:
        known = len(self.schema.unchecked)
        actions = super().apply(statement)
        if not self._whole:
            actions = [_assumed_present(action) for action in actions]
            if not any(action.verb == "opaque" or "refused" in action.flags for action in actions):
                del self.schema.unchecked[known:]
        self.effects.append(Effect(statement, actions))
        return actions


def _assumed_present(action: Action) -> Action:
    """Where the schema is not known, whatever a statement works on is taken to exist."""
    guarded = "if_exists" in action.flags and action.before is None and "refused" not in action.flags
    if guarded or action.options.get("cause") == "absent":
        return replace(action, flags=action.flags - {"no_effect", "refused"})
    return action


@dataclass(frozen=True)
class Change:
    """One version, or one migration file that stands alone. An index template is one effect with no actions."""

    name: str
    start: Schema
    end: Schema
    effects: Sequence[Effect]
    blocks: Mapping[str, Block] | None = None

    @classmethod
    def of(
        cls,
        name: str,
        start: Schema,
        files: Iterable[Iterable[Statement]],
        blocks: Mapping[str, Block] | None = None,
        whole: bool = True,
    ) -> "Change":
        """`whole` is False where `start` may lack tables that the database has."""
        replay = _Recorder(start, blocks, whole)
        for statements in files:
            replay.run(statements)
        return cls(name, start, replay.result(), replay.effects, blocks)

    @cached_property
    def by_table(self) -> Mapping[str | None, list[tuple[int, Action]]]:
        """What takes effect on each table, with the position of its statement."""
        found = defaultdict(list)
        for position, effect in enumerate(self.effects):
            for action in effective(effect.actions):
                found[action.table].append((position, action))
        return dict(found)

    @cached_property
    def rebuilds(self) -> Mapping[int, Rebuild]:
        """SQLite's table rebuilds, by the position of each statement that renames or drops the old table."""
        if self.start.dialect != "sqlite":
            return {}
        return find_rebuilds([(effect.statement, effect.actions) for effect in self.effects], self.end)

    @cached_property
    def leaves_autocommit(self) -> bool:
        return any(needs_autocommit(action) for effect in self.effects for action in effect.actions)


def needs_autocommit(action: Action) -> bool:
    command = action.name or "" if action.verb == "maintain" else ""
    return ("concurrently" in action.flags and not command.startswith("refresh")) or command.startswith("vacuum")


def steps_of(changes: Iterable[Change], one_run: bool = False) -> Iterator["Step"]:
    """Replays each change a second time, so that a rule can look ahead without a copy of the schema for each statement.

    With `one_run`, a table stays new through the later changes, since nothing has used it in between.
    """
    session = Session()
    for change in changes:
        session = Session(session.new_tables if one_run else set(), session.rewrites)
        replay = Replay(change.start.dialect, change.start, change.blocks) if len(change.effects) > 1 else None
        for position, effect in enumerate(change.effects):
            before = replay.schema if replay else change.start
            step = Step(effect.statement, effect.actions, before, change, position, session)
            yield step
            session.follow(step)
            if replay:
                replay.apply(effect.statement)


@dataclass
class Session:
    """What the earlier statements of a change have left behind, apart from the schema."""

    #: The tables and views that they created, by the names that those have now.
    new_tables: set[str] = field(default_factory=set)
    #: How often each table has been rewritten, in earlier changes too.
    rewrites: Counter[str | None] = field(default_factory=Counter)
    #: The position of the BEGIN that is still open, and the actions since.
    transaction: int | None = None
    uncommitted: list[Action] = field(default_factory=list)
    #: By lower-case name. Those set outside any transaction are in both.
    settings: dict[str, str] = field(default_factory=dict)
    outer_settings: dict[str, str] = field(default_factory=dict)
    #: The rules that report once for each change, and have.
    reported: set[str] = field(default_factory=set)

    def follow(self, step: "Step") -> None:
        self.rewrites.update({cost.table for cost in step.costs if cost.rewrites})
        for action in effective(step.actions):
            if action.verb == "begin" and self.transaction is None:
                self.transaction = step.position
            elif action.verb in ("commit", "rollback"):
                self.transaction, self.uncommitted = None, []
            elif action.verb == "set":
                self._set((action.name or "").lower(), action.options.get("value", "").strip("'\"").lower())
            elif self.transaction is not None:
                self.uncommitted.append(action)
            if action.kind in ("table", "view"):
                self._follow_table(action, action.table or action.name or "")

    def _set(self, name: str, value: str) -> None:
        self.settings[name] = value
        if self.transaction is None:
            self.outer_settings[name] = value

    def _follow_table(self, action: Action, name: str) -> None:
        if action.verb == "create":
            self.new_tables.add(name)
        elif action.verb == "drop":
            self.new_tables.discard(name)
        elif action.verb == "rename" and name in self.new_tables and action.after:
            self.new_tables.remove(name)
            self.new_tables.add(action.after.name)


@dataclass(frozen=True)
class Step:
    """`before` and `session` move on with the next step, so a rule must not keep them."""

    statement: Statement
    actions: Sequence[Action]
    #: The schema just before this statement.
    before: Schema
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
        return any(
            (other.verb, other.kind, other.name) == ("create", action.kind, action.name) and other.before is None
            for other in self.earlier(action.table)
        )
