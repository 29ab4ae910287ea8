"""Every other test trusts these fixtures, so the ways in which they could hide a failure are pinned here."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.servers import Cli
from tests.servers.postgresql import PostgreSQL, PostgreSQLServer

ROOT = Path(__file__).parents[2]
PYTHON = Path(sys.executable).name


def test_statements_run_verbatim_in_the_database(database):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t (id, v) VALUES (1, '100%s; ?')")
    assert database.query("SELECT id, v FROM t") == [(1, "100%s; ?")]
    assert database.tables() == {"t"}


def test_a_database_is_dropped_despite_an_open_connection(database):
    database.connect()
    assert database.exists()
    database.drop()
    assert not database.exists()


def test_an_index_is_left_to_the_test_and_dropped_through_its_alias(elasticsearch):
    assert not elasticsearch.exists()
    elasticsearch.request("PUT", f"/behind_{elasticsearch.name}", {"aliases": {elasticsearch.name: {}}})
    assert elasticsearch.exists()
    elasticsearch.drop()
    assert elasticsearch.request("GET", f"/behind_{elasticsearch.name}*") == {}


def test_clients_of_pgbouncer_share_a_session(postgresql, pgbouncer):
    pooler = PostgreSQLServer.at(pgbouncer(postgresql, pool_size=1))
    with pooler.connect(postgresql.name) as first, pooler.connect(postgresql.name) as second:
        first.execute("SET work_mem = '77MB'")
        assert second.execute("SHOW work_mem").fetchone() == ("77MB",)


def test_a_traceback_fails_the_test(cli):
    with pytest.raises(pytest.fail.Exception, match="printed a traceback"):
        cli("-c", "1 / 0", program=PYTHON)


def test_the_developers_variables_do_not_reach_the_program(cli, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "inherited")
    seen = cli("-c", "import json, os; print(json.dumps(dict(os.environ)))", program=PYTHON, env={"SQL_PORT": 1}).json
    assert "PGPASSWORD" not in seen
    assert seen["SQL_PORT"] == "1"


@pytest.mark.parametrize(("ci", "code"), [("true", 1), (None, 0)])
def test_a_missing_server_skips_except_in_ci(cli, tmp_path, ci, code):
    test = tmp_path / "test_one.py"
    test.write_text("def test_one(mysql): pass")
    env = {"CI": ci, "PATH": "", "PYTHONPATH": ROOT, "TSCHEMA_TEST_CACHE": tmp_path, "TSCHEMA_TEST_DOCKER": "0"}
    result = cli(
        "-p", "tests.conftest", "-rs", "--basetemp", tmp_path / "own", test, program="pytest", env=env, cwd=tmp_path
    )
    assert result.code == code, result
    assert "set TSCHEMA_TEST_MYSQL_URL, start Docker, or install micromamba" in result.out


def run_pytest(cli, folder, source, *arguments, **env):
    (folder / "test_one.py").write_text(f"import pytest\n{source}")
    return cli("-p", "tests.conftest", *arguments, program="pytest", env={"PYTHONPATH": ROOT, **env}, cwd=folder).out


@pytest.mark.parametrize(("marker", "variable"), [("thorough", "TSCHEMA_TEST_ALL"), ("facts", "TSCHEMA_TEST_FACTS")])
def test_a_run_says_what_it_leaves_out(cli, tmp_path, marker, variable):
    source = f"@pytest.mark.{marker}\ndef test_one(): pass"

    without = run_pytest(cli, tmp_path, source)

    assert f"marked {marker}, which need {variable}" in without
    assert "1 deselected" in without
    assert "1 passed" in run_pytest(cli, tmp_path, source, **{variable: 1})


def test_the_quick_tests_are_those_with_no_server(cli, tmp_path):
    source = "def test_one(database): pass\ndef test_two(sqlite): pass\ndef test_three(sqlite, mysql): pass"

    out = run_pytest(cli, tmp_path, source, "--collect-only", "-q", "-m", "not slow")

    assert re.findall("::(test_.*)", out.partition("\n\n")[0]) == ["test_one[sqlite]", "test_two"]


def test_the_seed_is_the_commit_unless_one_is_given(cli, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "one"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:12]
    source = "def test_one(sample_seed): assert not sample_seed"

    assert f"again, set TSCHEMA_TEST_SEED={commit}\n" in run_pytest(cli, tmp_path, source)
    assert "again, set TSCHEMA_TEST_SEED=7\n" in run_pytest(cli, tmp_path, source, TSCHEMA_TEST_SEED=7)


@pytest.mark.slow
def test_a_private_server_keeps_its_rows_over_a_crash():
    with PostgreSQL({"work_mem": "9MB"}) as server:
        database = server.database()
        database.execute("CREATE TABLE t AS SELECT 1 AS id")
        server.kill()
        server.start()
        assert database.query("SELECT id, current_setting('work_mem') FROM t") == [(1, "9MB")]
        assert "automatic recovery" in server.log
    assert not server.directory.exists()


def test_a_server_does_not_outlive_a_killed_test_run(pg_bin):
    script = "from tests.servers.postgresql import *; s = PostgreSQL().start(); print(s.directory, s.port); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], cwd=ROOT, text=True, **pipes) as owner:
        directory, port = owner.stdout.readline().split()
        owner.kill()
    deadline = time.monotonic() + 60
    while Path(directory).exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not Path(directory).exists()
    assert subprocess.run([pg_bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]).returncode == 2


@pytest.mark.parametrize(
    "arguments", [("lint", "-", "--dialect", "sqlite"), ("status", "--url", "sqlite:é.db"), ("x",)]
)
def test_a_fork_answers_as_the_executable_does(arguments, tmp_path, cli):
    forked, executed = (
        Cli(cli.home, forks)(*arguments, input="CREATE TABLE é (a int);", cwd=tmp_path) for forks in (True, False)
    )
    assert forked == executed
    assert forked.code


def test_a_fork_that_does_not_end_fails_the_test(cli, tmp_path):
    os.mkfifo(never_written := tmp_path / "schema.sql")
    with pytest.raises(pytest.fail.Exception, match="did not end"):
        Cli(cli.home, forks=True)("lint", never_written, timeout=0.2)
