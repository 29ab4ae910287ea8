"""Damaged SQL is read, or listed as unchecked with its place. Where SQLite takes it, it raises no false alarm."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.backends.sqlite.test_mutations import SCHEMA
from tests.backends.sqlite.test_parse import SCRIPTS
from tschema.backends import get_backend
from tschema.compare.schemas import compare
from tschema.replay.replay import Replay
from tschema.syntax.lexer import tokenize
from tschema.syntax.splitter import split

BACKEND = get_backend("sqlite")
ODD = ['""', '"a.b"', '"a(b"', "[]", "''", "'", '"', "[", "/*", "1e999", "9" * 5000, "é", "٣", "-", ".", "(", ")", "\0"]


def parse(sql):
    schema = Replay("sqlite").run(split(sql, "sqlite", "test.sql")).result()
    assert all(entry.location for entry in schema.unchecked if entry.kind in ("statement", "file")), sql
    return schema


def assert_repairable(one, other):
    one.unchecked.clear()
    for sides in ((one, other), (other, one)):
        comparison = compare(*sides, column_order=True)
        steps = BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)
        assert bool(steps) == bool(comparison.differences)


def catalog_after(sql):
    """The definitions that SQLite keeps; None if it refuses the script."""
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.executescript(sql)
        except (sqlite3.Error, ValueError):
            return None
        query = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY type <> 'table', type <> 'view'"
        return "".join(f"{definition}\n;" for (definition,) in connection.execute(query))


def damaged(words, chance):
    words = list(words)
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randrange(len(words) + 1)
        end = chance.choice([start, start + 1, start + 1, start + 3, len(words)])
        words[start:end] = chance.choices(chance.choice([words or ODD, ODD]), k=chance.randint(0, 1))
    return " ".join(words)


def test_damaged_scripts(thorough):
    chance, accepted = random.Random(1), 0
    samples = [([token.text for token in tokenize(sql, "sqlite")], parse(sql)) for sql in (SCHEMA, *SCRIPTS.values())]
    for _ in range(20_000 if thorough else 500):
        words, original = chance.choice(samples)
        sql = damaged(words, chance)
        schema = parse(sql)
        if catalog := catalog_after(sql):
            accepted += 1
            assert compare(schema, parse(catalog)).differences == (), sql
        assert_repairable(schema, original)
    assert accepted > 10


@pytest.mark.parametrize("depth", [999, 5000])
@pytest.mark.parametrize(
    "template",
    [
        "CREATE TABLE t (a CHECK ({}))",
        "CREATE TABLE t (a); CREATE VIEW v AS SELECT {} FROM t; ALTER TABLE t RENAME a TO b",
    ],
)
def test_deep_nesting_is_read_or_refused(template, depth):
    schema = parse(template.format("(" * (depth - 2) + "a" + ")" * (depth - 2)))
    assert bool(schema.unchecked) == (depth > 1000)
    assert_repairable(schema, parse(template.format("a + 1")))
