"""Small pieces of English that findings share."""

from collections.abc import Iterable

from tschema.backends import get_backend
from tschema.model.wording import count


def size_of(dialect: str, tables: int, columns: int, foreign_keys: int, domains: int) -> str:
    """Words a schema's counts, in its backend's own nouns."""
    if get_backend(dialect).has_statements:
        parts = [count(tables, "table"), count(columns, "column"), count(foreign_keys, "foreign key")]
    else:
        parts = [count(tables, "index", "indices"), count(columns, "field")]
    return ", ".join([*parts, count(domains, "domain")] if domains else parts)


def columns_of(table: str | None, columns: Iterable[str]) -> str:
    """`orders.total`, or `orders (a, b)`."""
    names = list(columns)
    return f"{table}.{names[0]}" if len(names) == 1 else f"{table} ({', '.join(names)})"


def causes(reasons: Iterable[str]) -> str:
    """The first of a statement's reasons for a cost, and how many more it has."""
    first, *others = dict.fromkeys(reasons)
    return first + (f" and {count(len(others), 'more change')}" if others else "")
