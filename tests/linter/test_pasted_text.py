"""A file that holds something hard to see gets a message that names it."""

import pytest

from tschema.errors import FileError
from tschema.layouts.manifest import read_manifest
from tschema.linter.baseline import read_baseline


@pytest.mark.parametrize("dialect", ["postgresql", "mysql", "cassandra"])
def test_a_no_break_space_in_a_statement(lint, dialect):
    (finding,) = lint(dialect, "CREATE TABLE t (\n  id\xa0int PRIMARY KEY\n);").findings
    assert finding.rule == "syntax-error"
    assert "column 5 holds U+00A0 (no-break space)" in finding.detail


def test_a_no_break_space_in_the_configuration(lint):
    with pytest.raises(FileError, match="no-break space"):
        lint("sqlite", "CREATE TABLE t (a int);", config="title:\xa0Shop\nformat: 1")


@pytest.mark.parametrize("read", [read_manifest, read_baseline])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('{"a": [1],\n}', "the comma after the last item"),
        ('// Mine\n{"a": 1}', "no comments"),
        ('```json\n{"a": 1}\n```', "code fence"),
        ("{\u201ca\u201d: 1}", "left double quotation mark"),
    ],
)
def test_json(write, read, text, cause):
    with pytest.raises(FileError, match=cause):
        read(write("file.json", text))
