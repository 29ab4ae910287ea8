import pytest

from tschema.backends.postgresql.parser.inserts import pieces_of
from tschema.model.statement import Statement
from tschema.replay.replay import Replay

COUNT = 6000


def replayed(opening="INSERT INTO t (id, a) VALUES", odd="(4000, '), (4000')", tail=""):
    rows = [odd if n == 4000 else f"({n}, '), ({n}') /* , */" for n in range(COUNT)]
    sql = opening + " " + ",\n".join(rows) + tail
    assert len(list(pieces_of(sql))) > 1
    replay = Replay("postgresql")
    (action,) = replay.apply(Statement(sql, "seed.sql", 1))
    return action, replay.schema.unchecked


def test_a_long_insert_gives_all_its_rows_and_its_conflict_clause():
    action, unchecked = replayed(tail=" ON CONFLICT (id) DO UPDATE SET (id, a) = (1, 2), (b, c) = (3, 4)")
    assert action.rows == tuple({"id": str(n), "a": f"'), ({n}'"} for n in range(COUNT))
    assert (action.verb, action.table, action.flags, unchecked) == ("insert", "t", {"upsert"}, [])


@pytest.mark.parametrize("change", [{"odd": "(1, now())"}, {"tail": " LIMIT 1"}, {"tail": " UNION SELECT (1), (2)"}])
def test_a_long_insert_that_is_not_all_literals_gives_no_rows(change):
    action, unchecked = replayed(**change)
    assert (action.verb, action.rows, unchecked) == ("insert", (), [])


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"opening": "INSERT t VALUES"}, 1),
        ({"odd": "(1,, 2)"}, 4001),
        ({"odd": "(1, 2) (3, 4)"}, 4001),
        ({"tail": " ON ON"}, COUNT),
    ],
)
def test_a_mistake_in_a_long_insert_is_found_on_its_line(change, line):
    _, (entry,) = replayed(**change)
    assert (entry.unparsable, entry.location.line) == (True, line)
