"""Which store and version a run picks, and what it refuses. None of it depends on the server."""

import json
import os

import pytest

import tschema
from tests.migration.support import ADD_AGE, PEOPLE, PETS, history, recorded, write_versions
from tests.servers.process import free_port
from tests.temporal.rows import add_row_to_each_table
from tschema.files import read_bytes


def messages(function, *arguments, **options):
    events = []
    function(*arguments, **options, on_event=events.append)
    return "\n".join(event.message for event in events)


def test_there_is_no_default_target(cli, tmp_path):
    result = cli("migrate", cwd=tmp_path, env={"TSCHEMA_URL": ""})

    assert (result.code, "--url" in result.err, list(tmp_path.iterdir())) == (1, True, [])


def test_the_url_may_come_first_or_from_the_environment(cli, sqlite):
    assert cli("--url", sqlite.url, "migrate", "--release", "1.29").code == 0

    status = cli("status", "--format", "json", env={"TSCHEMA_URL": sqlite.url, "TSCHEMA_RELEASE": "1.29.2"}).json
    assert (status["state"], status["version"], status["store"]) == ("current", "0.10", "temporal")
    assert "1.30.0" in status["releases"]
    assert "1.31.0" not in status["releases"]
    assert {"executions", "executions_visibility"} <= sqlite.tables()


def test_an_empty_database_needs_a_store_and_a_used_one_shows_it(postgresql):
    with pytest.raises(tschema.TschemaError, match="--store temporal or --store visibility"):
        tschema.migrate(postgresql.url)
    assert not postgresql.tables()

    tschema.migrate(postgresql.url, store="Visibility", version="1.2")

    assert "postgresql/v12/visibility (its tables show it)" in messages(tschema.migrate, postgresql.url)
    assert recorded(postgresql) == "1.14"


def test_a_database_in_use_is_upgraded_only_to_a_named_version(postgresql):
    tschema.migrate(postgresql.url, store="visibility", release="1.29")
    add_row_to_each_table(postgresql, 1)

    with pytest.raises(tschema.TschemaError, match=r"in use at version 1\.9.*--release"):
        tschema.migrate(postgresql.url)

    assert tschema.migrate(postgresql.url, release="latest").to_version == "1.14"
    assert "beyond 1.9" in messages(tschema.migrate, postgresql.url, release="1.29.2")
    assert recorded(postgresql) == "1.14"


def test_update_schema_keeps_temporals_rules(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [ADD_AGE], "1.3": [PETS]})
    with pytest.raises(tschema.TschemaError, match=r"setup-schema -v 0\.0"):
        tschema.update_schema(sqlite.url, schema_dir=files)
    tschema.setup_schema(sqlite.url, version="0.0")

    assert "no version between 1.1 and 1.3" in messages(
        tschema.update_schema, sqlite.url, schema_dir=files, version="1.1"
    )
    with pytest.raises(tschema.TschemaError, match="can be undone"):
        tschema.update_schema(sqlite.url, schema_dir=files, version="1.0")
    with pytest.raises(tschema.TschemaError, match=r"there is no version 1\.2"):
        tschema.update_schema(sqlite.url, schema_dir=files, version="1.2")

    (files / "v1.0/manifest.json").write_text("applied long ago, and never opened again")
    assert tschema.update_schema(sqlite.url, schema_dir=tmp_path).versions == ["1.3"]


def test_setup_raises_a_version_with_a_warning_and_never_lowers_it(sqlite):
    tschema.setup_schema(sqlite.url, version="1.0")

    assert "without running any statement" in messages(tschema.setup_schema, sqlite.url, version="1.5")
    tschema.setup_schema(sqlite.url, version="1.5")
    tschema.setup_schema(sqlite.url, version="1.2")
    assert [row[:2] for row in history(sqlite)] == [("0", "1.0"), ("0", "1.5")]


def test_only_listed_files_run_and_an_empty_list_just_advances(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [PETS]})
    manifest = {"currversion": "1.1", "MINCOMPATIBLEVERSION": "1.0", "AllowNoCqlFiles": True}
    (files / "v1.1/manifest.json").write_text(json.dumps(manifest))

    tschema.migrate(sqlite.url, schema_dir=files)

    assert (recorded(sqlite), "pets" in sqlite.tables()) == ("1.1", False)


def test_edited_files_warn_but_saving_them_differently_does_not(sqlite, tmp_path):
    files = write_versions(tmp_path / "a", {"1.0": [PEOPLE, PETS]})
    tschema.migrate(sqlite.url, schema_dir=files)
    moved = write_versions(tmp_path / "b", {"1.0": f"\ufeff{PEOPLE};\r\n{PETS};\r\n"})
    assert "changed" not in messages(tschema.migrate, sqlite.url, schema_dir=moved)

    write_versions(tmp_path / "b", {"1.0": [PEOPLE], "1.1": [ADD_AGE]})

    assert "files of version 1.0 have changed" in messages(tschema.migrate, sqlite.url, schema_dir=moved)
    assert recorded(sqlite) == "1.1"


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        ("manifest.json", None, "v1.1/manifest.json: is missing"),
        ("manifest.json", '{\n"CurrVersion": "1.1",,}', "manifest.json:2: is not valid JSON"),
        ("manifest.json", '{"CurrVersion": 1.1}', "CurrVersion must be a string"),
        ("manifest.json", '{"CurrVersion": "1.2", "MinCompatibleVersion": "1.0"}', "the directory is v1.1"),
        ("manifest.json", "[" * 5000, "nested more than 1,000 levels"),
        ("manifest.json", " " * (5 * 2**20 + 1), "larger than 5 MiB"),
        ("manifest.json", {"SchemaUpdateCqlFiles": ["../../../outside.sql"]}, "outside the schema directory"),
        ("manifest.json", {"SchemaUpdateCqlFiles": ["absent.sql"]}, "no such file"),
        ("manifest.json", {"Description": "x" * 256}, "the history holds 255"),
        ("up.sql", "SELECT 1;\nSELECT 'open;", "up.sql:2: the quote ' that opens here is never closed"),
        ("up.sql", "SELECT " + "(" * 1001 + ")" * 1001, "nested more than 1,000 levels"),
        ("up.sql", "-- nothing", "hold no statement"),
        ("up.sql", b"SELECT 1;\nSELECT '\xe9';", "up.sql:2: byte 0xE9 is not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_later_version_stops_the_run_before_anything_is_written(file, content, expected, tmp_path):
    files = write_versions(tmp_path / "schema", {"1.0": [PEOPLE], "1.1": [PETS]})
    (tmp_path / "outside.sql").write_text(PETS)
    path = files / "v1.1" / file
    if isinstance(content, dict):
        content = json.dumps(json.loads(path.read_text()) | content)
    path.unlink()
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    with pytest.raises(tschema.TschemaError) as raised:
        tschema.migrate(f"sqlite:{tmp_path}/new.db", schema_dir=files)

    assert expected in str(raised.value)
    assert not (tmp_path / "new.db").exists()


def test_the_limits_hold_from_both_sides(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE]})
    manifest, script = files / "v1.0/manifest.json", files / "v1.0/up.sql"
    manifest.write_text(manifest.read_text().ljust(5 * 2**20))
    script.write_text(f"SELECT {'(' * 1000}1{')' * 1000};")
    assert tschema.status(sqlite.url, schema_dir=files).pending == ("1.0",)
    assert tschema.migrate(sqlite.url, schema_dir=files, dry_run=True).versions == ["1.0"]

    os.truncate(script, 100 * 2**20)
    assert len(read_bytes(script)) == 100 * 2**20
    os.truncate(script, 100 * 2**20 + 1)
    with pytest.raises(tschema.TschemaError, match="larger than 100 MiB"):
        tschema.migrate(sqlite.url, schema_dir=files)

    for number in range(1, 10_000):
        (files / f"v1.{number}").mkdir()
    assert len(tschema.status(sqlite.url, schema_dir=files).pending) == 10_000
    (files / "v1.10000").mkdir()
    with pytest.raises(tschema.TschemaError, match="the limit is 10,000"):
        tschema.status(sqlite.url, schema_dir=files)


def test_a_wrong_path_is_shown_resolved(cli, sqlite, tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("absent", "empty"):
        result = cli("migrate", "--url", sqlite.url, "-d", name, cwd=tmp_path)
        assert (result.code, str(tmp_path / name) in result.err) == (1, True), result


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "cassandra"])
def test_an_unreachable_server_is_named_without_the_password(scheme, cli):
    address = f"127.0.0.1:{free_port()}"

    result = cli("migrate", "--url", f"{scheme}://someone:sesame-1234@{address}/temporal")

    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1), result
    assert address in result.err
    assert "sesame" not in result.err


def test_a_state_table_from_a_newer_release_is_refused(sqlite, tmp_path):
    files = write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [PETS]})
    tschema.migrate(sqlite.url, schema_dir=files, version="1.0")
    sqlite.execute("UPDATE tschema_state SET format = 3")
    with pytest.raises(tschema.TschemaError, match="from a newer tschema"):
        tschema.migrate(sqlite.url, schema_dir=files)

    sqlite.execute("DROP TABLE tschema_state")
    assert tschema.migrate(sqlite.url, schema_dir=files).versions == ["1.1"]


def test_a_password_option_may_follow_the_command(cli, postgresql, tmp_path):
    result = cli("ping", "--url", postgresql.url, "--password-file", tmp_path / "absent")

    assert (result.code, "cannot read the password file" in result.err) == (1, True), result


def test_a_password_from_a_pipe_serves_every_connection(new_database, cli, tmp_path):
    database = new_database("postgresql", create=False)
    password, files = database.server.password or "unused", write_versions(tmp_path, {"1.0": [PEOPLE]})
    url = database.url.replace(f":{password}@", "@")

    result = cli("migrate", "--url", url, "-d", files, "--password-file", "/dev/stdin", input=password)

    assert (result.code, recorded(database)) == (0, "1.0"), result
