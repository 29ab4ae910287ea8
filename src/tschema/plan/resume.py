"""Checks pending statements against the live schema, and passes over those that have already taken effect."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tschema.backends import get_backend
from tschema.drift.compare import Comparison
from tschema.drift.formats.wording import sentence
from tschema.drift.outcome import drift_of
from tschema.errors import TschemaError
from tschema.model.action import Action
from tschema.model.records import Progress
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.plan import checksums
from tschema.plan.objects import (
    Key,
    changes_schema,
    definition_differences,
    holds,
    key_of,
    keys_of,
    nature_of,
    new_key,
    unfollowed_text,
)
from tschema.plan.position import Position, Trace
from tschema.plan.steps import Stage, Step
from tschema.sources.config import Block
from tschema.sources.replay import Replay
from tschema.syntax.lexer import has_word

InDoubt = Literal["skip", "retry"]

#: Whether a table has a row with these SQL literals in these columns; None if that cannot be asked.
RowFinder = Callable[[str, Mapping[str, str]], bool | None]

_MOST_LOOKUPS = 1000
_MOST_LISTED = 20
_SAID_TO_HAVE_RUN = "--in-doubt says that it ran"


@dataclass(frozen=True)
class Situation:
    live: Schema
    #: The schema that the files give at the recorded version.
    baseline: Schema
    #: The tables in it that were taken from the live schema, since no file creates them.
    borrowed: frozenset[str]
    progress: Progress | None
    find_row: RowFinder
    blocks: Mapping[str, Block]
    in_doubt: InDoubt | None = None
    skip_checks: bool = False


def resume(stages: Sequence[Stage], situation: Situation) -> tuple[list[Stage], Schema]:
    """The stages with each step decided, and the schema that their remaining steps start from."""
    live = situation.live.copy()
    expected = Replay(live.dialect, situation.baseline, situation.blocks)
    first = Trace(expected, stages[0].statements)
    intended = [first.actions, *([expected.apply(statement) for statement in s.statements] for s in stages[1:])]
    invalid = _take_out_invalid_indexes(live, [a for stage in intended for actions in stage for a in actions])
    position = first.locate(live, situation.progress, is_trusted(situation.progress, stages[0]))
    judge = _Judge(replace(situation, live=live), invalid, {k for s in intended for a in s for k in keys_of(a)})
    decided = []
    for stage, actions in zip(stages, intended, strict=True):
        where = position if stage is stages[0] else None
        steps = [judge.step(statement, actions[n], n, where) for n, statement in enumerate(stage.statements)]
        decided.append(replace(stage, steps=tuple(steps)))
    _check_settled(decided, situation.in_doubt)
    return decided, live


def resume_by_record(stage: Stage, progress: Progress | None, in_doubt: InDoubt | None) -> Stage:
    """With no parser, the record of progress is all that there is to go by."""
    if progress is None:
        return stage
    done = progress.done if is_trusted(progress, stage) else 0
    steps = [replace(step, skip="the record shows that it ran") for step in stage.steps[:done]]
    steps += [_settled(step, in_doubt) for step in stage.steps[done : progress.done + progress.in_doubt]]
    decided = replace(stage, steps=(*steps, *stage.steps[len(steps) :]))
    _check_settled([decided], in_doubt)
    return decided


def is_trusted(progress: Progress | None, stage: Stage) -> bool:
    if progress is None or progress.done > len(stage.steps):
        return False
    return checksums.of_prefixes(stage.statements[: progress.done])[-1] == progress.checksum


def _settled(step: Step, in_doubt: InDoubt | None) -> Step:
    return step if in_doubt == "retry" else replace(step, skip=_SAID_TO_HAVE_RUN)


def _check_settled(stages: Sequence[Stage], in_doubt: InDoubt | None) -> None:
    """One answer covers every statement in doubt, so the question names them all."""
    doubtful = [step.statement for stage in stages for step in stage.steps if step.skip == _SAID_TO_HAVE_RUN]
    if not doubtful or in_doubt:
        return
    lines = [f"{doubtful[0].location}: this version seems begun, and nothing shows whether this statement ran:"]
    lines.append(f"  {doubtful[0].opening}")
    if others := doubtful[1:]:
        lines += ["Nor whether these did. The answer is for all: if only some ran, first run the rest by hand."]
        lines += [f"  {statement.location}: {statement.opening}" for statement in others[:_MOST_LISTED]]
        lines += [f"  and {len(others) - _MOST_LISTED} more"] if len(others) > _MOST_LISTED else []
    advice = "Look at the data. Then run this again with --in-doubt skip if it did, or --in-doubt retry if it did not"
    raise TschemaError("\n".join([*lines, advice]))


def _take_out_invalid_indexes(live: Schema, actions: Sequence[Action]) -> set[Key]:
    """What an interrupted build left under a name that these actions create counts as not there."""
    invalid = set()
    for key in {key_of(action) for action in actions if action.verb == "create" and action.kind == "index"}:
        table = live.tables.get(key.owner)
        if table and not table.partition_by and (index := table.indexes.get(key.name)) and not index.valid:
            del table.indexes[key.name]
            invalid.add(key)
    return invalid


class _Judge:
    """Follows the statements that will run on a model of the live schema, and decides on each in turn."""

    def __init__(self, situation: Situation, invalid: set[Key], pending: set[Key]) -> None:
        self._situation = situation
        self._live = situation.live
        self._replay = Replay(self._live.dialect, self._live, situation.blocks)
        self._invalid = invalid
        self._pending = pending
        #: What the steps so far will have changed. The live schema no longer speaks for those objects.
        self._changed: set[Key] = set()
        self._rows_changed = False
        self._unfollowed = unfollowed_text(situation.baseline)
        self._foreseeable = True
        #: The last change to the schema was found made, and no record says how much further that run got.
        self._on_a_trail = False
        #: The first step that must not run on a database that has already had it.
        self._unrepeatable: Statement | None = None

    def step(self, statement: Statement, intended: list[Action], number: int, position: Position | None) -> Step:
        if has_word(statement.sql, "update"):  # An upsert that updates may build on the row that it finds.
            intended = [replace(action, rows=()) if "upsert" in action.flags else action for action in intended]
        step = self._by_position(Step(statement), intended, number, position) if position else Step(statement)
        if self._on_a_trail and not step.skip and nature_of(intended) == "data":
            step = self._by_rows(step, intended, doubtful=True)
        if step.skip:
            if all(action.verb == "set" for action in intended):
                self._replay.apply(statement)
            return step
        step = replace(step, actions=tuple(self._replay.apply(statement)))
        if self._foreseeable:
            step = self._by_schema(step, intended)
        if not step.skip:
            self._note(step)
        return self._with_rebuild(step)

    def _by_position(self, step: Step, intended: list[Action], number: int, position: Position) -> Step:
        nature = nature_of(intended)
        if number in position.shown or (nature == "schema" and number < position.done):
            return replace(step, skip="the live schema shows that it ran")
        if number < position.done:
            return replace(step, skip="it ran before statements that are known to have run")
        if nature == "data":
            return self._by_rows(step, intended, number < position.reached)
        if position.shown and number < position.reached and any(map(self._moves_data, intended)):
            return _settled(step, self._situation.in_doubt)
        return step

    def _moves_data(self, action: Action) -> bool:
        """Whether a change to the schema that leaves no trace, such as a column made anew, would hurt if repeated."""
        moves = action.verb in ("drop", "rename") or "using" in action.flags
        stored = action.kind in ("table", "column") and not getattr(action.before, "generated", None)
        return moves and stored and holds(self._live, key_of(action))

    def _by_rows(self, step: Step, intended: list[Action], doubtful: bool) -> Step:
        # The rows that are there now say nothing once an earlier step is to delete or change them.
        stale = self._rows_changed or (self._changed and not doubtful)
        present = None if stale else self._rows_present(intended, by_key=doubtful)
        if present:
            return replace(step, skip="its rows are there")
        return _settled(step, self._situation.in_doubt) if doubtful and present is None else step

    def _rows_present(self, actions: list[Action], by_key: bool) -> bool | None:
        """Whether a literal INSERT has run. Without a sign that the version was begun, whole rows must match."""
        if len(actions) != 1 or not actions[0].rows:
            return None
        rows, table = actions[0].rows[:_MOST_LOOKUPS], self._live.tables.get(actions[0].table or "")
        if table is None:
            return False
        key = _identifying_columns(table, rows[0])
        if not key or any(row[column].upper() in ("NULL", "DEFAULT") for row in rows for column in key):
            return None
        wanted = ({column: row[column] for column in key} if by_key else row for row in rows)
        answers = {self._situation.find_row(table.name, row) for row in wanted}
        return answers.pop() if len(answers) == 1 else None

    def _by_schema(self, step: Step, intended: list[Action]) -> Step:
        spelled = [action for action in step.actions if "implied" not in action.flags]
        done = [action for action in spelled if self._is_done(action, intended, step.statement)]
        if not done:
            return step
        self._check_not_ahead(done)
        reason = ", ".join(_describe(action) for action in done[:3]) + (", and more" if len(done) > 3 else "")
        left = list(dict.fromkeys(action.clause for action in spelled if action not in done))
        if not left:
            self._on_a_trail |= any(action.kind not in ("index", "extension", "schema") for action in done)
            return replace(step, skip=reason, actions=())
        sql, first = step.statement.sql, spelled[0].clause
        if all("no_effect" in action.flags for action in done) or not (first and first in sql and all(left)):
            return step
        rest = sql[: sql.index(first)] + ", ".join(filter(None, left))
        actions = self._replay.apply(replace(step.statement, sql=rest))
        return replace(step, instead=(rest,), remark=f"only part of it is left to do: {reason}", actions=tuple(actions))

    def _is_done(self, action: Action, intended: list[Action], statement: Statement) -> bool:
        if not changes_schema(replace(action, flags=frozenset())) or "repeatable" in action.flags:
            return False
        key = key_of(action)
        if key in self._changed or Key("table", key.owner, key.owner) in self._changed:
            return False
        own = next((a for a in intended if (a.verb, a.kind, a.name) == (action.verb, action.kind, action.name)), None)
        if own and "no_effect" in own.flags:
            return False  # So it goes on any database: the files alone account for it.
        if "no_effect" in action.flags and has_word(self._unfollowed, key.name):
            return False  # An earlier procedural block may account for it, and its guard copes.
        if action.verb == "create":
            clashes = not action.flags.isdisjoint(("refused", "no_effect")) and "or_replace" not in action.flags
            return clashes and action.before is not None and self._is_same(action, statement)
        if action.verb == "alter" or action.before is not None or "no_effect" in action.flags:
            return False
        if action.verb == "rename":
            return holds(self._live, new_key(own or action))
        # Dropping what never was is a mistake in the file, and the server should say so.
        existed = bool(own and own.before) or key.owner in self._situation.borrowed
        return existed and not holds(self._live, key_of(own or action))

    def _is_same(self, action: Action, statement: Statement) -> bool:
        """Raises if the name is taken by something else."""
        key = key_of(action)
        if not holds(self._live, key):
            return False
        found = [
            difference
            for difference in definition_differences(action, self._live)
            if difference.change != "extra" or (difference.kind != "index" and key_of(difference) not in self._pending)
        ]
        if found and not self._situation.skip_checks:
            comparison = Comparison(expected=self._replay.schema, actual=self._live)
            raise TschemaError(
                f"{statement.location}: the {key} is already there, but not as this statement defines it:\n"
                + "".join(f"  {sentence(drift_of(difference, comparison))}\n" for difference in found[:5])
                + "Nothing was changed. If the database is really at a later version, `tschema adopt` records that. "
                "Otherwise rename or drop the object, or keep it as it is with --skip-checks"
            )
        return True

    def _check_not_ahead(self, done: list[Action]) -> None:
        later = next(
            (action for action in done if action.kind in ("table", "column") and action.verb == "create"), None
        )
        if later and self._unrepeatable and not self._situation.skip_checks:
            raise TschemaError(
                f"the database looks newer than its recorded version: it already has the {key_of(later)}. Going on "
                f"could drop or change data a second time, at {self._unrepeatable.location}\n"
                "Nothing was changed. `tschema adopt` records the version that it really has; --skip-checks goes on"
            )

    def _note(self, step: Step) -> None:
        self._changed |= keys_of(step.actions)
        self._on_a_trail &= nature_of(step.actions) != "schema"
        self._foreseeable &= all(action.verb != "opaque" for action in step.actions)
        drops_data = any(
            action.verb == "drop" and action.kind in ("table", "column") and holds(self._live, key_of(action))
            for action in step.actions
            if not getattr(action.before, "generated", None)
        )
        changes_data = nature_of(step.actions) == "data" and any(a.table in self._live.tables for a in step.actions)
        self._rows_changed |= drops_data or any(map(self._may_change_rows, step.actions))
        if drops_data or changes_data:
            self._unrepeatable = self._unrepeatable or step.statement

    def _may_change_rows(self, action: Action) -> bool:
        table = self._live.tables.get(action.table or "")
        fires = action.verb == "insert" and table is not None and bool(table.triggers)
        return fires or action.verb in ("update", "delete", "truncate", "opaque")

    def _with_rebuild(self, step: Step) -> Step:
        keys = self._invalid & keys_of(step.actions)
        if not keys:
            return step
        self._invalid -= keys
        ddl = get_backend(self._live.dialect).part("session")
        drops = [ddl.drop_invalid_index(key.owner, key.name, self._live.namespaces) for key in sorted(keys)]
        remark = f"an interrupted build left the {min(keys)} invalid, so it is built anew"
        return replace(step, instead=(*drops, *(step.instead or [step.statement.sql])), remark=remark)


def _identifying_columns(table: Table, row: Mapping[str, str]) -> tuple[str, ...]:
    unique = (index for index in table.indexes.values() if index.unique and len(index.columns) == len(index.keys))
    keys = (table.primary_key, *(index.columns for index in unique if not index.predicate))
    return next((key for key in keys if key and all(column in row for column in key)), ())


def _describe(action: Action) -> str:
    state = {"create": "is already there", "drop": "is already gone"}.get(action.verb, "is already renamed")
    return f"the {key_of(action)} {state}"
