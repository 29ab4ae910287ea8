"""Finds the statement that makes a finding on the design true. Only there can a reviewer see it or dismiss it.

A rule points at the definition of a table, a key or an index. What is wrong with that may come from a later migration,
which drops the key's index or adds a wider one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from tschema.linter.engine import Engine
from tschema.linter.finding import Finding, Key
from tschema.linter.inherited import keys_after
from tschema.linter.rules import RULES
from tschema.linter.subject import Subject
from tschema.linter.wording import columns_of
from tschema.model.statement import Location
from tschema.model.table import Table
from tschema.replay.revision import Revision


def at_causes(
    findings: Sequence[Finding], start: Mapping[str, Table], revisions: Sequence[Revision], engine: Engine
) -> Iterator[tuple[Finding, Finding]]:
    """Yields findings, each with itself as it should stand: in the first file, from its own, at whose end it holds."""
    files = {revision.location.file for revision in revisions}
    by_file: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.table and finding.location:
            by_file[finding.location.file if finding.location.file in files else None].append(finding)
    past, earlier = _Past(start, revisions, engine), by_file[None]
    for file, group in groupby(revisions, lambda revision: revision.location.file):
        statements, before = list(group), past.copy()
        waiting = [*earlier, *by_file.pop(file, ())]
        held = past.holding_after(statements, waiting)
        caused = [finding for finding in earlier if finding.key in held]
        earlier = [finding for finding in waiting if finding.key not in held]
        places: dict[Finding, Location] = {}
        for revision in statements:
            if unplaced := [finding for finding in caused if finding not in places]:
                so_far = before.holding_after([revision], unplaced)
                places |= {finding: revision.location for finding in unplaced if finding.key in so_far}
        for finding in (finding for finding in waiting if finding.key in held):
            then, detail = held[finding.key], finding.detail
            if (then.table, then.columns) != (finding.table, finding.columns):
                detail += f" Before a later rename, this migration calls it {_named(then)}."
            yield finding, replace(finding, detail=detail, location=places.get(finding, finding.location))


def _named(finding: Finding) -> str | None:
    return columns_of(finding.table, finding.columns) if finding.columns else finding.table


class _Past:
    """The tables at some point of the revisions."""

    def __init__(self, start: Mapping[str, Table], revisions: Sequence[Revision], engine: Engine) -> None:
        self._tables, self._engine = dict(start), engine
        self._later_renames = [action for revision in revisions for action in revision.renames]

    def copy(self) -> "_Past":
        other = _Past(self._tables, (), self._engine)
        other._later_renames = self._later_renames
        return other

    def holding_after(self, revisions: Sequence[Revision], findings: Sequence[Finding]) -> Mapping[Key, Finding]:
        """Moves on by the revisions, and runs the findings' rules on the tables that those bear on.

        Returns what they find, under the keys that it has after the later renames.
        """
        changed = {name: table for revision in revisions for name, table in revision.tables.items()}
        for name, table in changed.items():
            if table:
                self._tables[name] = table
            else:
                self._tables.pop(name, None)
        self._later_renames = self._later_renames[sum(len(revision.renames) for revision in revisions) :]
        if not (findings and changed):
            return {}
        final = self._engine.subject
        schema = replace(final.schema, tables=self._around(changed), unchecked=[])
        then = Engine(Subject(schema, final.config, final.text, final.whole, suggests=False), self._engine.selection)
        for rule in {finding.rule for finding in findings}:
            then.run(RULES[rule], then.subject)
        return {key: each for each in then.findings for key in keys_after([each], self._later_renames)}

    def _around(self, changed: Collection[str]) -> dict[str, Table]:
        """Those tables, their children, and all that these lead to. The whole schema would take too long each time."""
        tables = self._tables
        names = [*changed, *(name for name in tables if any(parent in changed for parent in _parents(tables[name])))]
        found: dict[str, Table] = {}
        for name in names:
            if name in tables and name not in found:
                found[name] = tables[name]
                names += _parents(tables[name])
        return found


def _parents(table: Table) -> list[str]:
    return [key.parent for key in table.foreign_keys.values()] + ([table.partition_of] if table.partition_of else [])
