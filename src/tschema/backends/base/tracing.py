"""What following a block or a call has shown, and what the model can say to one that asks the catalog."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from tschema.model.action import ROW_VERBS, Action, Flag
from tschema.model.kinds import ACCESS, RELATIONS, SCHEMA_OBJECTS, TABLE_PARTS, Kind, objects_of
from tschema.model.records import is_bookkeeping
from tschema.model.schema import Schema
from tschema.syntax.partial import HOLE, Unsure, fits
from tschema.syntax.reach import Touch, reach_of, touches_of

#: How many statements and catalog rows one block may go through before it is left unchecked.
_MOST_STEPS = 200_000
_SHOWN_VERBS = ("create", "alter", "rename", "drop", *ROW_VERBS, "maintain", "other")
#: The tables of migration tools, which a database has though no file creates them.
_LEDGERS = frozenset({
    "schema_migrations", "flyway_schema_history", "alembic_version", "django_migrations", "_prisma_migrations",
    "databasechangelog", "goose_db_version", "gorp_migrations", "knex_migrations", "_sqlx_migrations",
    "__diesel_schema_migrations", "__efmigrationshistory",
})  # fmt: skip


class GiveUp(Exception):
    """The code cannot be followed, and is left as one unchecked statement."""


@dataclass
class Trace:
    """What a block or a call did to the model, and what else it may have done."""

    schema: Schema
    actions: list[Action] = field(default_factory=list)
    #: The statements that may have run, or that are known only in part, and that would change the schema.
    could_run: list[str] = field(default_factory=list)
    steps: int = 0

    @property
    def keeps_objects(self) -> bool:
        """What was not followed can have changed nothing but privileges."""
        touches = (touch for sql in self.could_run for touch in touches_of(sql, self.schema.dialect))
        return all(touch.kinds == ACCESS for touch in touches)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > _MOST_STEPS:
            raise GiveUp

    def did(self, actions: Iterable[Action], *flags: Flag) -> None:
        shown = (action for action in actions if action.verb in _SHOWN_VERBS and "refused" not in action.flags)
        self.actions += [replace(action, flags=action.flags.union(flags, ["in_block"])) for action in shown]

    def may_do(self, sql: str, actions: list[Action]) -> None:
        """Notes a statement that may have run. `actions` are what it would do now."""
        # The model has nothing of a name with a hole in it, but the server will be given one that is there.
        self.did((_allowed(each) if HOLE in f"{each.table}{each.name}" else each for each in actions), "possible")
        is_moot = bool(actions) and all(is_bookkeeping(action.table or "") for action in actions)
        if not is_moot and sql not in self.could_run and touches_of(sql, self.schema.dialect):
            self.could_run.append(sql)

    def pass_over(self, start: int) -> None:
        """Marks the actions from this one on as those that a guard kept from running."""
        skipped: set[Flag] = {"if_exists", "no_effect"}
        self.actions[start:] = [replace(each, flags=each.flags | skipped) for each in self.actions[start:]]

    def outcome(self) -> list[Action]:
        """The actions, less those on a table that the code itself made, which nothing can be using."""
        if any("refused" in action.flags for action in self.actions):
            return self.actions
        made: dict[str | None, Action] = {}
        kept: list[Action] = []
        for action in self.actions:
            is_whole = action.kind in RELATIONS and "no_effect" not in action.flags
            if action.table not in made or action.verb == "insert":
                kept.append(action)
                if is_whole and action.verb == "create" and action.before is None:
                    made[action.table] = action
            elif is_whole and action.verb in ("drop", "rename"):
                first = made.pop(action.table)
                kept = [each for each in kept if each is not first]
                if action.verb == "rename":
                    name = action.after.name if action.after else action.options.get("to")
                    made[name] = replace(first, table=name, name=name, after=action.after)
                    kept.append(made[name])
        return [Action("other", flags=frozenset({"followed"})) if self.keeps_objects else Action("opaque"), *kept]


class Thing(NamedTuple):
    """An object that the catalog lists, or may. Its names are patterns if it is not `sure` to be there."""

    kind: Kind
    table: str | None
    name: str
    #: None where its definition is not known.
    value: Any
    sure: bool


class Inventory:
    """Lists the model's objects, with the doubt that unchecked statements cast on them."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._schema = schema = trace.schema
        statements = (entry for entry in schema.unchecked if entry.kind == "statement" and not entry.refused)
        self._earlier = [touch for entry in statements for touch in reach_of(entry, schema.dialect)]
        for entry in schema.unchecked:
            if entry.kind == "file":
                self._earlier += [Touch("add"), Touch("remove")]
            elif entry.kind in RELATIONS:
                self._earlier += [Touch(does, table=_bare(entry.name or HOLE)) for does in ("add", "remove")]

    def things(self, kind: Kind, table: str | None = None, name: str | None = None) -> Iterator[Thing]:
        """Those of one kind. If `table` or `name` is given, unqualified, others may be left out."""
        dynamic = (touch for sql in self._trace.could_run for touch in touches_of(sql, self._schema.dialect))
        touches = dict.fromkeys([*self._earlier, *dynamic])
        own = [touch for touch in touches if kind in touch.kinds or not touch.kinds]
        whole = [touch for touch in touches if kind in TABLE_PARTS and "table" in (touch.kinds or RELATIONS)]
        altering = [touch for touch in own if touch.does != "add"]
        dropping = [touch for touch in whole if touch.does == "remove"]
        for holder, key, value in self._declared(kind, table, name):
            self._trace.step()
            doing = {touch.does for touch in altering if _may_reach(touch, holder, key, value)}
            doing |= {touch.does for touch in dropping if _may_reach(touch, None, holder or "")}
            yield Thing(kind, holder, key, None if "change" in doing else value, doing <= {"change"})
        for touch in own:
            if touch.does in ("add", "rename"):
                new = touch.name if touch.does == "add" else touch.to
                yield Thing(kind, touch.table if kind in TABLE_PARTS else None, new, None, False)
        yield from (Thing(kind, touch.name, HOLE, None, False) for touch in whole if touch.does == "add")
        ledger = (name if kind == "table" else table if kind in TABLE_PARTS else None) or ""
        if (is_bookkeeping(ledger) or ledger.lower() in _LEDGERS) and ledger not in self._schema.tables:
            yield Thing(kind, None, ledger, None, False) if kind == "table" else Thing(kind, ledger, HOLE, None, False)

    def _declared(self, kind: Kind, table: str | None, name: str | None) -> Iterator[tuple[str | None, str, Any]]:
        schema = self._schema
        if kind in SCHEMA_OBJECTS:
            objects = objects_of(schema, kind)
            yield from ((None, key, objects[key]) for key in self._keys(objects, None if kind == "function" else name))
            return
        for relations in (schema.tables, schema.views) if kind in TABLE_PARTS else ():
            for holder in self._keys(relations, table):
                parts = getattr(relations[holder], TABLE_PARTS[kind], {})
                # Of a view's columns, only the names are known.
                for key, part in (dict.fromkeys(parts) if isinstance(parts, tuple) else parts).items():
                    if name is None or key.lower() == name.lower():
                        yield holder, key, part

    def _keys(self, objects: dict[str, Any], name: str | None) -> list[str]:
        if name is None:
            return list(objects)
        return [key for key in (name, *(f"{each}.{name}" for each in self._schema.namespaces)) if key in objects]


def _allowed(action: Action) -> Action:
    return replace(action, flags=action.flags - {"refused", "no_effect"}, refusal=None)


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    return name.partition("(")[0].rpartition(".")[2].lower()


def _may_reach(touch: Touch, table: str | None, name: str, value: object = None) -> bool:
    is_named = fits(_bare(touch.table), _bare(table or "")) and fits(_bare(touch.name), _bare(name))
    return is_named and (HOLE in touch.about or _bare(touch.about) in repr(value).lower())


def name_value(name: str) -> str | Unsure:
    """A name of a Thing, as a value in a row of the catalog."""
    return Unsure((name,)) if HOLE in name else name
