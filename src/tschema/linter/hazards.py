"""What each statement of an upgrade risks and costs, for a dry run or a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass

from tschema.linter.engine import Engine
from tschema.linter.selection import Selection
from tschema.linter.steps import Change, steps_of
from tschema.linter.subject import Subject
from tschema.model.cost import Cost, per_table
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.version import Migration
from tschema.sources.config import Config


@dataclass(frozen=True, slots=True)
class Hazard:
    rule: str
    table: str | None
    detail: str


@dataclass(frozen=True, slots=True)
class Assessment:
    statement: Statement
    hazards: tuple[Hazard, ...]
    #: One for each table that it touches, other than a new one.
    costs: tuple[Cost, ...]


def assess(
    start: Schema, migrations: Sequence[Migration], config: Config | None = None, *, one_run: bool = False
) -> list[list[Assessment]]:
    """For each migration, one entry for each of its statements. Dismissing a finding does not hide a hazard.

    A table is new, and so free of hazards, within the version that creates it; with `one_run`, in later ones too.
    """
    config = config or Config()
    changes: list[Change] = []
    for migration in migrations:
        before = changes[-1].end if changes else start
        changes.append(Change.of(str(migration.version), before, [migration.statements], config.blocks))
    engine = Engine(Subject(start, Config()), Selection(Config()))
    found: dict[int, list[Assessment]] = {id(change): [] for change in changes}
    for step in steps_of(changes, one_run):
        hazards = {(f.rule, f.table): Hazard(f.rule, f.table, f.detail) for f in reversed(engine.check_step(step))}
        entry = Assessment(step.statement, tuple(reversed(hazards.values())), tuple(per_table(step.costs)))
        found[id(step.change)].append(entry)
    return list(found.values())
