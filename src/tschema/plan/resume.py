"""Decides which pending statements run. One is skipped only if the record counts it, or its own result is there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from tschema.backends import get_backend
from tschema.compare.schemas import Comparison
from tschema.config.settings import Block
from tschema.drift.formats.wording import sentence
from tschema.drift.outcome import drift_of
from tschema.errors import TschemaError
from tschema.layouts import checksums
from tschema.model.action import Action
from tschema.model.records import Progress
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Index
from tschema.plan.edits import Edit
from tschema.plan.nature import Nature, nature_of, outdates_model
from tschema.plan.objects import (
    Key,
    changes_schema,
    definition_differences,
    differences,
    excerpt,
    holds,
    is_elsewhere,
    key_of,
    keys_of,
    new_key,
)
from tschema.plan.places import place_of
from tschema.plan.position import Position, Trace
from tschema.plan.rows import RowFinder, key_of_insert, rows_present
from tschema.plan.steps import ANSWERED, FinishRest, RebuildIndex, Skip, Stage, Step
from tschema.plan.unfollowed import only_adds
from tschema.replay.replay import Replay

InDoubt = Literal["skip", "retry"]

_MOST_LISTED = 20
_CONSTRAINT = re.compile(r"(?i)\b(?:unique|primary|check|references)\b")
_RECORDED = "the record shows that it ran"


@dataclass(frozen=True)
class Situation:
    live: Schema
    #: The schema that the files give at the recorded version.
    baseline: Schema
    #: The tables in it that were taken from the live schema, since no file creates them.
    borrowed: frozenset[str]
    progress: Progress | None
    find_rows: RowFinder
    blocks: Mapping[str, Block]
    in_doubt: InDoubt | None = None
    skip_checks: bool = False
    edit: Edit = field(default_factory=Edit)
    #: No file drops and adds a column whose old values matter, so its new shape shows enough.
    trusts_shapes: bool = False


def shows_no_earlier_run(actions: Sequence[Action], live: Schema, files: Schema) -> bool:
    """Whether every statement plainly has yet to run, given that no progress is recorded.

    `actions` are those of a replay on `live`. Where that has their objects as `files` does at the recorded version, a
    replay on the files would give the same actions, and `resume` could find nothing to skip.
    """
    if not all(map(_is_plain, actions)):
        return False
    created = {action.table for action in actions if (action.verb, action.kind) == ("create", "table")}
    named = keys_of(replace(action, flags=frozenset()) if action.flags else action for action in actions)
    # A history need not be whole, so a table that no file creates is as it should be.
    keys = {key for key in named if key.owner in files.tables or key.owner in created or key.owner not in live.tables}
    owners = {key.owner for key in keys}
    return all(holds(files, key) == holds(live, key) for key in keys) and not any(
        key_of(found).owner in owners for found in differences(excerpt(files, keys), excerpt(live, keys))
    )


def _is_plain(action: Action) -> bool:
    """Whether it names all that it would touch on any database, and meets nothing that a run has left behind."""
    if action.verb == "opaque" or action.refusal or "cascade" in action.flags:
        return False
    if action.before is None and action.verb in ("drop", "rename"):
        return "no_effect" in action.flags and action.table is not None
    return not isinstance(action.before, Index) or action.before.valid


def resume(stages: Sequence[Stage], situation: Situation) -> tuple[list[Stage], Schema]:
    """The stages with each step decided, and the schema that their remaining steps start from."""
    live, progress = situation.live.copy(), situation.progress
    expected = Replay(live.dialect, situation.baseline, situation.blocks)
    done = recorded_as_done(progress, stages[0])
    first = Trace(expected, stages[0].statements, live, done)
    intended = [first.actions]
    for stage in stages[1:]:
        expected.end_version()
        intended.append([expected.apply(statement) for statement in stage.statements])
    every = [action for stage in intended for actions in stage for action in actions]
    invalid = _take_out_invalid_indexes(live, every)
    judge = _Judge(replace(situation, live=live), first, invalid, keys_of(every))
    position = first.locate(progress, situation.edit.unsent, situation.trusts_shapes)
    positions = [position, *(Position() for _ in stages[1:])]
    _check_none_moved(stages[1:], intended[1:], situation)
    decided = [judge.decide(*each) for each in zip(stages, intended, positions, strict=True)]
    _check_settled(decided, situation.in_doubt)
    return decided, live


def resume_by_record(stage: Stage, progress: Progress | None, in_doubt: InDoubt | None) -> Stage:
    """With no parser, the record of progress is all that there is to go by."""
    if progress is None:
        return stage
    done = recorded_as_done(progress, stage)
    steps: list[Step] = [Skip(step.statement, _RECORDED) for step in stage.steps[:done]]
    edited = progress.is_adrift(done, len(stage.steps))
    steps += [_settled(step, in_doubt) for step in stage.steps[done : None if edited else done + progress.in_doubt]]
    decided = replace(stage, steps=(*steps, *stage.steps[len(steps) :]))
    _check_settled([decided], in_doubt)
    return decided


def is_trusted(progress: Progress | None, stage: Stage) -> bool:
    if progress is None or progress.done > len(stage.steps):
        return False
    return checksums.of_prefixes(stage.statements[: progress.done])[-1] == progress.checksum


def recorded_as_done(progress: Progress | None, stage: Stage) -> int:
    """Returns how many steps the record counts, or none if they have changed since."""
    return progress.done if progress and is_trusted(progress, stage) else 0


def _settled(step: Step, in_doubt: InDoubt | None) -> Step:
    return step if in_doubt == "retry" else Skip(step.statement, ANSWERED)


def _check_settled(stages: Sequence[Stage], in_doubt: InDoubt | None) -> None:
    """One answer covers every statement in doubt, so the question names them all."""
    doubtful = [step.statement for stage in stages for step in stage.steps if step.skip == ANSWERED]
    if not doubtful or in_doubt:
        return
    lines = [f"{place_of(doubtful[0])}: this version seems begun, and nothing shows whether this statement ran:"]
    lines.append(f"  {doubtful[0].opening}")
    if others := doubtful[1:]:
        lines += ["Nor whether these did. The answer is for all: if only some ran, first run the rest by hand."]
        lines += [f"  {place_of(statement)}: {statement.opening}" for statement in others[:_MOST_LISTED]]
        lines += [f"  and {len(others) - _MOST_LISTED} more"] if len(others) > _MOST_LISTED else []
    advice = "Look at the data. Then run this again with --in-doubt skip if it did, or --in-doubt retry if it did not"
    raise TschemaError("\n".join([*lines, advice]))


def _check_none_moved(stages: Sequence[Stage], intended: Sequence[list[list[Action]]], situation: Situation) -> None:
    """No record could keep a later version from running such a statement again, so the files must change."""
    for stage, actions in zip(() if situation.skip_checks else stages, intended, strict=False):
        for statement, own in zip(stage.statements, actions, strict=True):
            converts = any("using" in action.flags or action.verb == "drop" for action in own)
            if situation.edit.has_moved_to(statement) and (
                converts or nature_of(statement, own, situation.live) == "data"
            ):
                raise TschemaError(
                    f"{place_of(statement)}: this statement has run already, as part of the version that was begun:\n"
                    f"  {statement.opening}\n"
                    "Nothing was changed. Move it back into that version; or, if you have undone it, pass --skip-checks"
                )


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

    def __init__(self, situation: Situation, trace: Trace, invalid: set[Key], pending: set[Key]) -> None:
        self._situation = situation
        self._live = situation.live
        self._trace = trace
        self._replay = Replay(self._live.dialect, self._live, situation.blocks)
        self._invalid = invalid
        self._pending = pending
        #: What the steps so far will have changed. The live schema no longer speaks for those objects.
        self._changed: set[Key] = set()
        self._created: set[Key] = set()
        self._rows_changed = False
        self._foreseeable = True
        #: The last change to the schema was found made, and no record says how much further that run got.
        self._on_a_trail = False
        #: The first step that must not run on a database that has already had it.
        self._unrepeatable: Statement | None = None

    def decide(self, stage: Stage, intended: list[list[Action]], position: Position) -> Stage:
        window = range(position.done, position.reached)
        last_eraser = max((n for n in window if self._may_erase(stage.steps[n].statement, intended[n])), default=-1)
        steps = []
        for number, (statement, actions) in enumerate(zip(stage.statements, intended, strict=True)):
            step = Step(statement)
            if number < position.done:
                step = Skip(step.statement, _RECORDED)
            elif number in position.shown and not any(map(self._is_changed, keys_of(actions))):
                step = Skip(step.statement, "the live schema shows that it ran")
            elif number in position.doubtful:
                step = _settled(step, self._situation.in_doubt)
            elif (position.may_have_run(number) or self._on_a_trail) and self._nature(statement, actions) == "data":
                step = self._by_rows(step, actions, erasable=number < last_eraser)
            steps.append(self._follow(step, actions, number, position))
        self._replay.end_version()
        self._on_a_trail = False  # A tool that had gone on to the next version would have recorded this one.
        return replace(stage, steps=tuple(steps))

    def _follow(self, step: Step, intended: list[Action], number: int, position: Position) -> Step:
        if step.skip:
            if all(action.verb == "set" for action in intended):
                self._replay.apply(step.statement)
            return step
        step = replace(step, actions=tuple(self._replay.apply(step.statement)))
        if self._foreseeable:
            step = self._by_schema(step, intended, begun=number < position.reached)
        if not step.skip:
            self._note(step)
        return self._with_rebuild(step)

    def _nature(self, statement: Statement, actions: Sequence[Action]) -> Nature:
        return nature_of(statement, actions, self._replay.schema)

    def _is_changed(self, key: Key) -> bool:
        return key in self._changed or Key("table", key.owner, key.owner) in self._changed

    def _may_erase(self, statement: Statement, actions: list[Action]) -> bool:
        """Whether it can take away a row that an earlier statement added."""
        if self._nature(statement, actions) == "data":
            return not key_of_insert(statement, actions, self._live)
        return any(action.kind == "table" and action.verb in ("drop", "rename") for action in actions)

    def _by_rows(self, step: Step, intended: list[Action], erasable: bool) -> Step:
        """For a data statement that may have run."""
        action, present = intended[0], None
        if len(intended) == 1 and action.table and Key("table", action.table, action.table) in self._created:
            return step  # This run makes the table, so nothing of an earlier try is left in it.
        if action.verb == "opaque" and action.table and action.table not in self._live.tables and not erasable:
            return step  # It makes a table from a query, and the table is not there.
        if action.verb == "opaque" and only_adds(step.statement.sql):
            return step
        # The rows that are there now say nothing once an earlier step is to delete or change them.
        if not self._rows_changed and (key := key_of_insert(step.statement, intended, self._replay.schema)):
            present = rows_present(action, key, self._live.dialect, self._situation.find_rows)
        if present:
            return Skip(step.statement, "its rows are there")
        return step if present is False and not erasable else _settled(step, self._situation.in_doubt)

    def _by_schema(self, step: Step, intended: list[Action], begun: bool) -> Step:
        """Leaves out what the server would refuse because its result is there."""
        spelled = [action for action in step.actions if "implied" not in action.flags]
        done = [action for action in spelled if self._is_done(action, intended, step.statement, begun)]
        if not done:
            return step
        if not begun:
            self._check_not_ahead(done)
        if "from_query" in done[0].options:  # Only the table shows, not its rows.
            return step if begun or "no_effect" in done[0].flags else _settled(step, self._situation.in_doubt)
        reason = ", ".join(_describe(action) for action in done[:3]) + (", and more" if len(done) > 3 else "")
        left = list(dict.fromkeys(action.clause for action in spelled if action not in done))
        if not left:
            self._on_a_trail |= not begun and any(
                action.kind not in ("index", "extension", "schema") for action in done
            )
            return Skip(step.statement, reason)
        sql, first = step.statement.sql, spelled[0].clause
        if all("no_effect" in action.flags for action in done) or not (first and first in sql and all(left)):
            return step
        rest = sql[: sql.index(first)] + ", ".join(filter(None, left))
        actions = self._replay.apply(replace(step.statement, sql=rest))
        return FinishRest(step.statement, rest, reason, actions=tuple(actions))

    def _is_done(self, action: Action, intended: list[Action], statement: Statement, begun: bool) -> bool:
        if not changes_schema(replace(action, flags=frozenset())) or "declared" in action.flags:
            return False
        key = key_of(action)
        if self._is_changed(key):
            return False
        own = next((a for a in intended if (a.verb, a.kind, a.name) == (action.verb, action.kind, action.name)), None)
        if is_elsewhere(key_of(own or action).owner, self._live):
            return False
        if own and "no_effect" in own.flags:
            return False  # So it goes on any database: the files alone account for it.
        if "no_effect" in action.flags and self._trace.may_have_changed(key):
            return False  # An earlier procedural block may account for it, and its guard copes.
        if action.verb == "create":
            clashes = not action.flags.isdisjoint(("refused", "no_effect")) and "or_replace" not in action.flags
            return clashes and action.before is not None and self._is_same(action, intended, statement)
        if action.verb == "alter" or action.before is not None or "no_effect" in action.flags:
            return False
        if action.verb == "rename":
            old, new = key_of(own or action), new_key(own or action)
            return holds(self._live, new) and not (holds(self._live, old) or self._is_changed(new))
        # Dropping what never was is a mistake in the file, and the server should say so.
        existed = bool(own and own.before) or key.owner in self._situation.borrowed
        existed |= begun and self._trace.may_have_changed(key)
        return existed and not holds(self._live, key_of(own or action))

    def _is_same(self, action: Action, intended: list[Action], statement: Statement) -> bool:
        """Raises if the name is taken by something else."""
        key = key_of(action)
        if not holds(self._live, key):
            return False
        # A column's definition can hold keys and checks too, which only the files' own replay spells out.
        implied = (a for a in intended if "implied" in a.flags and a.clause in (action.clause, None))
        constraints = [a for a in implied if a.verb == "create" and a.kind in ("index", "check", "foreign_key")]
        if key.owner in self._situation.borrowed and key.kind == "column" and _CONSTRAINT.search(action.clause or ""):
            return False
        found = [
            difference
            for each in (action, *constraints)
            for difference in definition_differences(each, self._live)
            if difference.change != "extra" or (difference.kind != "index" and key_of(difference) not in self._pending)
        ]
        if found and not self._situation.skip_checks:
            comparison = Comparison(expected=self._replay.schema, actual=self._live)
            raise TschemaError(
                f"{place_of(statement)}: the {key} is already there, but not as this statement defines it:\n"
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
                f"could drop or change data a second time, at {place_of(self._unrepeatable)}\n"
                "Nothing was changed. `tschema adopt` records the version that it really has; --skip-checks goes on"
            )

    def _note(self, step: Step) -> None:
        self._changed |= keys_of(step.actions)
        self._created |= keys_of(action for action in step.actions if action.verb == "create")
        nature = self._nature(step.statement, step.actions)
        self._on_a_trail &= nature != "schema"
        self._foreseeable &= not outdates_model(step.statement, step.actions, self._replay.schema)
        drops_data = any(
            action.verb == "drop" and action.kind in ("table", "column") and holds(self._live, key_of(action))
            for action in step.actions
            if not getattr(action.before, "generated", None)
        )
        changes_data = nature == "data" and any(action.table in self._live.tables for action in step.actions)
        keeps_rows = nature != "data" or key_of_insert(step.statement, step.actions, self._replay.schema)
        self._rows_changed |= drops_data or not keeps_rows
        if drops_data or changes_data:
            self._unrepeatable = self._unrepeatable or step.statement

    def _with_rebuild(self, step: Step) -> Step:
        keys = self._invalid & keys_of(step.actions)
        if not keys:
            return step
        self._invalid -= keys
        backend = get_backend(self._live.dialect)
        drops = [backend.drop_invalid_index(key.owner, key.name, self._live.namespaces) for key in sorted(keys)]
        return RebuildIndex(step.statement, tuple(drops), step.texts[-1], str(min(keys)), actions=step.actions)


def _describe(action: Action) -> str:
    state = {"create": "is already there", "drop": "is already gone"}.get(action.verb, "is already renamed")
    return f"the {key_of(action)} {state}"
