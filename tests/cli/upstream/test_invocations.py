"""The command lines of Temporal's Helm chart, Docker images, Makefile and READMEs.

Those that need TLS are in tests/backends/connecting. Where a line leaves out the address, variables supply it.
"""

import pytest

from tests.backends.elasticsearch.indices import LATEST, add_document, bundled, fields, live, stored_template
from tests.cli.upstream.support import Script, connected, history, older_files, recorded, versions


def run_three_times(run, lines, database, store, tmp_path):
    """An install, a redeploy, and a rollback to an older image."""
    for line in lines:
        run(line)
    rows = history(database)
    assert recorded(database) == versions(store)[-1:]
    assert [version for _, version in rows] == ["0.0", *versions(store)]
    for files in ({}, {"schema": older_files(store, tmp_path)}):
        for line in lines:
            run(line, **files)
        assert (recorded(database), history(database)) == (versions(store)[-1:], rows)


@pytest.mark.parametrize(
    ("plugin", "store", "attributes"),
    [
        ("postgres12_pgx", "postgresql/v12/temporal", "connect_timeout=5&sslmode=disable"),
        ("postgres12", "postgresql/v12/visibility", ""),
        ("mysql8", "mysql/v8/visibility", "tx_isolation=READ-COMMITTED&timeout=5s"),
    ],
)
def test_helm_on_sql(cli, new_database, tmp_path, plugin, store, attributes):
    database = new_database(store.partition("/")[0], create=False)
    run = connected(cli, database)
    run.variables |= {"SQL_PLUGIN": plugin, "SQL_TLS": "false", "SQL_CONNECT_ATTRIBUTES": attributes}
    lines = [
        "temporal-sql-tool create-database",
        "temporal-sql-tool setup-schema -v 0.0",
        f"temporal-sql-tool update-schema --schema-dir {{schema}}/{store}/versioned",
    ]
    run_three_times(run, lines, database, store, tmp_path)
    assert run("temporal-sql-tool diff --format json").json["differences"] == []


def test_helm_on_cassandra(cli, new_database, tmp_path):
    keyspace = new_database("cassandra", create=False)
    run = connected(cli, keyspace)
    run.variables |= {"CASSANDRA_USER": "", "CASSANDRA_PASSWORD": ""}
    lines = [
        "temporal-cassandra-tool create -k {name} --replication-factor 1 --datacenter datacenter1",
        "temporal-cassandra-tool setup-schema -v 0.0",
        "temporal-cassandra-tool update-schema --schema-dir {schema}/cassandra/temporal/versioned",
    ]
    run_three_times(run, lines, keyspace, "cassandra/temporal", tmp_path)
    assert replication(keyspace) == {"class": "NetworkTopologyStrategy", "datacenter1": "1"}


def test_helm_on_elasticsearch(cli, index):
    run = connected(cli, index)
    run.variables |= {"ES_USER": "", "ES_PWD": ""}
    # An older image has an older tschema, which TSCHEMA_RELEASE stands in for.
    for number, release in enumerate(("", "", "TSCHEMA_RELEASE=1.29"), 1):
        run(f"{release} temporal-elasticsearch-tool update-schema --index ''")
        assert index.exists() == (number > 1)
        run(f"{release} temporal-elasticsearch-tool create-index")
        run(f"{release} temporal-elasticsearch-tool update-schema --index {{name}}")
        add_document(index, number, WorkflowId="w")
        assert fields(live(index)).keys() == fields(stored_template(index)).keys() == fields(bundled(LATEST)).keys()
    assert index.request("GET", f"/{index.name}/_count")["count"] == 3
    assert auto_create(index) is None


def test_docker_and_the_makefile_on_cassandra(cli, new_database):
    keyspace = new_database("cassandra", create=False)
    run = Script(cli, keyspace, "CASSANDRA_PORT={port}")
    empty = "CASSANDRA_ENABLE_TLS= CASSANDRA_TLS_CERT= CASSANDRA_TLS_KEY= CASSANDRA_TLS_CA="
    assert run(f"{empty} temporal-cassandra-tool --ep {{host}} validate-health").err == ""
    run("temporal-cassandra-tool --ep {host} create -k {name} --rf 1")
    assert replication(keyspace) == {"class": "SimpleStrategy", "replication_factor": "1"}
    run("temporal-cassandra-tool --ep {host} -k {name} setup-schema -v 0.0")
    run("temporal-cassandra-tool -ep {host} -k {name} update-schema -d ./schema/cassandra/temporal/versioned -v 1.13")
    assert recorded(keyspace) == ["1.13"]
    run("temporal-cassandra-tool --ep {host} -k {name} update-schema -d {schema}/cassandra/temporal/versioned")
    assert recorded(keyspace) == versions("cassandra/temporal")[-1:]
    run("CASSANDRA_SEEDS={host} temporal-cassandra-tool drop -k {name} -f")
    assert not keyspace.exists()
    run("CASSANDRA_SEEDS={host} temporal-cassandra-tool create-Keyspace -k {name}")
    assert keyspace.exists()


def test_docker_the_makefile_and_the_readme_on_mysql(cli, new_database):
    database = new_database("mysql", create=False)
    run = Script(cli, database, "MYSQL_SEEDS={host} MYSQL_PORT={port} SQL_USER={user} SQL_PASSWORD={password}")
    login = "temporal-sql-tool -u {user} --pw {password} --pl mysql8 --db {name}"
    run(
        "temporal-sql-tool --plugin mysql8 --ep {host} -u {user} -p {port} "
        "--connect-attributes tx_isolation=READ-COMMITTED --db {name} create"
    )
    assert database.query("SELECT @@character_set_database") == [("utf8mb4",)]
    run(f"{login} setup -v 0.0")
    run("SQL_DATABASE={name} temporal-sql-tool update -schema-dir schema/mysql/v8/temporal/versioned -v 1.2")
    assert recorded(database) == ["1.2"]
    run(
        "temporal-sql-tool --ep {host} -p {port} --plugin mysql8 --db {name} "
        "update-schema --schema-name mysql/v8/temporal -- any trailing words"
    )
    run("SQL_DATABASE={name} temporal-sql-tool update -schema-dir schema/mysql/v8/temporal/versioned")
    assert recorded(database) == versions("mysql/v8/temporal")[-1:]
    run(f"{login} drop -f")
    assert not database.exists()
    run("temporal-sql-tool --database {name} create-database")
    run(f"{login} setup -v 0.0")
    run(f"{login} update-schema -d ./schema/mysql/v8/visibility/versioned")
    assert recorded(database) == versions("mysql/v8/visibility")[-1:]


def test_docker_and_the_makefile_on_postgresql(cli, postgresql):
    run = Script(cli, postgresql, "MYSQL_SEEDS={host}")
    result = run(
        "SQL_PASSWORD={password} temporal-sql-tool --plugin postgres12 --ep {host} -u {user} -p {port} --db {name} "
        "--tls=false --tls-disable-host-verification=false --tls-cert-file '' --tls-key-file '' --tls-ca-file '' "
        "--tls-server-name '' setup-schema -v 0.0"
    )
    assert (recorded(postgresql), "warning" in result.err) == (["0.0"], False)
    run("temporal-sql-tool -u {user} --pw {password} -p {port} --pl postgres12 --db {name} setup -v 0.0")
    assert len(history(postgresql)) == 1


def test_docker_the_makefile_and_the_readme_on_elasticsearch(cli, index):
    run = Script(cli, index)
    tool = "temporal-elasticsearch-tool -ep http://{host}:{port}"
    run("temporal-elasticsearch-tool --ep http://{host}:{port} --user u --password p setup-schema")
    assert (auto_create(index), bool(stored_template(index))) == ("false", True)
    assert "does not exist" in run(f"{tool} drop-index --index {{name}} --fail").err
    run(f"{tool} create-index --index {{name}}")
    assert fields(live(index)).keys() == fields(bundled(LATEST)).keys()
    run(f"TSCHEMA_DRY_RUN=1 {tool} drop-index --index {{name}}")
    assert index.exists()
    run(f"{tool} drop-index --index {{name}} --fail")
    assert not index.exists()
    keys = "AWS_ACCESS_KEY_ID=AKIDTEST AWS_SECRET_ACCESS_KEY=not-real AWS_EC2_METADATA_DISABLED=true"
    line = "ES_SERVER=http://{host}:{port} AWS_REGION=us-east-1 temporal-elasticsearch-tool --aws environment ping"
    assert "answers" in run(f"{keys} {line}").out


@pytest.mark.parametrize("backend", ["mysql", "postgresql", "sqlite"])
def test_upstream_s_tests_set_up_from_a_file(cli, new_database, tmp_path, backend):
    database = new_database(backend)
    database.execute("CREATE TABLE old (a int)")
    (tmp_path / "schema.sql").write_text("CREATE TABLE t (a int);")
    run = connected(cli, database, tmp_path)
    run("temporal-sql-tool --db {name} -q setup-schema -f schema.sql -version 1.0 -o")
    assert (recorded(database), database.tables() & {"t", "old"}) == (["1.0"], {"t"})
    run("temporal-sql-tool --db {name} -q setup-schema -f schema.sql -d -o")
    assert database.tables() == {"t"}


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("mysql", "--plugin mysql create-database -database {name}"),
        ("postgresql", "--plugin postgres create --db {name}"),
    ],
)
def test_the_spellings_of_older_charts(cli, new_database, backend, words):
    database = new_database(backend, create=False)
    connected(cli, database)(f"SQL_DATABASE=another temporal-sql-tool {words}")
    assert database.exists()


def replication(keyspace):
    query = "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = %s"
    ((stored,),) = keyspace.server.query(query, keyspace.name)
    return dict(stored) | {"class": stored["class"].rpartition(".")[2]}


def auto_create(index):
    return index.request("GET", "/_cluster/settings?flat_settings=true")["persistent"].get("action.auto_create_index")
