"""Damaged CQL is listed as unchecked. It never raises, and whatever model it leaves can be compared and written."""

import random
from pathlib import Path

import pytest

from tests.backends.cassandra.models import BACKEND, parsed, statements
from tschema.compare.schemas import compare
from tschema.model.schema import Schema
from tschema.replay.replay import Replay
from tschema.syntax.lexer import tokenize
from tschema.syntax.splitter import split

HERE = Path(__file__).parent
MORE = """
CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}; USE k; DROP KEYSPACE k;
BEGIN BATCH INSERT INTO hits (page) VALUES ('a') IF NOT EXISTS; DELETE n FROM hits WHERE page = 'a'; APPLY BATCH;
CREATE TRIGGER x ON hits USING 'a.B'; TRUNCATE hits; ALTER TABLE customers ALTER key MASKED WITH mask_hash('a');
"""
ODD = ['""', '"a.b"', '"a(b"', "''", "'", '"', "$$", "/*", "1e999", "9" * 5000, "é", "٣", "<", ">>", "-", ".", "\0"]


def damaged(words, vocabulary, generator):
    words = list(words)
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(words) + 1)
        end = generator.choice([start, start + 1, start + 1, start + 3, len(words)])
        words[start:end] = generator.choices(
            generator.choice([vocabulary, words or ODD, ODD]), k=generator.randint(0, 1)
        )
    return " ".join(words)


def test_damaged_statements(thorough):
    shop = (HERE / "shop.cql").read_text()
    texts = statements(shop + (HERE / "changes.cql").read_text() + MORE)
    samples = [[token.text for token in tokenize(each.sql, "cassandra")] for each in texts]
    vocabulary = sorted({word for words in samples for word in words})
    generator, start, understood = random.Random(1), parsed(shop), 0
    for _ in range(4000 if thorough else 150):
        before = generator.choice([start, parsed("CREATE TYPE point (a int)")])
        replay = Replay("cassandra", before)
        for words in generator.choices(samples, k=40):
            known = len(replay.schema.unchecked)
            replay.run(split(damaged(words, vocabulary, generator), "cassandra"))
            understood += len(replay.schema.unchecked) == known
        after = replay.result()
        after.unchecked.clear()
        for one, other in ((after, before), (before, after), (after, Schema("cassandra"))):
            comparison = compare(one, other)
            repairs = BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)
            assert bool(repairs) == bool(comparison.differences)
    assert understood > 300


@pytest.mark.parametrize("depth", [150, 250, 400, 900])
def test_deep_nesting_is_read_or_refused(depth):
    schema = parsed(f"CREATE TABLE t (k int PRIMARY KEY, v {'tuple<' * depth}int{'>' * depth})")
    assert len(schema.tables) + len(schema.unchecked) == 1
    comparison = compare(schema, Schema("cassandra"))
    assert len(BACKEND.repair(comparison.differences, schema, comparison.actual)) == len(schema.tables)
