"""Reads the definitions of columns, tables, indexes and routines. Nothing here looks at the schema or changes it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from tschema.backends.cassandra import options
from tschema.backends.cassandra.datatypes import DataType, cursor_over, read_type
from tschema.backends.cassandra.names import NEVER_NAMES, quote, read_name, read_qualified, read_string, tidy
from tschema.backends.cassandra.parser import keys
from tschema.backends.cassandra.parser.views import beside
from tschema.model.schema import Function
from tschema.model.statement import Statement
from tschema.model.table import Column, IndexKey, Table
from tschema.syntax.comments import comments_by_line
from tschema.syntax.cursor import Cursor

T = TypeVar("T")

LEGACY_INDEX = "legacy"
INDEX_CLASSES = {
    "sai": "org.apache.cassandra.index.sai.StorageAttachedIndex",
    "sasi": "org.apache.cassandra.index.sasi.SASIIndex",
}
_INDEX_METHODS = {
    "legacy_local_table": LEGACY_INDEX,
    "sai": "sai",
    "storageattachedindex": "sai",
    **{java_class.lower(): method for method, java_class in INDEX_CLASSES.items()},
}


class Source:
    """Where a statement's parts stand in the file, and what the comments there say."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._comments = comments_by_line(statement, "cassandra")

    def place(self, column: Column, offset: int) -> Column:
        location = self.statement.locate(offset)
        return replace(column, location=location, description=self._comments.get(location.line, ""))


def read_column(cursor: Cursor, source: Source) -> Column:
    offset = cursor.offset
    if cursor.peek().lower() in NEVER_NAMES:
        cursor.fail("a name (a reserved word needs double quotes)")
    name, data_type = read_name(cursor), read_type(cursor)
    particulars = {"static": "true"} if cursor.accept("STATIC") else {}
    if cursor.accept("MASKED WITH"):
        particulars["mask"] = read_mask(cursor)
    return source.place(Column(name, str(data_type), options=particulars), offset)


def read_fields(cursor: Cursor, source: Source) -> tuple[Column, ...]:
    """Those of a new type, of which there is at least one."""
    fields = _read_bracketed(cursor, lambda inside: read_column(inside, source))
    return tuple(fields) or cursor.fail("a field in the brackets before this point")


def _read_bracketed(cursor: Cursor, read: Callable[[Cursor], T]) -> list[T]:
    """`Cursor.items` would cut at the comma in `map<int, text>`."""
    inside, found = cursor.group(), []
    while not inside.done:
        found.append(read(inside))
        if not inside.done:
            inside.expect(",")
    return found


def read_mask(cursor: Cursor) -> str:
    if cursor.accept("DEFAULT"):
        return "mask_default()"
    function = read_qualified(cursor)[1]
    return f"{quote(function)}({tidy(cursor.group())})"


def read_table(cursor: Cursor, name: str, source: Source) -> tuple[Table, str | None]:
    """What follows a new table's name, and what the server would find wrong with it, if anything."""
    body = cursor.group()
    columns, primary_keys = [], []
    while not body.done:
        if body.accept("PRIMARY KEY"):
            primary_keys.append(keys.read_primary_key(body))
        elif not body.at(","):
            columns.append(read_column(body, source))
            if body.accept("PRIMARY KEY"):
                primary_keys.append(((columns[-1].name,), ()))
        if not body.done:
            body.expect(",")
    stated, order = keys.read_with(cursor)
    partition, clustering = primary_keys[0] if primary_keys else ((), ())
    key = (*partition, *clustering)
    table = Table(
        name,
        {column.name: replace(column, nullable=column.name not in key) for column in columns},
        partition_key=partition,
        clustering_key=keys.ordered(clustering, order),
        comment=options.comment_after(None, stated),
        options=options.at_creation(stated),
        description=source.statement.above or source.statement.beside,
        location=source.statement.location,
    )
    if len(primary_keys) != 1:
        return table, "a table needs exactly one PRIMARY KEY"
    if len(table.columns) < len(columns):
        return table, "a column is declared twice"
    return table, _fault_in_key(table, order)


def _fault_in_key(table: Table, order: Mapping[str, bool]) -> str | None:
    if unknown := [name for name in table.primary_key if name not in table.columns]:
        return f"the primary key names {unknown[0]}, which is not a column"
    if tuple(order) != table.primary_key[len(table.partition_key) :][: len(order)]:
        return "CLUSTERING ORDER BY must name the clustering columns, in their order"
    return None


def read_index_keys(cursor: Cursor) -> tuple[IndexKey, ...]:
    """Reads the remaining tokens as an index's targets.

    A collection's part is the `opclass`, with values as the default.
    """
    found = []
    for item in cursor.items():
        if item.peek(1) == "(":
            part = item.expect("KEYS", "VALUES", "ENTRIES", "FULL").lower()
            found.append(IndexKey(read_name(item.group()), opclass=None if part == "values" else part))
        else:
            found.append(IndexKey(read_name(item)))
        item.finish()
    return tuple(found)


def index_method(java_class: str | None) -> str:
    """Returns an index's method: `legacy`, `sai`, `sasi`, or the class of any other kind."""
    return _INDEX_METHODS.get(java_class.lower(), java_class) if java_class else LEGACY_INDEX


def routine_type(data_type: DataType) -> str:
    """Spells a type as a routine's signature does.

    A routine's values are always frozen, so its signature does not say so.
    """
    return str(replace(data_type.freeze(), frozen=False))


def read_argument_types(cursor: Cursor) -> list[str]:
    return [routine_type(data_type) for data_type in _read_bracketed(cursor, read_type)]


def make_function(
    name: str, arguments: list[tuple[str, str]], returns: str, language: str, body: str, called_on_null: bool
) -> Function:
    """Builds a function of the model, named with its argument types."""
    return Function(
        f"{name}({', '.join(data_type for _, data_type in arguments)})",
        body,
        arguments=", ".join(f"{quote(argument)} {data_type}" for argument, data_type in arguments),
        returns=returns,
        language=language.lower(),
        options={"called_on_null_input": "true"} if called_on_null else {},
    )


def read_function(cursor: Cursor, name: str) -> Function:
    arguments = _read_bracketed(cursor, lambda inside: (read_name(inside), routine_type(read_type(inside))))
    called_on_null = cursor.expect("CALLED", "RETURNS NULL") == "CALLED"
    cursor.expect("ON NULL INPUT RETURNS")
    returns = routine_type(read_type(cursor))
    cursor.expect("LANGUAGE")
    language = read_name(cursor)
    cursor.expect("AS")
    return make_function(name, arguments, returns, language, read_string(cursor), called_on_null)


def make_aggregate(name: str, types: list[str], step: str, state: str, final: str | None, initial: str) -> Function:
    """Builds an aggregate whose body is its clauses.

    What it returns follows from those, so the model does not hold it.
    """
    body = f"SFUNC {quote(step)} STYPE {state}"
    if final:
        body += f" FINALFUNC {quote(final)}"
    if initial not in ("", "NULL"):
        body += f" INITCOND {initial}"
    return Function(f"{name}({', '.join(types)})", body, "aggregate", ", ".join(types), language="cql")


def functions_used(routine: Function) -> list[str]:
    """Returns the names, with argument types, of the functions that an aggregate calls."""
    if routine.kind != "aggregate":
        return []
    step, state, final, _ = _read_aggregate_clauses(cursor_over(routine.body))
    own = routine.name.partition("(")[0]
    arguments = ", ".join(filter(None, (state, routine.arguments)))
    return [f"{beside(step, own)}({arguments})", *([f"{beside(final, own)}({state})"] if final else [])]


def can_replace(new: Function, old: Function) -> bool:
    """Tells whether one routine may replace another.

    OR REPLACE cannot change what a routine returns, or how it treats nulls.
    """
    return (new.kind, new.returns, new.options) == (old.kind, old.returns, old.options)


def read_aggregate(cursor: Cursor, name: str) -> Function:
    return make_aggregate(name, read_argument_types(cursor), *_read_aggregate_clauses(cursor))


def _read_aggregate_clauses(cursor: Cursor) -> tuple[str, str, str | None, str]:
    cursor.expect("SFUNC")
    step = read_name(cursor)
    cursor.expect("STYPE")
    state = routine_type(read_type(cursor))
    final = read_name(cursor) if cursor.accept("FINALFUNC") else None
    initial = tidy(cursor.until()) if cursor.accept("INITCOND") else ""
    return step, state, final, initial
