"""What a migration rule reads: one statement, what it does, and the schema that it meets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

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
        cls, name: str, start: Schema, statements: Sequence[Statement], blocks: Mapping[str, Block] | None = None
    ) -> "Change":
        replay = Replay(start.dialect, start, blocks)
        effects = [Effect(statement, replay.apply(statement)) for statement in statements]
        return cls(name, start, replay.result(), effects, blocks)

    def steps(self) -> Iterator["Step"]:
        """Replays it a second time, so that a rule can look ahead without a copy of the schema for each statement."""
        replay, new = Replay(self.start.dialect, self.start, self.blocks) if len(self.effects) > 1 else None, set[str]()
        for position, effect in enumerate(self.effects):
            before = replay.schema if replay else self.start
            yield Step(effect.statement, effect.actions, before, self, position, new)
            if replay:
                replay.apply(effect.statement)
            for action in effect.actions:
                _note_new(action, new)


def _note_new(action: Action, new: set[str]) -> None:
    if action.kind not in ("table", "view") or action.flags & {"no_effect", "refused"}:
        return
    name = action.table or action.name or ""
    if action.verb == "create":
        new.add(name)
    elif action.verb == "drop":
        new.discard(name)
    elif action.verb == "rename" and name in new and action.after:
        new.remove(name)
        new.add(action.after.name)


@dataclass(frozen=True)
class Step:
    """`before` and `new_tables` move on with the next step, so a rule must not keep them."""

    statement: Statement
    actions: Sequence[Action]
    #: The schema just before this statement.
    before: Schema
    change: Change
    position: int
    #: The tables and views that earlier statements of this change created, by the names that they have now.
    new_tables: set[str]

    @property
    def dialect(self) -> str:
        return self.before.dialect

    @property
    def quote(self) -> Quoting:
        return Quoting(self.before)

    @property
    def earlier(self) -> Sequence[Effect]:
        return self.change.effects[: self.position]

    @property
    def later(self) -> Sequence[Effect]:
        return self.change.effects[self.position + 1 :]

    def is_new(self, table: str | None) -> bool:
        return table in self.new_tables
