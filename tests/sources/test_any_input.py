"""Whatever a file or an argument holds, reading it gives a result or an error that names the place."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tschema.config.load import read_config
from tschema.errors import FileError, TschemaError
from tschema.layouts.manifest import read_manifest
from tschema.sources.argument import classify
from tschema.syntax.detect import likely_dialects
from tschema.syntax.splitter import split

MANIFEST = '{"CurrVersion": "1.0", "MinCompatibleVersion": "1.0", "Description": "d", "SchemaUpdateCqlFiles": ["a"]}'
CONFIG = "domains: {A: &a [t]}\nrules: {x: {min: 1}}\nignore: *a\nconventions:\n  naming: {table: t}\n"
PIECES = st.sampled_from([*"\"'[]{}:,\n\t\\*&?-(\x1c\xa0", "\\ud800", "<<: ", "!!", "---\n", "null", "9" * 5000])


@pytest.mark.parametrize(("read", "valid"), [(read_manifest, MANIFEST), (read_config, CONFIG)])
@seed(3)
@settings(deadline=None, database=None, max_examples=200)
@given(edits=st.lists(st.tuples(st.integers(0, 100), st.integers(0, 3), PIECES), max_size=3))
def test_a_damaged_file_is_read_or_named(read, valid, edits, tmp_path_factory):
    for start, length, piece in edits:
        valid = valid[:start] + piece + valid[start + length :]
    file = tmp_path_factory.getbasetemp() / "damaged"
    file.write_text(valid, encoding="utf-8")
    try:
        read(file)
    except FileError as error:
        assert edits
        assert error.file == str(file)


def test_a_control_character_in_a_configuration_is_named(tmp_path):
    (tmp_path / "c").write_text("title: a\nignore: [\x1b]")
    with pytest.raises(FileError, match=r":2: .*U\+001B"):
        read_config(tmp_path / "c")


def test_a_posix_class_in_a_naming_rule_loads_with_a_warning(cli, tmp_path):
    (tmp_path / "c").write_text("conventions: {naming: {table: '[[:lower:]]+'}}")
    result = cli("diff", "sqlite", "sqlite", "--config", tmp_path / "c")
    assert (result.code, "write a range" in result.err, "FutureWarning" in result.err) == (0, True, False), result


@pytest.mark.parametrize("text", ["host=h password='two words'", "my sql://h/d?password=two words", "u:two words@h"])
def test_a_source_that_may_hold_a_password_is_not_repeated(text):
    with pytest.raises(TschemaError, match="looks like a URL") as caught:
        classify(text)
    assert "words" not in str(caught.value)


def test_long_runs_of_one_character_are_read_in_one_pass():
    """Going back over the run from each of its characters would take hours."""
    assert likely_dialects("\n" * 400_000 + "CREATE TABLE t (a jsonb)") == ["postgresql"]
    assert likely_dialects("x, key " + "a_" * 200_000) == []
    assert [statement.sql for statement in split(f"-- a {'*' * 1_000_000} b\nSELECT 1", "mysql")] == ["SELECT 1"]
