"""What a migration rule reads: one statement, what it does, and the schema that it meets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tschema.linter.quoting import Quoting
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.sources.config import Block
from tschema.sources.replay import Replay


@dataclass(frozen=True, slots=True)
class Effect:
    statement: Statement
    actions: Sequence[Action]


class _Recorder(Replay):
    def __init__(self, start: Schema, blocks: Mapping[str, Block] | None) -> None:
        super().__init__(start.dialect, start, blocks)
        self.effects: list[Effect] = []

    def apply(self, statement: Statement) -> list[Action]:
        actions = super().apply(statement)
        self.effects.append(Effect(statement, actions))
        return actions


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
        cls, name: str, start: Schema, files: Iterable[Iterable[Statement]], blocks: Mapping[str, Block] | None = None
    ) -> "Change":
        replay = _Recorder(start, blocks)
        for statements in files:
            replay.run(statements)
        return cls(name, start, replay.result(), replay.effects, blocks)

    def steps(self) -> Iterator["Step"]:
        """Replays it a second time, so that a rule can look ahead without a copy of the schema for each statement."""
        replay = Replay(self.start.dialect, self.start, self.blocks) if len(self.effects) > 1 else None
        session = Session()
        for position, effect in enumerate(self.effects):
            yield Step(
                effect.statement, effect.actions, replay.schema if replay else self.start, self, position, session
            )
            if replay:
                replay.apply(effect.statement)
            for action in effect.actions:
                session.follow(action, position)

    @cached_property
    def by_table(self) -> Mapping[str | None, list[tuple[int, Action]]]:
        """What takes effect on each table, with the position of its statement."""
        found = defaultdict(list)
        for position, effect in enumerate(self.effects):
            for action in filter(takes_effect, effect.actions):
                found[action.table].append((position, action))
        return dict(found)


def takes_effect(action: Action) -> bool:
    return not action.flags & {"no_effect", "refused"}


@dataclass
class Session:
    """What the earlier statements of a change have left behind, apart from the schema."""

    #: The tables and views that they created, by the names that those have now.
    new_tables: set[str] = field(default_factory=set)
    #: The position of the BEGIN that is still open.
    transaction: int | None = None
    #: By lower-case name: each setting's value, and whether a transaction was open when it was set.
    settings: dict[str, tuple[str, bool]] = field(default_factory=dict)

    def follow(self, action: Action, position: int) -> None:
        if action.verb == "begin" and self.transaction is None:
            self.transaction = position
        elif action.verb in ("commit", "rollback"):
            self.transaction = None
        elif action.verb == "set":
            value = action.options.get("value", "").strip("'\"").lower()
            self.settings[(action.name or "").lower()] = value, self.transaction is not None
        elif action.kind in ("table", "view") and takes_effect(action):
            self._follow_table(action, action.table or action.name or "")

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

    @property
    def quote(self) -> Quoting:
        return Quoting(self.before)

    def earlier(self, table: str | None) -> list[Action]:
        return [action for position, action in self.change.by_table.get(table, ()) if position < self.position]

    def later(self, table: str | None) -> list[Action]:
        return [action for position, action in self.change.by_table.get(table, ()) if position > self.position]

    def is_new(self, table: str | None) -> bool:
        return table in self.session.new_tables
