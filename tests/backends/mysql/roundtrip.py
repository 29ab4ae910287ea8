"""Runs DDL on a real server and in the parser, and compares what the two make of it."""

from tschema.backends import get_backend
from tschema.backends.url import parse_url
from tschema.compare.schemas import compare
from tschema.replay.replay import Replay
from tschema.syntax.splitter import split

BACKEND = get_backend("mysql")


def parse(sql, start=None):
    return Replay("mysql", start).run(split(sql, "mysql", "test.sql")).result()


def connect(url):
    # Setting up TLS takes longer than a whole inspection.
    return BACKEND.connect(parse_url(f"{url}?tls=false"), writable=True)


def run(database, sql):
    with connect(database.url) as connection:
        for statement in split(sql, "mysql"):
            connection.query(statement.sql)


def inspect(url):
    with connect(url) as connection:
        return BACKEND.inspect(connection)


def findings(expected, actual):
    """Every difference, unchecked entry and excused difference, as text that a failed test can show."""
    comparison = compare(expected, actual, column_order=True)
    noted = [note.difference for note in comparison.notes if note.difference]
    found = [*map(describe, [*comparison.differences, *noted]), *map(str, comparison.unchecked)]
    print(*found, sep="\n")  # In full, where pytest would shorten them.
    return found


def describe(difference):
    def values(part):
        return [
            part.options.get(name[8:]) if "." in name else getattr(part, name, None) for name in difference.attributes
        ]

    sides = [values(part) for part in (difference.expected, difference.actual) if part]
    return f"{difference.change} {difference.kind} {difference.table}.{difference.name} {difference.attributes} {sides}"


def mismatches(database, sql):
    run(database, sql)
    return findings(parse(sql), inspect(database.url))
