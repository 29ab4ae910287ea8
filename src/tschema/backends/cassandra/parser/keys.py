"""The primary key of a table or of a materialized view, and the WITH clause that orders it."""

from collections.abc import Mapping, Sequence

from tschema.backends.cassandra.names import quote, read_name, read_names
from tschema.backends.cassandra.options import COMPACT_STORAGE, Value, read_option
from tschema.model.table import IndexKey
from tschema.syntax.cursor import Cursor


def read_primary_key(cursor: Cursor) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The partition key and the clustering columns, from the brackets after PRIMARY KEY."""
    inside = cursor.group()
    partition = read_names(inside.group()) if inside.at("(") else [read_name(inside)]
    clustering = read_names(inside) if inside.accept(",") else []
    inside.finish()
    return tuple(partition), tuple(clustering)


def read_with(cursor: Cursor) -> tuple[dict[str, Value], dict[str, bool]]:
    """The options that follow, if any, and for each column with a stated order whether it descends."""
    options: dict[str, Value] = {}
    order = {}
    more = cursor.accept("WITH")
    while more:
        if cursor.accept("COMPACT STORAGE"):
            options[COMPACT_STORAGE] = "true"
        elif cursor.accept("CLUSTERING ORDER BY"):
            for item in cursor.group().items():
                name = read_name(item)
                order[name] = item.accept("ASC", "DESC") == "DESC"
                item.finish()
        else:
            options.update([read_option(cursor)])
        more = cursor.accept("AND")
    cursor.finish()
    return options, order


def ordered(clustering: Sequence[str], descending: Mapping[str, bool]) -> tuple[IndexKey, ...]:
    return tuple(IndexKey(name, descending=descending.get(name, False)) for name in clustering)


def primary_key_clause(partition: Sequence[str], clustering: Sequence[IndexKey]) -> str:
    """Writes the PRIMARY KEY clause of a table or a view."""
    first = ", ".join(map(quote, partition))
    parts = [first if len(partition) == 1 else f"({first})", *(quote(key.column or "") for key in clustering)]
    return f"PRIMARY KEY ({', '.join(parts)})"


def order_clause(clustering: Sequence[IndexKey]) -> str:
    """Writes the CLUSTERING ORDER BY clause of a table or a view."""
    parts = (f"{quote(key.column or '')} {'DESC' if key.descending else 'ASC'}" for key in clustering)
    return f"CLUSTERING ORDER BY ({', '.join(parts)})"
