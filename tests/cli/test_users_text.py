"""Names and values stay whole in output for programs, and never pass for a command in a CI system's log."""

import json
import re

import pytest

import tschema
from tests.migration.support import write_versions

ORDER = "x\n::error::a\r ::warning file=b::c ##[error]d"
OBEYED = re.compile(r"(?:^|[\r\n])\s*::(?:error::a|warning file=b)|##\[error")
TABLE = f"""CREATE TABLE "t{ORDER}" (id int, "c{ORDER}" text DEFAULT '{ORDER}')"""


@pytest.mark.parametrize(
    "command",
    [
        "migrate -d . --url sqlite:new.db",
        "migrate -d . --url sqlite:new.db --dry-run",
        "migrate -d . --url sqlite:new.db --dry-run --format json",
        "status -d . --url sqlite:old.db --history",
        "verify . --dialect sqlite",
        "new-version . --dialect sqlite",
        *(f"diff . schema.sql --dialect sqlite --format {form}" for form in ("text", "markdown", "json")),
        *(f"lint . --dialect sqlite --format {form}" for form in ("text", "markdown", "sarif")),
        *(f"report sqlite:old.db --format {form}" for form in ("html", "markdown", "json")),
    ],
)
def test_no_command_starts_a_line_that_the_log_obeys(command, cli, tmp_path):
    files = write_versions(tmp_path, {"1.0": [TABLE]})
    manifest = files / "v1.0/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"Description": ORDER}))
    (tmp_path / "schema.sql").write_bytes(TABLE.replace('"t', '"u').encode())
    tschema.migrate(f"sqlite:{tmp_path}/old.db", schema_dir=files)

    result = cli(*command.split(), cwd=tmp_path)

    assert result.code in (0, 2), result
    assert "error" in result.out + result.err
    assert not OBEYED.search(f"{result.out}\n{result.err}"), result
    if "--dry-run --format json" in command:
        assert result.json["versions"][0]["statements"][0]["sql"] == TABLE


def test_nor_does_a_servers_error(cli, sqlite, tmp_path):
    result = cli("migrate", "--url", sqlite.url, "-d", write_versions(tmp_path, {"1.0": [f'DROP TABLE "{ORDER}"']}))

    assert (result.code, "no such table" in result.err, OBEYED.search(result.err)) == (1, True, None), result


@pytest.mark.parametrize(
    ("backend", "text"), [("postgresql", f"\\\x1b[31m{ORDER}"), ("postgresql", "\x1b[31mé"), ("sqlite", "\x1b[31mé")]
)
def test_a_piped_repair_script_keeps_names_and_values_whole(backend, text, new_database, cli):
    wanted, found = new_database(backend), new_database(backend)
    wanted.execute(f"""CREATE TABLE "t{text}" (id int, c text DEFAULT '{text}')""")

    result = cli("diff", wanted.url, found.url, "--format", "sql", env={"PYTHONIOENCODING": "ascii"})

    assert not OBEYED.search(result.out), result
    found.execute(result.out)
    found.execute(f'INSERT INTO "t{text}" (id) VALUES (1)')
    assert found.query(f'SELECT c FROM "t{text}"') == [(text,)]


def test_a_script_that_has_no_safe_spelling_goes_only_to_a_file(new_database, cli, tmp_path):
    wanted, found = new_database("sqlite"), new_database("sqlite")
    wanted.execute(TABLE)
    arguments = ("diff", wanted.url, found.url, "--format", "sql")

    piped = cli(*arguments)
    with (tmp_path / "repair.sql").open("wb") as file:
        cli.finish(cli.start(*arguments, stdout=file))

    assert (piped.code, piped.out, "send it to a file" in piped.err) == (1, "", True), piped
    assert f"DEFAULT '{ORDER}'".encode() in (tmp_path / "repair.sql").read_bytes()


def test_a_name_beyond_the_locale_is_escaped_in_prose_and_whole_in_sql(cli, sqlite, tmp_path):
    files = write_versions(tmp_path / "表", {"1.0": ['CREATE TABLE "表" (a int)']})

    result = cli("migrate", "--url", sqlite.url, "-d", files, "--dry-run", env={"PYTHONIOENCODING": "latin-1"})

    assert (result.code, "\\u8868/versioned" in result.out, 'CREATE TABLE "表"' in result.out) == (0, True, True), (
        result
    )
