"""Exit statuses and prompts as upstream's, and none of its faults."""

import socket

import psycopg
import pytest

from tests.backends.elasticsearch.indices import stored_template
from tests.cli.upstream.support import CASSANDRA, ELASTICSEARCH, SQL, connected, history, recorded
from tschema import TschemaError
from tschema.api.databases import validate_health
from tschema.cli.upstream import tools
from tschema.cli.upstream.help import command_help
from tschema.cli.upstream.options import _definition, commands_of
from tschema.cli.upstream.parsing import parse
from tschema.cli.upstream.targets import sql_target


@pytest.fixture
def closed_port():
    """It is held, so that no other program can be listening there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("program", "words", "code", "text"),
    [
        (SQL, "", 0, "--connect-attributes, --ca"),
        (SQL, "h setup", 0, "--disable-versioning, -d"),
        (SQL, "diff -help", 0, "Usage: temporal-sql-tool diff"),
        (SQL, "-v", 0, "temporal-sql-tool version 1."),
        (CASSANDRA, "create --h", 0, "--replication-factor, --rf"),
        (ELASTICSEARCH, "--version", 0, "temporal-elasticsearch-tool version 0.0.1\n"),
        (SQL, "-q setup --bogus", 1, "Usage:"),
        (ELASTICSEARCH, "--quiet create-index", 1, "Usage:"),
        (SQL, "-q bogus", 3, "Usage:"),
        (SQL, "help bogus", 3, "Usage:"),
    ],
)
def test_help_and_usage(cli, program, words, code, text):
    result = cli(*words.split(), program=program)
    assert (result.code, text in result.out) == (code, True), result


@pytest.mark.parametrize("tool", [tools.SQL, tools.CASSANDRA, tools.ELASTICSEARCH], ids=lambda tool: tool.name)
def test_every_flag_that_is_handed_on_is_one_of_tschema_s(tool):
    for command in commands_of(tool):
        known = {name for parameter in _definition(command.name).params for name in parameter.opts}
        assert {f"--{flag.name}" for flag in command.flags if flag.forwarded} <= known
        assert "--url" not in command_help(tool, command).split("Flags")[1].split()


def test_quiet_hides_the_failure_of_upstream_s_commands_alone(cli, sqlite):
    run = connected(cli, sqlite)
    run("temporal-sql-tool update -d absent", code=1)
    assert "absent" in run("temporal-sql-tool -q update -d absent").err
    run("TSCHEMA_LOCK_RETRIES=many temporal-sql-tool -q setup -v 0.0", code=1)
    run("temporal-sql-tool -q diff sqlite/v3/temporal", code=2)
    run("temporal-sql-tool -q lint absent.sql", code=1)


def test_only_y_drops(cli, mysql):
    run = connected(cli, mysql)
    for answer in (None, "yes\n"):
        result = run("temporal-sql-tool drop", input=answer)
        assert ("(y/N)" in result.out, "Nothing was dropped" in result.err, mysql.exists()) == (True, True, True)
    run("temporal-sql-tool drop", input="Y\n")
    assert not mysql.exists()
    run("temporal-sql-tool drop -f")


def test_a_stray_word_or_a_dry_run_stops_a_drop(cli, postgresql):
    run = connected(cli, postgresql)
    assert "rather than 'other'" in run("temporal-sql-tool -q drop -f other", code=1).err
    run("TSCHEMA_DRY_RUN=1 temporal-sql-tool drop -f")
    assert "ignoring the word 'foo'" in run("temporal-sql-tool setup foo -v 1.0").err
    assert recorded(postgresql) == ["1.0"]
    run("temporal-sql-tool drop -f {name} -- ignored")
    assert not postgresql.exists()


def test_names_are_quoted_and_a_keyspace_s_is_folded(cli, postgresql, new_database):
    upper = new_database("postgresql", name=postgresql.name.upper() + '";', create=False)
    twin, run = new_database("postgresql", name=upper.name.lower()), connected(cli, upper)
    run("temporal-sql-tool create")
    assert upper.exists()
    run("temporal-sql-tool drop -f")
    assert (upper.exists(), twin.exists()) == (False, True)
    keyspace = new_database("cassandra", create=False)
    run = connected(cli, keyspace)
    run("temporal-cassandra-tool create -k {name} --rf 0", name=keyspace.name.upper())
    assert "It is left as it is" in run("temporal-cassandra-tool create -k {name} --rf 3").err
    run("temporal-cassandra-tool drop -k {name} -f", name=keyspace.name.upper())
    assert not keyspace.exists()


def test_overwrite_reads_first_then_clears_the_current_schema(cli, postgresql, tmp_path):
    postgresql.execute("CREATE SCHEMA app", "CREATE TABLE kept (a int)")
    run = connected(cli, postgresql, tmp_path)
    run.variables["SQL_CONNECT_ATTRIBUTES"] = "search_path=app"
    setup = "temporal-sql-tool setup -v 1.14 -o"
    run(f"{setup} -s postgresql/v12/visibility")
    postgresql.execute("CREATE VIEW app.v AS SELECT run_id FROM app.executions_visibility")
    (tmp_path / "torn.sql").write_text("CREATE TABLE t (a text DEFAULT 'open")
    run(f"{setup} -f torn.sql", code=1)
    assert "app.executions_visibility" in postgresql.tables()
    run(setup)
    assert {name for name in postgresql.tables() if "schema" not in name} == {"kept"}
    assert postgresql.query("SELECT to_regclass('app.v'), to_regproc('app.convert_ts')") == [(None, None)]


def test_a_stamp_is_warned_of_and_a_directory_needs_versions(cli, mysql, tmp_path):
    run = connected(cli, mysql, tmp_path)
    run("temporal-sql-tool setup -v 0.0")
    assert "without running any statement" in run("temporal-sql-tool setup -v v1.5").err
    assert [version for _, version in history(mysql)] == ["0.0", "1.5"]
    (tmp_path / "other").mkdir()
    for words in ("-d .", "-d ''", "-s mysql/v8/temporal -v 1.4", "-d {schema}/mysql/v8/temporal -s mysql/v8/temporal"):
        run(f"temporal-sql-tool update {words}", code=1)
    assert recorded(mysql) == ["1.5"]


def test_on_sqlite_setup_makes_the_file_and_drop_leaves_it(cli, new_database):
    database = new_database("sqlite", create=False)
    run = connected(cli, database, database.path.parent)
    run("temporal-sql-tool create")
    assert not database.exists()
    run("temporal-sql-tool --ca 'cache=private&setup=true&journal_mode=wal' setup -v 0.0")
    run("temporal-sql-tool --db ./{name} setup -v 0.0", name=database.path.name)
    run("temporal-sql-tool --ca mode=ro setup -v 1.0", code=1)
    run("temporal-sql-tool drop -f")
    assert (recorded(database), database.query("PRAGMA journal_mode")) == (["0.0"], [("wal",)])


def test_tschema_s_variables_are_read(cli, postgresql, tmp_path):
    run = connected(cli, postgresql)
    run("temporal-sql-tool setup -v 0.0")
    update = "temporal-sql-tool update -d {schema}/postgresql/v12/temporal/versioned"
    assert "CREATE TABLE" in run(f"TSCHEMA_DRY_RUN=true {update}").out
    assert "exit status 4" in run(f"SQL_PASSWORD= TSCHEMA_PASSWORD_COMMAND='exit 4' {update}", code=1).err
    assert "TSCHEMA_URL is for tschema alone" in run(f"TSCHEMA_URL=sqlite:x TSCHEMA_RELEASE=1.23 {update}").err
    assert recorded(postgresql) == ["1.11"]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (SQL, "--ep 127.0.0.1 -p {} create"),
        (SQL, "--ep 127.0.0.1 -p {} --pl postgres12 create"),
        (CASSANDRA, "--ep 127.0.0.1 -p {} vh"),
        (ELASTICSEARCH, "--ep http://127.0.0.1:{} ping"),
    ],
)
def test_a_failed_connection_gives_its_cause(cli, closed_port, program, words):
    result = cli(*words.format(closed_port).split(), program=program)
    assert (result.code, "Connection refused" in result.err) == (1, True), result


def test_postgresql_on_the_default_port_gets_a_hint(monkeypatch):
    def refuse(**_):
        raise psycopg.OperationalError("connection failed: Connection refused")

    monkeypatch.setattr(psycopg, "connect", refuse)
    with pytest.raises(TschemaError, match="Port 3306 is MySQL's"):
        validate_health(sql_target(parse(tools.SQL, ["--pl", "postgres12", "create"], {})))


def test_a_server_that_says_nothing_times_out(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = cli("--ep", "127.0.0.1", "-p", silent.getsockname()[1], "--ca", "timeout=1s", "create", program=SQL)
    assert (result.code, "did not answer in time" in result.err) == (1, True), result


def test_fail_excuses_the_server_but_not_the_settings(cli, index, closed_port):
    run = connected(cli, index)
    run("temporal-elasticsearch-tool drop-index", code=1)
    run(f"temporal-elasticsearch-tool --ep http://127.0.0.1:{closed_port} setup-schema --fail")
    run("temporal-elasticsearch-tool --aws bogus setup-schema --fail", code=1)
    run("temporal-elasticsearch-tool drop-index --fail -i '{name}*'", code=1)
    run("temporal-elasticsearch-tool drop-index -i ''", code=1)
    assert "no index is created" in run("temporal-elasticsearch-tool create-index -i ''").err
    assert stored_template(index) is None
