"""The splitter: statements that are put together at random come apart as they were, and any text gives an answer."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.samples import THOROUGH
from tschema.errors import FileError
from tschema.files import decode
from tschema.syntax.splitter import split

DIALECTS = ("postgresql", "mysql", "sqlite", "cassandra")
AWKWARD = st.lists(
    st.sampled_from([*";'\"`$\\()[]#\n a1é", "--", "//", "/*", "*/", "$$", "$t$", "BEGIN ", "END", "DELIMITER "]),
    max_size=12,
).map("".join)
COMPOUND = {
    "postgresql": [
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END",
        "CREATE RULE r AS ON INSERT TO t DO ALSO (DELETE FROM a; DELETE FROM b)",
    ],
    "mysql": [
        "CREATE PROCEDURE p() BEGIN IF a THEN SET end_time = IF(b, 1, 2); END IF; l: LOOP LEAVE l; END LOOP; END",
        "/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!50003 VIEW v AS SELECT 1 */",
    ],
    "sqlite": [
        "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET a = CASE b WHEN 1 THEN 2 END; DELETE FROM u; END"
    ],
    "cassandra": ["BEGIN UNLOGGED BATCH INSERT INTO t (a) VALUES (1); DELETE FROM t WHERE a = 2; APPLY BATCH"],
}


def quoted(mark, backslashes=False):
    return AWKWARD.map(
        lambda text: mark + text.replace("\\", "\\\\" if backslashes else "\\").replace(mark, mark * 2) + mark
    )


def without(*parts):
    return AWKWARD.filter(lambda text: not any(part in text for part in parts))


def comments(dialect):
    marks = {"mysql": ["-- ", "#"], "cassandra": ["--", "//"]}.get(dialect, ["--"])
    line = st.builds("{}{}\n".format, st.sampled_from(marks), without("\n"))
    return line | without("*").map("/* {} */".format)


def statements(dialect):
    pieces = [
        quoted("'", dialect == "mysql"),
        quoted('"', dialect == "mysql"),
        st.sampled_from(["end", "begin", "a$b"]),
    ]
    if dialect in ("mysql", "sqlite"):
        pieces.append(quoted("`"))
    if dialect == "postgresql":
        pieces += [AWKWARD.map("$outer${} $outer$".format), quoted("'", True).map("E{}".format)]
    if dialect == "cassandra":
        pieces.append(without("$").map("$${}$$".format))
    inner = st.lists(st.one_of(*pieces, comments(dialect)), max_size=4)
    return inner.map(lambda parts: " ".join(["SELECT", *parts, "1"])) | st.sampled_from(COMPOUND[dialect])


@pytest.mark.parametrize("dialect", DIALECTS)
@seed(1)
@settings(deadline=None, database=None, max_examples=150 if THOROUGH else 60)
@given(data=st.data())
def test_statements_come_apart_as_they_were_written(dialect, data):
    gaps = st.lists(comments(dialect) | st.sampled_from([" ", "\n", "\t", ";"]), max_size=3).map("".join)
    text, expected = "", []
    for statement in data.draw(st.lists(statements(dialect), max_size=5)):
        text += data.draw(gaps)
        expected.append((statement, text.count("\n") + 1))
        text += statement + ";"
    text = data.draw(st.sampled_from([text, text.removesuffix(";")]))
    saved = data.draw(
        st.sampled_from([text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")])
    )

    assert [(statement.sql, statement.line) for statement in split(decode(saved, "f"), dialect)] == expected


@pytest.mark.parametrize("dialect", DIALECTS)
@seed(2)
@settings(deadline=None, database=None, max_examples=300 if THOROUGH else 120)
@given(data=st.data())
def test_any_text_gives_statements_from_it_or_a_located_error(dialect, data):
    words = st.sampled_from([word + " " for statement in COMPOUND[dialect] for word in statement.split()])
    text = "".join(data.draw(st.lists(AWKWARD | words | st.text(max_size=3), max_size=12)))
    try:
        found = list(split(text, dialect, "f"))
    except FileError as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        assert all(statement.sql and statement.sql in text for statement in found)


def test_only_pg_dumps_guard_lines_are_passed_over():
    assert [s.sql for s in split("\\restrict k\nSELECT '\n\\restrict k';\n\\unrestrict k\n", "postgresql")] == [
        "SELECT '\n\\restrict k'"
    ]
    with pytest.raises(FileError, match=r"f:2: \\connect is a psql command"):
        list(split("SELECT 1;\n\\connect other\n", "postgresql", "f"))


def test_psql_commands_that_change_no_result_are_passed_over():
    text = "\\set ON_ERROR_STOP on\r\n\\timing\n\\echo it's; begun\nSELECT 1;\n\\set VERBOSITY terse\n"
    assert [s.sql for s in split(text, "postgresql")] == ["SELECT 1"]
    for line in (r"\set ON_ERROR_STOP off", r"\set name x", r"\echo a \\ DROP TABLE t;", r"\echo `date`", r"\i a.sql"):
        with pytest.raises(FileError, match="is a psql command"):
            list(split(line, "postgresql"))


def test_plain_statements_end_at_a_semicolon_under_another_delimiter_too():
    routine = "CREATE PROCEDURE p() BEGIN DROP TABLE a; END"
    text = f"DELIMITER //\nDROP TABLE a; DROP TABLE b;//\nDROP PROCEDURE p;\n{routine}//\nDELIMITER ;\n"

    assert [s.sql for s in split(text, "mysql")] == ["DROP TABLE a", "DROP TABLE b", "DROP PROCEDURE p", routine]
