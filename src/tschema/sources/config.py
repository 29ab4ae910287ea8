"""What `tschema.yaml` says about a schema, and how that file is found. docs/configuration.md describes the format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Literal

from tschema.model.schema import Schema
from tschema.model.statement import Location
from tschema.sources.bundle import BUNDLE

FILE_NAMES = ("tschema.yaml", "tschema.yml")
BUNDLED_NAME = "tschema.yaml (bundled)"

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
    #: By the hash of the block's tokens, in lower case.
    blocks: Mapping[str, Block] = field(default_factory=dict)
    accepted_drifts: tuple[AcceptedDrift, ...] = ()
    signatures: tuple[Signature, ...] = ()

    def for_schema(self, schema: Schema) -> "Config":
        """With names spelled as the schema spells them, and over the bundled file if the tables are Temporal's.

        What the bundled file says of tables and columns that this schema lacks is left out. Calling it again is safe.
        """
        from tschema.sources.config_merge import for_schema

        return for_schema(self, schema)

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


def load_config(path: str | PathLike[str] | None = None, near: Iterable[str | Path] = ()) -> Config:
    """The user's file: `path`, else the first found beside one of `near`, else the one in the working directory.

    `near` may hold any source arguments; those that are not paths are passed over. No file gives an empty Config.
    """
    found = Path(path) if path else find_config(near)
    return read_config(found) if found else Config()


def read_config(path: Path, shown_as: str | None = None) -> Config:
    """One file, as it stands. Raises FileError, with the line, for anything in it that is not understood."""
    from tschema.sources.config_format import parse_config
    from tschema.sources.config_yaml import read_yaml

    name = shown_as or str(path)
    return parse_config(read_yaml(path, name), name)


def find_config(near: Iterable[str | Path] = ()) -> Path | None:
    folders = [folder for source in near for folder in _folders_beside(str(source))]
    for folder in (*folders, Path()):
        for name in FILE_NAMES:
            if (folder / name).is_file() and folder.resolve() != BUNDLE.resolve():
                return folder / name
    return None


def _folders_beside(source: str) -> list[Path]:
    for path in (Path(source), Path(source.rpartition("@")[0] or source)):
        try:
            if path.is_file():
                return [path.parent]
            if path.is_dir():
                return [path, path.parent] if path.name == "versioned" else [path]
        except (OSError, ValueError):
            continue
    return []
