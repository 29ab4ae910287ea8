"""Holds pending versions against the live schema: where to resume, what each step costs, and whether to merge."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tschema.errors import FileError
from tschema.migration.forecast import forecast
from tschema.migration.request import Request
from tschema.migration.site import Site
from tschema.model.schema import Schema
from tschema.model.version import Version
from tschema.plan.forecast import rewrites
from tschema.plan.merge import merge
from tschema.plan.resume import Situation, resume
from tschema.plan.steps import Plan, Stage, Step
from tschema.plan.stored import source_checksum, stored_stage
from tschema.sources.config import Block, Config, load_config
from tschema.sources.directory import SchemaDirectory
from tschema.sources.replay import Replay


def analysed_plan(
    site: Site, start: Version, stages: Sequence[Stage], directory: SchemaDirectory | None, request: Request
) -> Plan:
    config = load_config(request.config, [directory.path] if directory else [])
    baseline, borrowed = _baseline(site.live, start, stages[0], directory, config.blocks)
    if stages[0].merged and directory:
        stages = [_refreshed(site, stages[0], directory, baseline, config.blocks), *stages[1:]]
    situation = Situation(
        live=site.live,
        baseline=baseline,
        borrowed=borrowed,
        progress=site.ledger.progress,
        find_rows=site.records.find_rows,
        blocks=config.blocks,
        in_doubt=request.in_doubt,
        skip_checks=request.skip_checks,
    )
    decided, schema = resume(stages, situation)
    decided[0] = replace(decided[0], begun=decided[0].begun or site.ledger.progress is not None)
    plan = forecast(site, decided, schema, config)
    if site.backend.merges and decided[0].migrations and rewrites(plan.stages).keys() & plan.sizes:
        return _merged_if_better(site, plan, schema, config, request.merge)
    return plan


def _merged_if_better(site: Site, plan: Plan, schema: Schema, config: Config, wanted: bool) -> Plan:
    stages = merge(plan.stages, schema, plan.sizes, config.blocks)
    if stages == list(plan.stages):
        return plan
    better = forecast(site, stages, schema, config)
    counts = " to ".join(str(sum(rewrites(each.stages)[table] for table in plan.sizes)) for each in (plan, better))
    if not wanted:
        return replace(plan, summary=(*plan.summary, f"--merge would cut the rewrites from {counts}."))
    notice = f"Merging cuts the rewrites from {counts}. If this run is interrupted, only tschema can finish it."
    return replace(better, summary=(*better.summary, notice))


def _refreshed(
    site: Site, stage: Stage, directory: SchemaDirectory, baseline: Schema, blocks: Mapping[str, Block]
) -> Stage:
    """A stored plan is finished as it is, unless its files were mended since: a fault in them may have stopped it."""
    stored, versions = stored_stage(site.ledger), [migration.version for migration in stage.migrations]
    if stored is None or not all(version in directory.folders for version in versions):
        return stage
    migrations = tuple(directory.load(version, site.backend.name) for version in versions)
    if source_checksum(migrations) == stored[1]:
        return replace(stage, migrations=migrations)
    if {statement.file for statement in stage.statements}.isdisjoint(file for m in migrations for file in m.files):
        return stage
    whole = Stage(migrations, tuple(Step(statement) for m in migrations for statement in m.statements))
    (again,) = merge([whole], baseline, baseline.tables, blocks)
    return replace(again, begun=True) if again.merged else stage


def _baseline(
    live: Schema, start: Version, first: Stage, directory: SchemaDirectory | None, blocks: Mapping[str, Block]
) -> tuple[Schema, frozenset[str]]:
    """What the files give at the starting version. A history need not be whole, so live tables fill its gaps."""
    empty = Schema(live.dialect, default_namespace=live.default_namespace, options=live.options)
    replay = Replay(live.dialect, empty, blocks)
    for version in directory.versions if directory else ():
        if directory and version <= start:
            with suppress(FileError):
                replay.run(directory.load(version, live.dialect).statements).end_version()
    baseline = replay.result()
    # A table that the first version makes before it does anything else with it was not there at the start.
    is_new: dict[str | None, bool] = {}
    for action in (action for statement in first.statements for action in replay.apply(statement)):
        is_new.setdefault(action.table, (action.verb, action.kind) == ("create", "table"))
        if (action.verb, action.kind) == ("rename", "table"):
            is_new.setdefault(action.options.get("to"), True)
    borrowed = [name for name in live.tables if name not in baseline.tables and not is_new.get(name)]
    baseline.tables.update({name: live.tables[name] for name in borrowed})
    return baseline, frozenset(borrowed)
