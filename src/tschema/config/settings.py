"""What `tschema.yaml` says about a schema. docs/configuration.md describes the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from tschema.layouts.settings import FolderSettings
from tschema.model.statement import Location

Severity = Literal["error", "warning", "note"]
#: The gravest first.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Domain:
    """A named group of tables."""

    name: str
    tables: tuple[str, ...] = ()
    description: str = ""
    tenant_scoped: bool = True
    #: It comes from the bundled file alone, which makes no claim about a user's own tables.
    bundled: bool = False
    location: Location | None = None


@dataclass(frozen=True)
class TableNotes:
    owner: str = ""
    purpose: str = ""
    #: The product whose own migrations define the table. Lint suggests no DDL for such a table.
    managed_by: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Relationship:
    """A reference that the application keeps, with no foreign key behind it."""

    child: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    why: str = ""
    location: Location | None = None


@dataclass(frozen=True)
class Cardinality:
    """A claim about a foreign key. `columns` picks one of several between the same tables."""

    child: str
    parent: str
    kind: Literal["1:1", "1:N"]
    columns: tuple[str, ...] | None = None
    why: str = ""
    location: Location | None = None


@dataclass(frozen=True)
class ColumnSet:
    table: str
    columns: tuple[str, ...]
    location: Location | None = None


@dataclass(frozen=True)
class Conventions:
    """Claims that lint rules check, and `notes`, which are prose for the report."""

    notes: tuple[str, ...] = ()
    tenant_table: str | None = None
    tenant_column: str = "tenant_id"
    global_tables: tuple[str, ...] = ()
    require_rls: bool = False
    cardinality: tuple[Cardinality, ...] = ()
    require_relationship_notes: bool = False
    natural_keys: tuple[ColumnSet, ...] = ()
    exclusive_arcs: tuple[ColumnSet, ...] = ()
    singleton_tables: tuple[str, ...] = ()
    small_tables: tuple[str, ...] = ()
    no_foreign_keys: bool = False
    #: For `table`, `column`, `index`, `foreign_key`, `check` or `view`: a regular expression that whole names match.
    naming: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RuleSetting:
    """None leaves the rule's own default. The linter, which knows the rules, checks the id and the thresholds."""

    enabled: bool | None = None
    severity: Severity | None = None
    thresholds: Mapping[str, int] = field(default_factory=dict)
    location: Location | None = None


@dataclass(frozen=True)
class Accepted:
    """A finding that has been looked at and may stay. With no columns, it matches findings on a whole table only."""

    rule: str
    #: A name or a pattern. None for a finding that is about no table.
    table: str | None = None
    columns: tuple[str, ...] = ()
    #: The index, constraint, routine or other object, where that is needed to tell findings apart.
    name: str | None = None
    reason: str = ""
    location: Location | None = None


@dataclass(frozen=True)
class Block:
    """What a procedural block does."""

    #: DDL with the same effect on the schema; None if it has none.
    effect: str | None = None
    repeatable: bool = False
    note: str = ""
    location: Location | None = None


@dataclass(frozen=True)
class AcceptedDrift:
    """A known difference between the replay of a directory and its full file."""

    #: `table`, `table.column`, `table.index`, or the name of an object outside any table.
    name: str
    reason: str
    #: Empty for all of them.
    backends: tuple[str, ...] = ()
    location: Location | None = None


@dataclass(frozen=True)
class Signature:
    """A table with these columns shows that a schema is the one that the bundled file describes."""

    table: str
    columns: tuple[str, ...]
    #: The columns are enough: whatever the table is called, it plays the part of `table`.
    any_name: bool = False


@dataclass(frozen=True)
class Config:
    #: The files that it was read from, as output names them, the one that wins last.
    files: tuple[str, ...] = ()
    title: str = ""
    description: str = ""
    domains: tuple[Domain, ...] = ()
    tables: Mapping[str, TableNotes] = field(default_factory=dict)
    conventions: Conventions = field(default_factory=Conventions)
    relationships: tuple[Relationship, ...] = ()
    rules: Mapping[str, RuleSetting] = field(default_factory=dict)
    accepted: tuple[Accepted, ...] = ()
    ignore: tuple[str, ...] = ()
    #: A difference in owners or privileges is drift.
    privileges: bool = False
    #: For a role in the files, the other names that it goes by.
    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: By the hash of the block's tokens, in lower case.
    blocks: Mapping[str, Block] = field(default_factory=dict)
    accepted_drifts: tuple[AcceptedDrift, ...] = ()
    signatures: tuple[Signature, ...] = ()
    migrations: FolderSettings = field(default_factory=FolderSettings)

    def notes_on(self, table: str) -> TableNotes:
        return self.tables.get(table) or TableNotes()

    def reason_to_accept(self, dialect: str, *names: str) -> str | None:
        """What `verify.accepted` says of a problem that goes by any of these names."""
        for entry in self.accepted_drifts:
            applies = not entry.backends or dialect in entry.backends
            if applies and any(name == entry.name or fnmatchcase(name.lower(), entry.name.lower()) for name in names):
                return entry.reason
        return None

    def ignores(self, table: str | None, name: str | None = None, kind: str | None = None) -> bool:
        """Whether an `ignore` pattern hides this object. Hiding a table hides all that it holds."""
        return any(matches(pattern, table, name, kind) for pattern in self.ignore)


def matches(pattern: str, table: str | None, name: str | None = None, kind: str | None = None) -> bool:
    """Patterns are `TABLE`, `NAME`, `TABLE.NAME` or `KIND:` and one of those, with `*` and `?`, in any letter case.

    A bare name never matches a column, so that `tmp_*` does not hide drift in a table that is not itself hidden.
    """
    wanted, colon, rest = pattern.lower().partition(":")
    if colon and wanted == "table":
        return table is not None and fnmatchcase(table.lower(), rest)
    if colon and wanted != kind:
        return False
    glob = rest if colon else wanted
    candidates = [table] if not colon or name is None else []
    if colon or kind != "column":
        candidates.append(name)
    if "." in glob and table and name:
        candidates.append(f"{table}.{name}")
    return any(fnmatchcase(candidate.lower(), glob) for candidate in candidates if candidate)
