"""Holds pending versions against the live schema: where to resume, what each step costs, and whether to merge."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tschema.compare.schemas import compare
from tschema.config.load import load_config
from tschema.config.settings import Block
from tschema.drift.formats.wording import sentence
from tschema.drift.outcome import drift_of
from tschema.errors import FileError, TschemaError
from tschema.layouts.folder import MigrationFolder
from tschema.migration.forecast import forecast, replayed
from tschema.migration.online.planning import made_online
from tschema.migration.request import Request
from tschema.model.schema import CONNECTED, Schema
from tschema.model.statement import Statement
from tschema.model.version import Version
from tschema.plan.edits import edit_of
from tschema.plan.forecast import rewrites, summarize
from tschema.plan.merge import may_save_a_rewrite, merge, merge_whole
from tschema.plan.nature import is_inert, nature_of
from tschema.plan.places import place_of
from tschema.plan.resume import Situation, is_trusted, recorded_as_done, resume, shows_no_earlier_run
from tschema.plan.steps import ANSWERED, Plan, RebuildIndex, Stage, Step
from tschema.plan.stored import source_checksum, stored_stage
from tschema.replay.replay import Replay
from tschema.sources.database import OpenDatabase


def analysed_plan(
    database: OpenDatabase, start: Version, stages: Sequence[Stage], directory: MigrationFolder | None, request: Request
) -> Plan:
    live, progress, blocks = database.live, database.ledger.progress, _blocks(directory, request)
    files = _applied(live, start, directory, blocks)
    changes = None if progress or stages[0].merged else replayed(stages, live, blocks)
    if not (changes and shows_no_earlier_run([a for e in changes.effects for a in e.actions], live, files.schema)):
        stages, schema = _resumed(database, stages, _situation(database, stages[0], files, request, blocks))
        if not (changes and schema == live and all(type(step) is Step for stage in stages for step in stage.steps)):
            changes = replayed(stages, schema, blocks)
    plan, advice = forecast(database, stages, changes), list[str]()
    if stages[0].migrations and database.backend.merging() and may_save_a_rewrite(plan):
        plan, advice = _merged_if_better(database, plan, changes.start, blocks, request.merge)
    plan = made_online(database, plan, changes.start, blocks, request)
    return replace(plan, summary=(*summarize(plan), *advice))


def _resumed(database: OpenDatabase, stages: Sequence[Stage], situation: Situation) -> tuple[list[Stage], Schema]:
    first = _refreshed(database, stages[0], situation) if stages[0].merged else stages[0]
    first = replace(first, begun=first.begun or situation.progress is not None)
    return resume([first, *stages[1:]], replace(situation, edit=edit_of(database.ledger, first.statements)))


def _merged_if_better(
    database: OpenDatabase, plan: Plan, schema: Schema, blocks: Mapping[str, Block], wanted: bool
) -> tuple[Plan, list[str]]:
    """Also returns what to tell the user of it."""
    stages = merge(plan.stages, schema, plan.sizes, blocks)
    if stages == list(plan.stages):
        return plan, []
    better = forecast(database, stages, replayed(stages, schema, blocks))
    counts = " to ".join(str(sum(rewrites(each.stages)[table] for table in plan.sizes)) for each in (plan, better))
    if not wanted:
        return plan, [f"--merge would cut the rewrites from {counts}."]
    notice = f"Merging cuts the rewrites from {counts}. If this run is interrupted, only tschema can finish it."
    return better, [notice]


def changes_by(
    database: OpenDatabase, start: Version, stage: Stage, directory: MigrationFolder, request: Request
) -> list[str]:
    """The statements of a stage that was begun which have taken effect, or may have."""
    progress = database.ledger.progress
    assert progress
    answer = request.in_doubt if request.abandon and request.in_doubt else "skip"
    blocks = _blocks(directory, request)
    situation = _situation(database, stage, _applied(database.live, start, directory, blocks), request, blocks)
    situation = replace(situation, in_doubt=answer, skip_checks=True)
    (decided,), _ = resume([stage], situation)
    expected, changes = Replay(database.backend.name, situation.baseline, situation.blocks), []
    for number, step in enumerate(decided.steps[: progress.done + progress.in_doubt + 1]):
        statement = step.statement
        is_sent = number < progress.done + progress.in_doubt
        # Unless something of it is plainly still to do, a statement that was sent may have run unseen.
        is_open = answer == "retry" or any(action.before != action.after or action.rows for action in step.actions)
        actions = expected.apply(statement)
        is_unseen = nature_of(statement, actions, expected.schema) != "schema"
        if is_inert(statement, actions, expected.schema) or (answer == "retry" and is_unseen):
            continue
        if isinstance(step, RebuildIndex) or (is_sent and (step.leftover is not None or not is_open)):
            changes.append(f"{place_of(statement)}: {statement.opening}{step.leftover or ''}")
    return changes


def drift_from_files(database: OpenDatabase, start: Version, directory: MigrationFolder, request: Request) -> list[str]:
    expected = _applied(database.live, start, directory, _blocks(directory, request)).result()
    comparison = compare(expected, database.live)
    return [sentence(drift_of(difference, comparison)) for difference in comparison.differences]


def _blocks(directory: MigrationFolder | None, request: Request) -> Mapping[str, Block]:
    return load_config(request.config, [directory.path] if directory else []).blocks


def _situation(
    database: OpenDatabase, first: Stage, files: Replay, request: Request, blocks: Mapping[str, Block]
) -> Situation:
    baseline, borrowed = _baseline(database.live, first, files)
    return Situation(
        live=database.live,
        baseline=baseline,
        borrowed=borrowed,
        progress=database.ledger.progress,
        find_rows=database.records.find_rows,
        blocks=blocks,
        in_doubt=request.in_doubt,
        skip_checks=request.skip_checks,
        trusts_shapes=bool(database.stores),
    )


def _refreshed(database: OpenDatabase, stage: Stage, situation: Situation) -> Stage:
    """A stored plan is finished as it is only if it was made from the very statements that this run was given."""
    stored = stored_stage(database.ledger)
    is_same = stored is not None and source_checksum(stage.migrations) == stored.sources
    if stored is None or (is_same and stored.is_sound):
        return stage
    again = merge_whole(stage.migrations, situation.baseline, situation.blocks)
    if again is None and not is_same:
        raise TschemaError(
            f"the merged upgrade to {stage.name} was begun from other files, and these cannot take it over, since they "
            "hold settings, transactions, blocks or row changes in several versions. Nothing was changed. "
            "Finish it with the files as they were, fixing only the statement that failed"
        )
    # No answer is true of a combined statement if only some of its clauses have run.
    if again is None or (not is_trusted(situation.progress, again) and _needs_answer(again, situation)):
        again = replace(stage, steps=tuple(Step(statement) for m in stage.migrations for statement in m.statements))
    done = recorded_as_done(situation.progress, again)
    steps = (*again.steps[:done], *_clearing(database, stage, again, situation), *again.steps[done:])
    return replace(again, steps=steps, begun=True)


def _needs_answer(stage: Stage, situation: Situation) -> bool:
    (decided,), _ = resume([stage], replace(situation, in_doubt="skip", skip_checks=True))
    return any(step.skip == ANSWERED for step in decided.steps)


def _clearing(database: OpenDatabase, old: Stage, new: Stage, situation: Situation) -> Iterator[Step]:
    """Drops each invalid index that the old plan's concurrent builds left, unless the new plan builds it."""

    def built_by(stage: Stage) -> dict[tuple[str, str], Statement]:
        replay = Replay(database.backend.name, situation.baseline, situation.blocks)
        actions = ((action, statement) for statement in stage.statements for action in replay.apply(statement))
        return {(a.table or "", a.name or ""): at for a, at in actions if (a.verb, a.kind) == ("create", "index")}

    live, wanted = situation.live, built_by(new)
    for (table, name), statement in built_by(old).items():
        index = live.tables[table].indexes.get(name) if table in live.tables else None
        if index and not index.valid and (table, name) not in wanted:
            yield Step(replace(statement, sql=database.backend.drop_invalid_index(table, name, live.namespaces)))


def _applied(live: Schema, start: Version, directory: MigrationFolder | None, blocks: Mapping[str, Block]) -> Replay:
    empty = Schema(live.dialect, default_namespace=live.default_namespace, options={**live.options, CONNECTED: "yes"})
    replay = Replay(live.dialect, empty, blocks)
    for version in directory.versions if directory else ():
        if directory and version <= start:
            with suppress(FileError):
                replay.run(directory.load(version, live.dialect).statements).end_version()
    return replay


def _baseline(live: Schema, first: Stage, replay: Replay) -> tuple[Schema, frozenset[str]]:
    """What the files give at the starting version. A history need not be whole, so live tables fill its gaps."""
    baseline = replay.result()
    if live.tables.keys() <= baseline.tables.keys():
        return baseline, frozenset()
    # A table that the first version makes before it does anything else with it was not there at the start.
    is_new: dict[str | None, bool] = {}
    for action in (action for statement in first.statements for action in replay.apply(statement)):
        is_new.setdefault(action.table, (action.verb, action.kind) == ("create", "table"))
        if (action.verb, action.kind) == ("rename", "table"):
            is_new.setdefault(action.options.get("to"), True)
    borrowed = [name for name in live.tables if name not in baseline.tables and not is_new.get(name)]
    baseline.tables.update({name: live.tables[name] for name in borrowed})
    return baseline, frozenset(borrowed)
