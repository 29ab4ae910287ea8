"""The limits on input, each from both sides. Those that applying meets first are in tests/migration/test_rules.py."""

import json

import pytest

import tschema
from tests.migration.support import write_versions
from tschema.config.load import read_config

CHECK = "CREATE TABLE t (a int PRIMARY KEY, CHECK ({}VALUE{} > 0))"
#: For each dialect: the text around the nested part and how many levels that has, one level, and two innermost values.
NESTED = {
    "postgresql": (CHECK, 2, ("abs(", ")"), ("a", "1")),
    "mysql": (CHECK, 2, ("abs(", ")"), ("a", "1")),
    "sqlite": (CHECK, 2, ("abs(", ")"), ("a", "1")),
    "cassandra": ("CREATE TABLE t (a int PRIMARY KEY, b {}VALUE{})", 1, ("frozen<", ">"), ("set<int>", "list<int>")),
    "elasticsearch": ('{{"mappings": {{"_meta": {}VALUE{}}}}}', 2, ('{"a": ', "}"), ("1", "2")),
}


@pytest.mark.parametrize("dialect", NESTED)
def test_a_change_is_found_1000_levels_down_and_one_more_level_is_refused(dialect, cli, tmp_path):
    frame, outer, (opening, closing), values = NESTED[dialect]

    def diff(levels):
        for name, value in zip("ab", values, strict=True):
            text = frame.format(opening * (levels - outer), closing * (levels - outer))
            (tmp_path / name).write_text(text.replace("VALUE", value))
        return cli("diff", "a", "b", "--dialect", dialect, "--format", "json", cwd=tmp_path)

    result = diff(1000)
    assert (result.code, result.json["unchecked"]) == (2, []), result
    result = diff(1001)
    assert result.code == 1, result
    assert "more than 1,000 levels deep, which is the limit" in result.err


@pytest.mark.parametrize(("levels", "code"), [(1000, 0), (1001, 1)])
def test_a_manifest_may_nest_1000_levels(levels, code, cli, tmp_path):
    manifest = write_versions(tmp_path, {"1.0": ["CREATE TABLE t (a int)"]}) / "v1.0/manifest.json"
    fields = json.dumps(json.loads(manifest.read_text()) | {"Note": '"[' * 2000})
    manifest.write_text(f'{fields[:-1]}, "More": {"[" * (levels - 1)}{"]" * (levels - 1)}}}')
    result = cli("diff", tmp_path, tmp_path, "--dialect", "sqlite")
    assert (result.code, "1,000 levels" in result.err) == (code, bool(code)), result


def test_a_configuration_may_hold_5_mib_and_1000_levels(tmp_path):
    file = tmp_path / "tschema.yaml"
    file.write_text("title: Shop\n".ljust(5 * 2**20, "#"))
    assert read_config(file).title == "Shop"
    # No key takes a value so deep, so at the limit the complaint is about its shape.
    for levels, message in ((1000, "expected text"), (1001, "1,000 levels")):
        file.write_text(f"title: {'[' * (levels - 1)}{']' * (levels - 1)}")
        with pytest.raises(tschema.TschemaError, match=message):
            read_config(file)


def test_a_link_cannot_lead_out_of_the_schema_directory(tmp_path):
    script = write_versions(tmp_path / "db", {"1.0": ["CREATE TABLE t (a int)"]}) / "v1.0/up.sql"
    script.symlink_to(script.rename(tmp_path / "db/shared.sql"))
    assert tschema.diff(tmp_path / "db", tmp_path / "db", dialect="sqlite").differences == ()
    (tmp_path / "db/shared.sql").rename(tmp_path / "outside.sql")
    script.unlink()
    script.symlink_to(tmp_path / "outside.sql")
    with pytest.raises(tschema.TschemaError, match="outside the schema directory"):
        tschema.diff(tmp_path / "db", tmp_path / "db", dialect="sqlite")
