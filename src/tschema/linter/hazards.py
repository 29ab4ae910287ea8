"""What each statement of an upgrade risks and costs, for a dry run or a forecast."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tschema.config.settings import Config
from tschema.linter.changes import Changes
from tschema.linter.engine import Engine
from tschema.linter.selection import Selection
from tschema.linter.steps import steps_of
from tschema.linter.subject import Subject
from tschema.model.cost import Cost, per_table
from tschema.model.schema import Schema
from tschema.model.statement import Statement


@dataclass(frozen=True, slots=True)
class Assessment:
    #: Each rule that the statement trips, with the table.
    hazards: tuple[tuple[str, str | None], ...]
    #: One for each table that it touches, other than a new one.
    costs: tuple[Cost, ...]


def assess(start: Schema, versions: Iterable[Iterable[Statement]], config: Config) -> Iterator[Assessment]:
    """One for each statement, in order. Dismissing a finding does not hide a hazard.

    The versions are one run, so a table that any of them creates is free of hazards in the later ones.
    """
    changes = Changes(start, config.blocks)
    for statements in versions:
        changes.add("", [statements])
    engine = Engine(Subject(start, Config()), Selection(Config()))
    for step in steps_of(changes, one_run=True):
        hazards = dict.fromkeys((finding.rule, finding.table) for finding in engine.check_step(step))
        yield Assessment(tuple(hazards), tuple(per_table(step.costs)))
