"""Small pieces of English that findings share."""

from collections.abc import Iterable

from tschema.backends import get_backend


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size_of(dialect: str, tables: int, columns: int, foreign_keys: int, domains: int) -> str:
    """A schema's counts, in its backend's own nouns."""
    if get_backend(dialect).has_statements:
        parts = [count(tables, "table"), count(columns, "column"), count(foreign_keys, "foreign key")]
    else:
        parts = [count(tables, "index", "indices"), count(columns, "field")]
    return ", ".join([*parts, count(domains, "domain")] if domains else parts)


def listed(names: Iterable[str], limit: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and how many more."""
    shown = list(names)
    if len(shown) > limit:
        shown[limit - 1 :] = [f"{len(shown) - limit + 1} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def columns_of(table: str | None, columns: Iterable[str]) -> str:
    """`orders.total`, or `orders (a, b)`."""
    names = list(columns)
    return f"{table}.{names[0]}" if len(names) == 1 else f"{table} ({', '.join(names)})"


def causes(reasons: Iterable[str]) -> str:
    """The first of a statement's reasons for a cost, and how many more it has."""
    first, *others = dict.fromkeys(reasons)
    return first + (f" and {count(len(others), 'more change')}" if others else "")
