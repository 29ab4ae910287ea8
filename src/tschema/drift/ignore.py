"""Hides the objects that a user has said are none of the schema's business, and counts them."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.compare.schemas import Comparison
from tschema.config.settings import matches
from tschema.model.difference import Difference
from tschema.model.schema import Sequence as SchemaSequence
from tschema.model.schema import Unchecked


def ignore(comparison: Comparison, patterns: Sequence[str]) -> tuple[Comparison, dict[str, int]]:
    """What is left, and how many differences and unchecked objects each pattern hid."""
    hidden = dict.fromkeys(patterns, 0)

    def keep(entry: Difference | Unchecked) -> bool:
        pattern = _hiding(entry, patterns)
        if pattern is not None:
            hidden[pattern] += 1
        return pattern is None

    left = replace(
        comparison,
        differences=tuple(filter(keep, comparison.differences)),
        unchecked=tuple(filter(keep, comparison.unchecked)),
        notes=tuple(n for n in comparison.notes if not n.difference or _hiding(n.difference, patterns) is None),
    )
    return left, hidden


def _hiding(entry: Difference | Unchecked, patterns: Sequence[str]) -> str | None:
    if entry.kind == "file":
        return None
    name = None if entry.kind == "statement" else entry.name
    subjects = [(entry.table, name, entry.kind)]
    if isinstance(entry, Difference):
        thing = entry.expected or entry.actual
        if isinstance(thing, SchemaSequence) and thing.owner:
            subjects.append((thing.owner[0], thing.owner[0], "table"))
        if entry.kind == "function":
            subjects.append((None, entry.name.partition("(")[0], entry.kind))
        if entry.kind == "schema":
            subjects.append((None, f"{entry.name}.", entry.kind))  # So that `audit.*` hides the schema itself too.
    return next((pattern for pattern in patterns if any(matches(pattern, *subject) for subject in subjects)), None)
