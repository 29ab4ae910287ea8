"""Tells the findings on a schema that changes bring in from those that it had before them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tschema.linter.finding import Finding, Key
from tschema.model.action import Action
from tschema.replay.changes import new_name


def keys_after(findings: Iterable[Finding], renames: Sequence[Action]) -> Counter[Key]:
    """Counts the old findings under the names that the changes leave, so that a rename makes none of them new."""
    keys: Counter[Key] = Counter()
    for finding in findings:
        # A SQLite rebuild renames the old table away, and gives its name to the new one.
        keys.update({finding.key, _renamed(finding, renames).key})
    return keys


def _renamed(finding: Finding, renames: Iterable[Action]) -> Finding:
    for action in renames:
        if action.kind == "table" and finding.name and finding.name == action.table:  # The parent of a foreign key.
            finding = replace(finding, name=new_name(action))
        if action.table != finding.table:
            continue
        old, new = action.name, new_name(action) or ""
        if action.kind == "table":
            finding = replace(finding, table=new)
        elif action.kind == "column":
            finding = replace(finding, columns=tuple(new if name == old else name for name in finding.columns))
        elif finding.name == old:
            finding = replace(finding, name=new)
    return finding
