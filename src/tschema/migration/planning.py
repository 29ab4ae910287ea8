"""Turns pending versions into a plan for one particular database."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.errors import MissingParserError, ServerError
from tschema.layouts.folder import MigrationFolder
from tschema.migration.request import Request
from tschema.model.events import warn
from tschema.model.version import ZERO, Version
from tschema.plan.steps import Plan, Stage
from tschema.sources.database import OpenDatabase


def make_plan(
    database: OpenDatabase,
    start: Version,
    stages: Sequence[Stage],
    directory: MigrationFolder | None,
    request: Request,
    insist: bool = False,
) -> Plan:
    """An empty database needs no model, which spares an install the parser. `insist` looks at the schema even so."""
    if not stages or not (database.ledger.tables or start > ZERO or database.ledger.progress or insist):
        return Plan(tuple(stages))
    from tschema.migration.analysis import analysed_plan
    from tschema.plan.resume import is_trusted, resume_by_record

    progress = database.ledger.progress
    if progress and not is_trusted(progress, stages[0]):
        warn(f"statements of {progress.version} have changed since they ran, so the live schema decides what is left")
    try:
        return analysed_plan(database, start, stages, directory, request)
    except MissingParserError as error:
        reason = str(error)
    except ServerError as error:
        if not database.records.connection.server().lookalike:
            raise
        reason = str(error)
    warn(f"the schema cannot be read, so statements run one by one, by the record alone: {reason}")
    first = resume_by_record(stages[0], progress, request.in_doubt)
    return Plan(tuple(replace(stage, atomic=False) for stage in (first, *stages[1:])))
