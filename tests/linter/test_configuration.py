"""tschema.yaml."""

import re
from pathlib import Path

import pytest

import tschema
from tschema.config.load import read_config

SCHEMA = "CREATE TABLE logs (at timestamp, seen timestamp); CREATE TABLE tmp_1 (x int);"
QUIET = "rules: {orphan-table: off}\nignore: [tmp_*]\n"


def found(result):
    return [(finding.severity, finding.rule, *finding.columns) for finding in result.findings]


def test_rules_are_switched_graded_and_tuned(lint):
    config = "ignore: [tmp_*]\nRules:\n  Orphan-Table: off\n  timestamp-tz: no\n  primary-key: note\n"
    result = lint("postgresql", SCHEMA, config + "  wide-table: {severity: Error, min-columns: 2}")
    assert found(result) == [("error", "wide-table"), ("note", "primary-key")]


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("trigger:*", {"primary-key", "redundant-index"}),
        ("index:a", {"primary-key", "redundant-index"}),
        ("index:*_old", {"primary-key"}),
        ("t_old.a_old", {"primary-key"}),
        ("table:*_old", set()),
    ],
)
def test_a_pattern_with_a_kind_hides_only_findings_on_that_kind(lint, pattern, left):
    text = "CREATE TABLE t_old (a int, b int); CREATE INDEX a_old ON t_old (a); CREATE INDEX ab ON t_old (a, b);"
    result = lint("postgresql", text, f"ignore: ['{pattern}']", select=["primary-key,redundant-index"])
    assert {finding.rule for finding in result.findings} == left


@pytest.mark.parametrize(
    ("pattern", "left"), [("trigger:*", ["drop-table", "pg-blocking-index"]), ("index:*", ["drop-table"])]
)
def test_a_pattern_with_a_kind_goes_by_what_a_migration_s_statement_makes(lint, pattern, left):
    given, text = "CREATE TABLE t (a int); CREATE TABLE u (a int);", "DROP TABLE u; CREATE INDEX i ON t (a);"
    result = lint("postgresql", text, f"ignore: ['{pattern}']", given, select=["drop-table,pg-blocking-index"])
    assert sorted(finding.rule for finding in result.findings) == left


def test_an_accepted_finding_is_listed_apart_and_fails_nothing(lint):
    accepted = """accepted:
      - {rule: primary-key, table: LOGS, reason: Append only.}
      - {rule: timestamp-tz, table: logs, columns: [at], reason: UTC.}"""
    result = lint("postgresql", SCHEMA, QUIET + accepted)
    assert result.ok
    assert found(result) == [("note", "timestamp-tz", "seen")]
    assert [entry.reason for entry in result.accepted] == ["Append only.", "UTC."]


@pytest.mark.parametrize(
    ("entry", "reported"),
    [
        ("{rule: timestamp-tz, table: logs, columns: at}", True),
        ("{rule: timestamp-tz, table: logs, reason: Names no columns.}", True),
        ("{rule: orphan-table, table: gone, reason: The rule is off.}", False),
    ],
)
def test_an_entry_that_dismisses_nothing(lint, entry, reported):
    rules = [finding.rule for finding in lint("postgresql", SCHEMA, f"{QUIET}accepted: [{entry}]").findings]
    assert (rules.count("timestamp-tz"), "accepted-entry" in rules) == (2, reported)


def test_the_file_beside_the_schema_is_found_and_laid_over_temporals(write):
    schema = "CREATE TABLE executions (shard_id int, namespace_id bytea, workflow_id text, run_id bytea);"
    config = write("db/tschema.yaml", "domains: {Mine: [logs]}")
    result = tschema.lint(write("db/schema.sql", schema + SCHEMA), select=["domain-coverage"])
    assert result.config_files == ("tschema.yaml (bundled)", str(config))
    assert (result.summary.domains, [finding.table for finding in result.findings]) == (2, ["tmp_1"])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("title: x\nacepted: []", ":2: unknown key 'acepted': did you mean 'accepted'"),
        ("rules:\n  primary-kye: off", ":2: there is no rule 'primary-kye': did you mean 'primary-key'"),
        ("rules: {wide-table: {min_colums: 3}}", "did you mean 'min_columns'"),
        ("rules: {wide-table: fatal}", "unknown setting 'fatal'"),
        ("rules:\n\tprimary-key: off", ":2: YAML does not allow tabs"),
        ("ignore: [*_old]", "in quotes"),
        ("- a list", "expected a mapping"),
        ("title: a\ntitle: b", "already given"),
        ("domains: {A: [t], B: [t]}", "two domains"),
        ("conventions: {naming: {table: '('}}", "not a regular expression"),
        ("format: 2\nnew_key: 1", "upgrade tschema"),
        ("[" * 2000, "1,000"),
        ("#" * (5 * 2**20 + 1), "5 MiB"),
        (b"title: caf\xe9", "UTF-8"),
    ],
    ids=range(14),
)
def test_a_fault_is_named_with_its_place(lint, config, message):
    with pytest.raises(tschema.TschemaError, match=re.escape(message)) as raised:
        lint("postgresql", SCHEMA, config)
    assert "tschema.yaml" in str(raised.value)


def test_the_examples_in_the_manual_are_valid(write):
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    config = write("tschema.yaml", "\n".join(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)))
    assert read_config(config).conventions.tenant_table == "tenants"
    assert tschema.lint(write("schema.sql", SCHEMA), dialect="postgresql").findings
