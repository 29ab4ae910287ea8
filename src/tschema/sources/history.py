"""Finds and reads another tool's history table in a database, and keeps it out of a schema."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from tschema.backends import get_backend
from tschema.backends.base.client.connection import Connection
from tschema.backends.base.columns import Columns
from tschema.errors import ServerError, TschemaError
from tschema.layouts.history import HistoryTable, Run, ToolLedger
from tschema.layouts.recognise import FOLDERS
from tschema.layouts.tool import ToolFolder
from tschema.model.schema import Schema
from tschema.model.wording import listed
from tschema.sources.namespaces import limited, namespaces_of

_CONFIGURE = "`migrations.history_table` and `migrations.history_schema` in tschema.yaml"
_HIDES_ROWS = "SELECT pg_catalog.row_security_active(%s::text)"


def read_history(connection: Connection, folder: ToolFolder) -> ToolLedger:
    """Returns what the folder's tool has recorded. A missing table gives an empty ledger; any other failure raises."""
    backend = get_backend(connection.target.backend)
    catalog = backend.columns(connection)
    own = catalog.own_schema()
    places = [(kind.schema or own, kind) for kind in _kinds(folder, backend.name) if kind.runs]
    # goose does not quote the name that it is given, so PostgreSQL folds it.
    names = {name for _, kind in places for name in (kind.name, kind.name.lower())}
    found = catalog.of({schema for schema, _ in places}, names)
    by_name = {(schema, name.lower()): name for schema, name in found}
    for schema, kind in places:
        name = kind.name if (schema, kind.name) in found else by_name.get((schema, kind.name.lower()), "")
        columns = found.get((schema, name), set())
        shown = name if schema == own else f"{schema}.{name}"
        if name and columns.issuperset(kind.columns):
            runs = _runs(connection, kind, schema, name, columns, f"{folder.tool}'s history table {shown}")
            is_home = backend.default_namespace and schema != own and _is_migrated(catalog, folder, schema, own)
            return replace(folder.ledger(shown, runs), home=schema if is_home else None)
        if name and kind is places[0][1] and folder.layout != "plain":
            raise TschemaError(
                f"the table {shown} in {connection.target} is not {folder.tool}'s: it lacks "
                f"{listed([column for column in kind.columns if column not in columns])}{_owner(name, columns)}. "
                f"If the history is kept in another, name that with {_CONFIGURE}"
            )
    tables = catalog.of([own])
    # A runner that was given a schema leaves the usual one empty. A tenant's is new, whatever the others hold.
    if own == backend.default_namespace and folder.layout != "plain":
        tables |= catalog.of(tables=[places[0][1].name])
    return ToolLedger(tables=frozenset(name for _, name in tables), absence=_absence(folder, places[0], tables))


def without_history(schema: Schema, folder: ToolFolder) -> Schema:
    """Leaves out the runner's own tables, and a schema that holds nothing else.

    Another schema that has a history table of that name is another target.
    """
    default, *others = namespaces_of(schema)
    kinds = list(_kinds(folder, schema.dialect))
    gone, emptied, versioned = set(), set(), []
    for name, table in schema.tables.items():
        qualifier, dot, rest = name.partition(".")
        namespace, bare = (qualifier, rest) if dot and qualifier in others else (default, name)
        for kind in kinds:
            if bare.lower() == kind.name.lower() and {column.lower() for column in table.columns} >= {*kind.columns}:
                if namespace in (default, kind.schema):
                    gone.add(name)
                    emptied |= {namespace} - {default}
                if kind.runs and not kind.schema:
                    versioned.append(namespace)
    if not gone:
        return schema
    gone |= {name for name, sequence in schema.sequences.items() if sequence.owner and sequence.owner[0] in gone}
    left = replace(
        schema,
        tables={name: table for name, table in schema.tables.items() if name not in gone},
        sequences={name: sequence for name, sequence in schema.sequences.items() if name not in gone},
        privileges={on: history for on, history in schema.privileges.items() if on.name not in gone},
        unchecked=[entry for entry in schema.unchecked if entry.table not in gone],
        versioned_namespaces=(*schema.versioned_namespaces, *versioned),
    )
    if unused := {name for name in emptied if not _holds_anything(limited(left, [name]))}:
        left = limited(left, [name for name in (default, *others) if name not in unused])
        left.extensions = schema.extensions
    return left


def _kinds(folder: ToolFolder, dialect: str) -> Iterator[HistoryTable]:
    """The folder's tables, under the names that the settings give them. Only PostgreSQL has schemas for them."""
    table, schema = folder.settings.history_table, folder.settings.history_schema
    if table and not schema and "." in table:  # As goose and dbmate take it.
        schema, _, table = table.partition(".")
    has_schemas = bool(get_backend(dialect).default_namespace)
    for kind in folder.history_tables:
        is_moved = kind is folder.history_tables[0] or folder.layout == "plain"
        if has_schemas or kind.name != "schema_migrations" or not kind.schema:
            usual = replace(kind, schema=kind.schema if has_schemas else None)
            if is_moved and (table or schema):
                yield replace(usual, name=table or kind.name, schema=None if dialect == "sqlite" else schema)
            elif not (kind.runs and (table or schema)):
                yield usual


def _runs(
    connection: Connection, kind: HistoryTable, schema: str, name: str, columns: Collection[str], title: str
) -> list[Run]:
    assert kind.runs
    backend = get_backend(connection.target.backend)
    table = f"{backend.quote(schema)}.{backend.quote(name)}"
    wanted = [column for column in (*kind.columns, *kind.optional) if column in columns]
    try:
        rows = connection.query(f"SELECT {', '.join(map(backend.quote, wanted))} FROM {table}")
    except ServerError as error:
        raise ServerError(f"cannot read {title}: {error}\nCheck that this user may read it", error.code) from None
    if not rows and backend.row_security and connection.query(_HIDES_ROWS, [table])[0][0]:
        raise TschemaError(
            f"cannot read {title}: row-level security shows this user none of its rows. "
            "Give the user a policy for SELECT on it, or connect as its owner"
        )
    try:
        return kind.runs([dict(zip(wanted, row, strict=True)) for row in rows])
    except (ValueError, TypeError, AttributeError) as error:
        raise TschemaError(
            f"cannot read {title}: {error}. Put its rows right, or name another table with {_CONFIGURE}"
        ) from None


def _is_migrated(catalog: Columns, folder: ToolFolder, schema: str, own: str) -> bool:
    """Says whether the migrations ran in the schema that holds their history, and not in the connection's own.

    Flyway keeps its history in the schema that it migrates. Another tool may have had that on its search path.
    """
    if not folder.settings.history_schema:
        return False
    holders = [holder for holder, _ in catalog.of([schema, own])]
    return holders.count(schema) > 1 and (folder.layout == "flyway" or own not in holders)


def _owner(name: str, columns: set[str]) -> str:
    for other in FOLDERS.values():
        kind = other.history_tables[0]
        if name == kind.name and columns.issuperset(kind.columns):
            return f", as {other.tool}'s does"
    return ""


def _absence(folder: ToolFolder, place: tuple[str, HistoryTable], tables: dict[tuple[str, str], set[str]]) -> str:
    """Words that a history table is missing, and where it may be."""
    schema, kind = place
    if folder.layout == "plain":
        return "no history table that tschema can read"
    missing = f"no table {f'{schema}.' if kind.schema else ''}{kind.name}"
    for (holder, name), columns in tables.items():
        is_alike = columns.issuperset(kind.columns) and (len(kind.columns) > 1 or len(columns) == 1)
        if is_alike:
            key, value = ("history_table", name) if name != kind.name else ("history_schema", holder)
            return f"{missing}. If the history is in {holder}.{name}, set `migrations.{key}: {value}` in tschema.yaml"
    # MySQL does not list a table to a user who has no right to it.
    return f"{missing} that this user can see. If the history is kept elsewhere, set {_CONFIGURE}"


def _holds_anything(schema: Schema) -> bool:
    return any((schema.tables, schema.views, schema.sequences, schema.types, schema.functions))
