"""A statement that cannot be followed casts doubt on what it may have touched, and on nothing else."""

import pytest

from tschema.drift.compare import compare
from tschema.drift.outcome import object_path
from tschema.sources.blocks import block_key
from tschema.sources.build import Builder

BASE = "CREATE TABLE a (id int, x int); CREATE TABLE b (id int);"


def parsed(text):
    return Builder("postgresql").add_text(BASE + text, "schema.sql").result()


@pytest.mark.parametrize(
    ("block", "actual", "drift", "doubted"),
    [
        ("ALTER TABLE a ADD y int", "ALTER TABLE a ADD y int; ALTER TABLE b ADD y int", ["b.y"], ["a.y"]),
        ("ALTER TABLE a ADD y int", "ALTER TABLE a DROP x", ["a.x"], []),
        ("ALTER TABLE a ADD UNIQUE (x)", "ALTER TABLE a ADD UNIQUE (x)", [], ["a.a_x_key"]),
        ("CREATE TABLE c (id int)", "CREATE TABLE c (id int); CREATE TABLE d (id int)", ["d"], ["c"]),
        ("DROP TABLE b", "DROP TABLE a, b", ["a"], ["b"]),
        ("UPDATE a SET x = 1", "ALTER TABLE a ALTER x TYPE text", ["a.x"], []),
        ("EXECUTE format('CREATE TABLE p%s ()', 1)", "CREATE TABLE p1 (); DROP TABLE b", ["b"], ["p1"]),
        ("EXECUTE 'ALTER TABLE a DROP ' || chr(120)", "ALTER TABLE a DROP x; ALTER TABLE b DROP id", ["b.id"], ["a.x"]),
    ],
)
def test_a_block_accounts_only_for_what_it_could_do(block, actual, drift, doubted):
    comparison = compare(parsed(f"DO $$ BEGIN {block}; END $$"), parsed(actual))
    assert [object_path(d.kind, d.table, d.name) for d in comparison.differences] == drift
    assert [object_path(u.kind, u.table, u.name) for u in comparison.unchecked if u.kind != "statement"] == doubted


def test_a_key_never_changes_and_ignores_layout():
    key = block_key("DO $$ BEGIN PERFORM f('a'); END $$", "postgresql")
    assert key == "block-c6f3083066946a0c"
    assert block_key("do $body$\nbegin -- why\n  perform f ( 'a' );\nend\n$body$", "postgresql") == key
    assert block_key("DO $$ BEGIN PERFORM f('A'); END $$", "postgresql") != key


def test_what_a_transaction_rolls_back_is_not_declared():
    script = """BEGIN; CREATE TABLE c (); SAVEPOINT s; DROP TABLE a; ROLLBACK TO SAVEPOINT s; COMMIT;
        BEGIN; DROP TABLE b; DO $$ BEGIN NULL; END $$; ROLLBACK; ROLLBACK; CREATE TABLE d ()"""
    schema = parsed(script)
    assert (list(schema.tables), schema.unchecked) == (["a", "b", "c", "d"], [])
