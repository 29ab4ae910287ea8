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
from tschema.plan.steps import Plan, Stage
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
        site.backend.parser(Schema(site.backend.name))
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
    from tschema.plan.resume import Situation, resume
    from tschema.sources.config import load_config

    config = load_config(request.config, [directory.path] if directory else [])
    baseline, borrowed = _baseline(site, live, stages[0], directory, config.blocks)

    def find_row(table: str, row: Mapping[str, str]) -> bool | None:
        with suppress(ServerError):
            return site.records.find_row(table, row)
        return None

    situation = Situation(
        live, baseline, borrowed, site.ledger.progress, find_row, config.blocks, request.in_doubt, request.skip_checks
    )
    decided, start = resume(stages, situation)
    return forecast(site, decided, start, config)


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
