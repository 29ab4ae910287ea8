"""The two ways to a Cassandra model, and what tells two models apart."""

from tschema.backends import get_backend
from tschema.backends.url import parse_url
from tschema.compare.schemas import compare
from tschema.replay.replay import Replay
from tschema.syntax.splitter import split

BACKEND = get_backend("cassandra")


def statements(text):
    return list(split(text, "cassandra", "test.cql"))


def parsed(text, start=None):
    return Replay("cassandra", start).run(statements(text)).result()


def connect(keyspace):
    return BACKEND.connect(parse_url(keyspace.url))


def summary(differences):
    return [(each.change, each.kind, each.table, each.name, *each.attributes) for each in differences]


def mismatches(expected, actual):
    """Every difference, the harmless ones too."""
    comparison = compare(expected, actual)
    noted = [note.difference for note in comparison.notes if note.difference]
    return summary([*comparison.differences, *noted])


def assert_same(expected, actual, context=""):
    assert (expected.unchecked, actual.unchecked) == ([], []), context
    assert mismatches(expected, actual) == [], context
    for part in ("tables", "views", "types", "functions"):
        assert getattr(expected, part) == getattr(actual, part), context
