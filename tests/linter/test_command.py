"""`tschema lint` as a user runs it."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import tschema
from tschema.linter.formats import github, markdown, sarif, text
from tschema.linter.rules import RULES
from tschema.model.events import listening

SCHEMA = """\
CREATE TABLE users (id bigint PRIMARY KEY);
CREATE TABLE posts (
  id bigint PRIMARY KEY,
  user_id bigint NOT NULL REFERENCES users,
  body jsonb
);
CREATE TABLE events (body text);
"""
TEXT = """\
Source  schema.sql (PostgreSQL file)

error[primary-key] No primary key
  Why: Nothing stops duplicate rows, and logical replication and online schema change tools cannot follow a row.
  Fix: Add a primary key: the columns that identify a row, or else a new identity column.

  F001  events has no primary key.
        schema.sql:7
        | CREATE TABLE events (body text);

warning[fk-index] Foreign key has no index
  Why: Each delete of a parent row, and each change of its key, reads the whole child table. So may a join.
  Fix: Index the columns. That costs a little on every write, so list a child that stays small under
       conventions.small_tables.

  F002  posts.user_id refers to users, and no index starts with it.
        schema.sql:4
        | user_id bigint NOT NULL REFERENCES users,
        CREATE INDEX CONCURRENTLY posts_user_id_idx ON posts (user_id);

1 error, 1 warning, 0 notes in 3 tables, 5 columns, 1 foreign key
"""


@pytest.fixture
def here(cli, write, tmp_path):
    write("schema.sql", SCHEMA)
    return lambda *arguments, **options: cli("lint", *arguments, cwd=tmp_path, **options)


def rules_of(result):
    return [finding.rule for finding in result.findings]


def test_text(here):
    result = here("schema.sql", "--ignore", "orphan-table")
    assert (result.code, result.out, result.err) == (2, TEXT, "")


def test_many_like_notes_are_folded_below_one_error(here, write):
    write("many.sql", "".join(f"CREATE TABLE t{n} (id uuid PRIMARY KEY, x jsonb);\n" for n in range(38)) + SCHEMA)
    short, full = here("many.sql").out, here("many.sql", "--verbose").out
    assert short.index("error[primary-key]") < short.index(
        "note[orphan-table] Isolated table (39): events, t0, t1 and 36"
    )
    assert full.count("has no foreign key") == 39


@pytest.mark.parametrize("form", [text, markdown, github])
def test_notes_take_one_line_for_each_rule_unless_they_are_asked_for_or_fail(lint, form):
    result = lint("postgresql", "".join(f"CREATE TABLE t{n} (id uuid PRIMARY KEY);\n" for n in range(8)))
    (line,) = (line for line in form.render(result).splitlines() if "t0" in line or "orphan-table" in line)
    assert "(8): t0, t1, t2 and 5 more" in line
    assert "t7" in form.render(result, verbose=True) and "t7" in form.render(replace(result, fail_on="note"))
    assert len(result.to_json()["findings"]) == len(sarif.document(result)["runs"][0]["results"]) == 8


def test_json_from_standard_input(here):
    finding = here("-", "--format", "json", input=SCHEMA).json["findings"][1]
    wanted = {"id": "F002", "rule": "fk-index", "table": "posts", "columns": ["user_id"], "file": "<stdin>", "line": 4}
    assert finding.items() >= wanted.items()
    assert all(finding[key] for key in ("title", "detail", "why", "fix", "sql"))


def test_sarif(here, write):
    write("tschema.yaml", "accepted: [{rule: orphan-table, table: events, reason: A log.}]")
    document = here("schema.sql", "--format", "sarif").json
    (run,) = document["runs"]
    first, _ = run["results"]  # GitHub would raise an alert for the accepted one.
    assert document["version"] == "2.1.0"
    assert [run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] for each in run["results"]] == [
        each["ruleId"] for each in run["results"]
    ]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "schema.sql"},
        "region": {"startLine": 7},
    }


def test_sarif_has_what_code_scanning_requires(here, write):
    write("tschema.yaml", "conventions: {tenant_table: absent}")
    (run,) = here("schema.sql", "--format", "sarif").json["runs"]
    files = {each["ruleId"]: each["locations"][0]["physicalLocation"]["artifactLocation"] for each in run["results"]}
    assert files["stale-claim"] == {"uri": "tschema.yaml"}
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert max(len(f"{rule.fires} {rule.why}") for rule in RULES.values()) <= 1000


def test_github_gets_paths_from_the_top_of_the_checkout(cli, write, tmp_path):
    write(".git/HEAD", "")
    write("a,b 100%/schema.sql", SCHEMA)
    github, document = (
        cli("lint", "schema.sql", "--format", name, cwd=tmp_path / "a,b 100%").out for name in ("github", "sarif")
    )
    assert github.startswith("::error file=a%2Cb 100%25/schema.sql,line=7,title=primary-key%3A No primary key::events")
    assert '"a%2Cb%20100%25/schema.sql"' in document


@pytest.mark.parametrize("text", ["", "-- PostgreSQL database dump\n", "SET statement_timeout = 0;"])
def test_a_schema_that_defines_nothing_is_noted_but_such_a_migration_is_not(here, write, text):
    write("dump.sql", text)
    result = here("dump.sql", "--dialect", "postgresql")
    assert result.code == 0 and "No table is defined in dump.sql" in result.out, result
    assert "No table" not in here("dump.sql", "--dialect", "postgresql", "--migration").out


def test_since_warns_of_a_folder_that_it_passes_over(versions, write):
    directory, events = versions(SCHEMA), []
    write("db/versioned/v1.1-drop/change.sql", "DROP TABLE posts;")
    with listening(events.append):
        tschema.lint(directory, since="1.0")
    assert ["v1.1-drop" in event.message for event in events] == [True]


def test_sarif_doubles_braces(lint):
    (run,) = sarif.document(lint("postgresql", 'CREATE TABLE "{0}" (a int);'))["runs"]
    assert run["results"][0]["message"]["text"].startswith("{{0}} has no primary key")


def test_names_stay_text_in_every_format(here, write):
    write("odd.sql", 'CREATE TABLE "<b>x\n::error::\x1b[2J|" (body jsonb);')
    text, markdown, github = (here("odd.sql", "--format", name).out for name in ("text", "markdown", "github"))
    assert "\x1b" not in text + markdown + github
    assert "<b>" not in markdown
    assert [line.partition(",title")[0] for line in github.splitlines()[:-1]] == [
        "::error file=odd.sql,line=1",
        "::notice file=odd.sql,line=1",
    ]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--select fk-index", 2),
        ("--select fk-index --fail-on error", 0),
        ("--select orphan-table --fail-on NOTE", 2),
        ("--fail-on never", 0),
    ],
)
def test_exit_status(here, options, code):
    assert here("schema.sql", *options.split()).code == code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to lint"),
        ("missing.sql", "no such file"),
        ("schema.sql --select fk-indx", "did you mean 'fk-index'"),
        ("schema.sql --since 1.0", "needs a directory of versions"),
        ("schema.sql --baseline schema.sql", "--write-baseline"),
        ("schema.sql --write-baseline schema.sql", "is not a baseline"),
        ("postgresql --since 1.0", "name one"),
        ("cassandra --since 99", "goes only to"),
        ("--pending", "--url"),
        ("sqlite:absent.db", "absent.db"),
    ],
)
def test_bad_input(here, tmp_path, arguments, message):
    result = here(*arguments.split())
    assert (result.code, result.out) == (1, ""), result
    assert message in result.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("schema.sql", SCHEMA)]


def test_explain_and_list(here):
    assert "Not reported:" in here("--explain", "FK-index").out
    assert "too-many-indexes" in here("--list-rules").out


def test_select_and_ignore(lint):
    assert rules_of(lint("postgresql", SCHEMA, select=["fk-*,primary-key"], ignore=["primary-key"])) == ["fk-index"]
    assert "missing-description" in rules_of(lint("postgresql", SCHEMA, select=["all"]))


def test_a_baseline_survives_edits_and_lets_only_new_findings_fail(here, write):
    assert here("schema.sql", "--write-baseline", "known.json").code == 0
    write("schema.sql", "CREATE TABLE first (x jsonb);\n\n" + SCHEMA)
    result = here("schema.sql", "--baseline", "known.json", "--format", "json")
    assert (result.code, result.json["baselined"]) == (2, 3)
    assert {finding["table"] for finding in result.json["findings"]} == {"first"}
    write("schema.sql", SCHEMA.replace("body text", "body text PRIMARY KEY"))
    result = here("schema.sql", "--baseline", "known.json")
    assert result.code == 0
    assert "Gone since the baseline was written: 1 finding" in result.out


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("-- tschema:ignore timestamp-tz, primary-key Legacy.\nCREATE TABLE t (\na timestamp,\nb timestamp);", []),
        ("CREATE TABLE t (\na timestamp, -- tschema:ignore timestamp-tz\nb timestamp PRIMARY KEY);", ["b"]),
        ("CREATE TABLE t (\na timestamp,\n-- TSchema:Ignore timestamp-tz\nb timestamp PRIMARY KEY);", ["a"]),
        ("CREATE TABLE t (a timestamp PRIMARY KEY); -- tschema:ignore timestamp-tz", []),
        ("/* tschema:ignore-file timestamp-tz */\n\n\nCREATE TABLE t (a timestamp PRIMARY KEY);", []),
        ("-- tschema:ignore timestamp-tz\nSELECT 1;\nCREATE TABLE t (a timestamp PRIMARY KEY);", ["a"]),
        ("CREATE TABLE t (a timestamp PRIMARY KEY, b text DEFAULT '-- tschema:ignore timestamp-tz');", ["a"]),
    ],
)  # fmt: skip
def test_comments_dismiss(lint, text, left):
    result = lint("postgresql", text, ignore=["orphan-table"])
    assert [finding.columns[0] for finding in result.findings] == left


def test_a_comment_that_names_no_rule_is_reported(lint):
    result = lint("postgresql", "-- tschema:ignore primary-kye\nCREATE TABLE t (x int);", ignore=["orphan-table"])
    assert rules_of(result) == ["primary-key", "accepted-entry"]


@pytest.mark.parametrize("dialect", ["postgresql", "mysql", "sqlite", "cassandra"])
def test_an_unparsable_statement_is_an_error_and_the_rest_is_checked(lint, dialect):
    text = "CREATE TABLE a (id int PRIMARY KEY);\nCREATE TABEL b (id int);\nCREATE TABLE c (id int PRIMARY KEY);"
    result = lint(dialect, text, select=["missing-description"], migration=None)
    found = [(finding.rule, finding.location.line) for finding in result.findings]
    assert found == [("syntax-error", 2), ("missing-description", 1), ("missing-description", 3)]
    assert not result.ok


def test_a_string_that_never_ends_is_an_error(lint):
    assert rules_of(lint("postgresql", f"{SCHEMA} SELECT 'open", select=["primary-key"])) == [
        "syntax-error",
        "primary-key",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_files_read_the_same_however_they_were_saved(versions, write, encoding):
    directory = versions(SCHEMA, "-- tschema:ignore drop-column\nALTER TABLE posts DROP body;\nDROP TABLE events;\n")
    write("db/tschema.yaml", "rules:\n  drop-table: warning\n")
    clean = tschema.lint(directory, since="1.0").to_json()
    for path in [path for path in directory.rglob("*") if path.is_file()]:
        text = path.read_text().replace("\n", "\r\n")
        text = text.replace(" ", "\t").replace("DROP", "drop") if path.suffix == ".sql" else text
        path.write_bytes(f"\ufeff{text}".encode(encoding))
    assert tschema.lint(directory, since="1.0").to_json() == clean
    assert (clean["summary"]["warnings"], len(clean["accepted"])) == (1, 1)


def test_only_the_versions_asked_for_are_judged(versions):
    directory = versions(
        SCHEMA, "ALTER TABLE posts DROP body;", "DROP TABLE events; ALTER TABLE users ADD at timestamp;"
    )

    def found(*sources, **options):
        return [(finding.rule, finding.version) for finding in tschema.lint(*sources, **options).findings]

    last = [("drop-table", "1.2"), ("timestamp-tz", None)]
    assert found(directory) == [("fk-index", None), ("timestamp-tz", None)]
    assert found(directory, since="1.1") == found(directory / "versioned/v1.2/change.sql") == last
    assert found(f"{directory}@1.1", since="v1.0") == [("drop-column", "1.1")]
    assert found(directory, since="1.2") == []


def test_pending_starts_from_the_recorded_version_and_writes_nothing(cli, database, versions):
    directory = versions(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b int);", "ALTER TABLE t DROP a;", "ALTER TABLE t DROP b;"
    )
    assert cli("migrate", "--url", database.url, "-d", directory, "-v", "1.1").code == 0
    result = cli(
        "lint", "--pending", "-d", directory, "--url", database.url, "--select", "migration", "--format", "json"
    )
    assert [(finding["columns"], finding["version"]) for finding in result.json["findings"]] == [(["b"], "1.2")], result
    assert database.query("SELECT b FROM t") == []


def test_pending_needs_a_record(cli, sqlite, versions):
    sqlite.execute("CREATE TABLE t (id int)")
    result = cli("lint", versions("SELECT 1;"), "--pending", "--url", sqlite.url)
    assert result.code == 1
    assert "adopt" in result.err


def test_schema_limits_the_findings(lint):
    text = "CREATE SCHEMA app; CREATE TABLE app.t (x int); CREATE TABLE t (x int);"
    assert {finding.table for finding in lint("postgresql", text, schemas=["app"]).findings} == {"app.t"}
    dropped = lint("postgresql", "DROP TABLE t, app.t", given=text, schemas=["app"])
    assert [finding.table for finding in dropped.findings] == ["app.t"]


def test_the_pre_commit_hooks_run(cli, write, tmp_path):
    write("schema.sql", SCHEMA)
    write("change.sql", "ALTER TABLE posts DROP body;")
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    files = {"tschema-lint": "schema.sql", "tschema-lint-migrations": "change.sql"}
    rules = {}
    for hook in hooks[:2]:
        _, *arguments = shlex.split(hook["entry"])
        result = cli(*arguments, "--dialect=postgresql", "--format=json", files[hook["id"]], cwd=tmp_path)
        rules[hook["id"]] = (result.code, json.loads(result.out)["findings"][0]["rule"])
    assert rules == {"tschema-lint": (2, "primary-key"), "tschema-lint-migrations": (2, "drop-column")}


@pytest.mark.parametrize(
    ("rules", "skipped"), [("migration", 1), ("unused-index", 1), ("cql-*", 1), ("cql-*,fk-index", 0), ("input", 0)]
)
def test_a_choice_of_rules_that_checks_nothing_is_said_to(lint, rules, skipped):
    assert len(lint("postgresql", SCHEMA, select=[rules]).skipped) == skipped


def test_the_tables_of_other_migration_tools_are_left_alone(lint):
    result = lint("postgresql", "CREATE TABLE DATABASECHANGELOG (id text, dateexecuted timestamp);")
    assert (result.summary.tables, result.findings) == (1, ())


def test_it_counts_as_the_report_does(write):
    file = write("notes.sql", "CREATE TABLE notes (id integer PRIMARY KEY); CREATE VIRTUAL TABLE f USING fts5(body);")
    for command in (tschema.lint, tschema.report):
        summary = command(file, dialect="sqlite3").summary
        assert (summary.tables, summary.columns) == (2, 2)


@pytest.mark.parametrize("marker", ["+goose {}", "+migrate {}", "migrate:{}"])
def test_the_down_section_of_a_migration_is_not_checked(lint, marker):
    up, down = (f"-- {marker.format(word)}\n" for word in ("Up", "Down"))
    text = f"{down}DROP TABLE events;\n{up}ALTER TABLE posts DROP COLUMN body;\n{down}DROP TABLE posts;"
    (finding,) = lint("postgresql", text, given=SCHEMA).findings
    assert (finding.rule, finding.location.line) == ("drop-column", 4)
    assert lint("postgresql", SCHEMA + text).summary.tables == 3


def test_a_description_of_something_absent_is_a_note(lint):
    config = """
        tables: {usres: People., Posts: {columns: {body: Text., gone: Old.}}}
        relationships: [{child: events, columns: [user_id], parent: users, parent_columns: [id]}]"""
    findings = lint("postgresql", SCHEMA, config, select=["stale-claim"]).findings
    assert [(finding.severity, finding.subject) for finding in findings] == [
        ("note", "events (user_id)"),
        ("note", "posts (gone)"),
        ("note", "usres tables"),
    ]


def test_an_index_is_counted_in_its_own_nouns(here):
    assert here("elasticsearch").out.rstrip().endswith(" fields, 1 domain")


def test_a_folder_of_files_with_no_numbers_gets_the_pattern_to_use(here, write):
    write("parts/tables.sql", SCHEMA)
    result = here("parts")
    assert result.code == 1 and "name parts/*.sql" in result.err, result
