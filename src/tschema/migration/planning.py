"""Turns pending versions into a plan for one particular database."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tschema.errors import FileError, ServerError, TschemaError
from tschema.migration.request import Request
from tschema.migration.site import Site
from tschema.model.events import warn
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.plan.steps import Plan, Stage, Step
from tschema.plan.stored import source_checksum, stored_stage
from tschema.sources.directory import SchemaDirectory

if TYPE_CHECKING:
    from tschema.sources.config import Block


def make_plan(
    site: Site, stages: Sequence[Stage], directory: SchemaDirectory | None, request: Request, insist: bool = False
) -> Plan:
    """An empty database needs no model, which spares an install the parser. `insist` looks at the schema even so."""
    if not stages or not (site.ledger.tables or site.ledger.progress or insist or request.dry_run):
        return Plan(tuple(stages))
    from tschema.plan.resume import is_trusted, resume_by_record

    progress = site.ledger.progress
    if progress and not is_trusted(progress, stages[0]):
        warn(f"statements of {progress.version} have changed since they ran, so the live schema decides what is left")
    try:
        site.backend.parser(Schema(site.backend.name)).apply(Statement("DROP TABLE probe"))
        live = site.live
    except (ImportError, TschemaError) as error:
        warn(f"the live schema cannot be read, so statements run one by one, by the record alone: {error}")
        first = resume_by_record(stages[0], progress, request.in_doubt)
        return Plan(tuple(replace(stage, atomic=site.backend.embedded) for stage in (first, *stages[1:])))
    return _checked_plan(site, live, stages, directory, request)


def _checked_plan(
    site: Site, live: Schema, stages: Sequence[Stage], directory: SchemaDirectory | None, request: Request
) -> Plan:
    from tschema.migration.forecast import forecast
    from tschema.plan.forecast import rewrites
    from tschema.plan.resume import Situation, resume
    from tschema.sources.config import load_config

    config = load_config(request.config, [directory.path] if directory else [])
    baseline, borrowed = _baseline(site, live, stages[0], directory, config.blocks)

    def find_row(table: str, row: Mapping[str, str]) -> bool | None:
        with suppress(ServerError):
            return site.records.find_row(table, row)
        return None

    if stages[0].merged and directory:
        stages = [*_refreshed(site, stages[0], directory, baseline, config.blocks), *stages[1:]]
    situation = Situation(
        live, baseline, borrowed, site.ledger.progress, find_row, config.blocks, request.in_doubt, request.skip_checks
    )
    decided, start = resume(stages, situation)
    decided[0] = replace(decided[0], begun=decided[0].begun or site.ledger.progress is not None)
    plan = forecast(site, decided, start, config)
    if not (site.backend.merges and decided[0].migrations and rewrites(plan.stages).keys() & plan.sizes):
        return plan
    from tschema.plan.merge import merge

    merged = merge(decided, start, plan.sizes, config.blocks)
    if merged == decided:
        return plan
    better = forecast(site, merged, start, config)
    counts = " to ".join(str(sum(rewrites(p.stages)[table] for table in plan.sizes)) for p in (plan, better))
    if not request.merge:
        return replace(plan, summary=(*plan.summary, f"--merge would cut the rewrites from {counts}."))
    notice = f"Merging cuts the rewrites from {counts}. If this run is interrupted, only tschema can finish it."
    return replace(better, summary=(*better.summary, notice))


def _refreshed(
    site: Site, stage: Stage, directory: SchemaDirectory, baseline: Schema, blocks: "Mapping[str, Block]"
) -> list[Stage]:
    """A stored plan is finished as it is, unless its files were mended since: a fault in them may have stopped it."""
    from tschema.plan.merge import merge

    stored, versions = stored_stage(site.ledger), [migration.version for migration in stage.migrations]
    if stored is None or not all(version in directory.folders for version in versions):
        return [stage]
    migrations = tuple(directory.load(version, site.backend.name) for version in versions)
    if source_checksum(migrations) == stored[1]:
        return [replace(stage, migrations=migrations)]
    if not any(file in {statement.file for statement in stage.statements} for m in migrations for file in m.files):
        return [stage]
    whole = Stage(migrations, tuple(Step(statement) for m in migrations for statement in m.statements))
    (again,) = merge([whole], baseline, baseline.tables, blocks)
    return [replace(again, begun=True) if again.merged else stage]


def _baseline(
    site: Site, live: Schema, first: Stage, directory: SchemaDirectory | None, blocks: "Mapping[str, Block]"
) -> tuple[Schema, frozenset[str]]:
    """What the files give at the recorded version. A history need not be whole, so live tables fill its gaps."""
    from tschema.sources.replay import Replay

    dialect, recorded = site.backend.name, site.ledger.version
    replay = Replay(dialect, Schema(dialect, default_namespace=live.default_namespace), blocks)
    replay.schema.options.update(live.options)
    for version in directory.versions if directory and recorded else ():
        if directory and recorded and version <= recorded:
            with suppress(FileError):
                replay.run(directory.load(version, dialect).statements)
    baseline = replay.result()
    made = {
        action.after.name
        for statement in first.statements
        for action in replay.apply(statement)
        if action.kind == "table" and action.verb in ("create", "rename") and action.after
    }
    borrowed = {name: table for name, table in live.tables.items() if name not in baseline.tables and name not in made}
    baseline.tables.update(borrowed)
    return baseline, frozenset(borrowed)
