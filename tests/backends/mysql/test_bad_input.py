"""Whatever the text, the parser gives a result or says where it gave up, with work in proportion to the input."""

import random
import sys

import pytest

from tests.backends.mysql import test_expressions, test_tables, test_views
from tests.backends.mysql.roundtrip import BACKEND, parse
from tschema.compare.schemas import compare
from tschema.syntax.lexer import tokenize

STRAY = ["(", ")", ",", ";", "''", "``", "0", "9" * 30, "1e999", "-", ".", "@", "*", "NULL", "\\", "é", "/*!", "x'g'"]


def scripts():
    yield from test_tables.CASES.values()
    yield from (test_views.TABLES + test_views.views([query]) for query in test_views.QUERIES)
    for text in test_expressions.listed(test_tables.COLUMNS)[::4]:
        yield f"CREATE TABLE t (a {text}); ALTER TABLE t CONVERT TO CHARSET binary, ALTER a SET DEFAULT 1"
    for text in test_expressions.listed(test_expressions.OPERATORS + test_expressions.CALLS)[::4]:
        yield f"CREATE TABLE t (a int, b int AS ({text})); ALTER TABLE t DROP a; INSERT INTO t (b) VALUES ({text})"


def damaged(chance, script):
    words = [token.text for token in tokenize(script, "mysql")]
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(words))
        words[at : at + chance.choice([0, 1, 1, 3])] = chance.choice([[""], [chance.choice(STRAY + words)]])
    return " ".join(words)


def test_damaged_scripts_can_be_parsed_compared_and_repaired(thorough):
    chance, originals = random.Random(4), [(script, parse(script)) for script in scripts()]
    for _ in range(60_000 if thorough else 800):
        script, original = chance.choice(originals)
        text = damaged(chance, script)
        schema = parse(text)
        assert all(entry.location and entry.reason for entry in schema.unchecked), text
        schema.unchecked.clear()
        comparison = compare(*chance.sample([schema, original], 2), column_order=True)
        steps = BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)
        assert bool(steps) == bool(comparison.differences), text


@pytest.mark.parametrize(
    ("sql", "line", "reason"),
    [
        ("CREATE TABLE t (\na int,\nb strnig)", 3, "expected a type, found 'strnig'"),
        ("CREATE TABLE t (\na int,\n)", 3, "expected an item of the list"),
        ("CREATE TABLE t (a varchar)", 1, "the length of the VARCHAR"),
        ("CREATE TABLE t (a int DEFAULT\nuuid())", 2, "an expression in parentheses"),
        ("CREATE TABLE t (a int) PARTITION BY HASH (a) PARTITIONS 99999999999", 1, "from 1 to 8192"),
        ("\nCREATE SEQUENCE s", 2, "TABLE or another kind of object"),
        ("CREATE TABLE t AS SELECT 1", 1, "made from a query"),
    ],
)
def test_what_is_not_understood_is_located_and_later_statements_are_read(sql, line, reason):
    schema = parse(f"{sql}; CREATE TABLE later (a int)")
    (entry,) = schema.unchecked
    assert (entry.location.line, list(schema.tables)) == (line, ["later"])
    assert reason in entry.reason


def work(sql):
    """Counts Python's calls and loop steps, which unlike seconds are the same on every run."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        assert parse(sql).unchecked == []
    finally:
        sys.settrace(previous)
    return steps


def many_tables(size):
    return "CREATE TABLE p (id int KEY);" + "".join(
        f"""
        DROP TABLE IF EXISTS t{n}; CREATE TABLE t{n} (a int CHECK (a > 0), b int, FOREIGN KEY (b) REFERENCES p (id));
        ALTER TABLE t{n} RENAME COLUMN b TO c; CREATE TRIGGER g{n} AFTER INSERT ON t{n} FOR EACH ROW DO 1;
        RENAME TABLE t{n} TO u{n}; CREATE PROCEDURE r{n}() DO 1;
        """
        for n in range(size)
    )


def many_columns(size):
    return "CREATE TABLE t (" + ",\n".join(f"c{n} int DEFAULT {n} /* why */" for n in range(size * 4)) + ")"


@pytest.mark.parametrize("build", [many_tables, many_columns])
def test_work_grows_in_proportion(build):
    work(build(1))
    assert work(build(160)) < 8.4 * work(build(20))
