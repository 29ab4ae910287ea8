"""Turns differences into notes, one attribute at a time, so that a known difference hides no other in its object."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tschema.compare.schemas import Comparison, Note, compare
from tschema.model.difference import Difference
from tschema.model.schema import Schema

#: An object's kind, table and name, and one attribute in which two schemas differ; an empty one if only one has it.
Fact = tuple[str, str | None, str, str]


@dataclass
class HealthyPair:
    """Two shapes of one schema. Wherever they differ, a database may follow either."""

    one: Schema
    other: Schema

    @cached_property
    def disagreements(self) -> tuple[Difference, ...]:
        return _between(self.one, self.other)

    def explains(self, comparison: Comparison, expected: Schema, actual: Schema) -> set[Fact]:
        """The facts of a comparison in which each of its sides follows one of the two shapes."""
        facts = facts_of(comparison.differences) & facts_of(self.disagreements)
        for side in (expected, actual) if facts else ():
            facts -= _departures(self.one, side) & _departures(self.other, side)
        return facts


def facts_of(differences: Iterable[Difference]) -> set[Fact]:
    """Splits differences into facts, one for each attribute that differs."""
    return {(d.kind, d.table, d.name, attribute) for d in differences for attribute in d.attributes or ("",)}


def accept(comparison: Comparison, facts: set[Fact], reason: str) -> Comparison:
    """Returns the comparison with those facts as notes, no longer as differences."""
    if not facts:
        return comparison
    notes = (Note(reason, part) for part in _parts(comparison.differences, facts))
    left = _parts(comparison.differences, facts_of(comparison.differences) - facts)
    return replace(comparison, differences=tuple(left), notes=(*notes, *comparison.notes))


def _between(expected: Schema, actual: Schema) -> tuple[Difference, ...]:
    return compare(expected, actual, column_order=True).differences


def _departures(shape: Schema, side: Schema) -> set[Fact]:
    """A column that only one shape has is not that shape's if it is defined otherwise."""
    facts = facts_of(_between(shape, side))
    return facts | {(kind, table, name, "") for kind, table, name, _ in facts if kind == "column"}


def _parts(differences: Iterable[Difference], facts: set[Fact]) -> Iterator[Difference]:
    for difference in differences:
        subject = (difference.kind, difference.table, difference.name)
        if attributes := [name for name in difference.attributes or ("",) if (*subject, name) in facts]:
            yield replace(difference, attributes=tuple(filter(None, attributes)))
