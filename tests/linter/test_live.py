"""The rules that read a live server."""

import json
import threading
import time
import uuid
from types import SimpleNamespace

import pytest

import tschema
from tests.linter.support import run
from tests.servers.database import fetch
from tschema.backends.base.health import Replication
from tschema.linter.rules import RULES


def found(database, *rules, **options):
    result = tschema.lint(database.url, select=rules, **options)
    return [(finding.severity, finding.table or finding.name) for finding in result.findings]


def test_an_index_that_is_still_being_built_is_not_invalid(postgresql):
    postgresql.execute("CREATE TABLE t (x int)")
    writer = postgresql.connect()
    with writer.transaction():
        fetch(writer, "INSERT INTO t VALUES (1)")
        build = threading.Thread(target=postgresql.execute, args=["CREATE INDEX CONCURRENTLY ON t (x)"])
        build.start()
        while not postgresql.query("SELECT 1 FROM pg_index WHERE NOT indisvalid") and build.is_alive():
            time.sleep(0.02)
        assert found(postgresql, "invalid-index") == []
    build.join()


def test_the_index_of_a_partitioned_parent_is_not_invalid(postgresql):
    run(
        postgresql,
        "CREATE TABLE t (x int) PARTITION BY LIST (x); CREATE TABLE p PARTITION OF t DEFAULT;"
        "CREATE INDEX ON ONLY t (x)",
    )
    assert found(postgresql, "invalid-index") == []


def test_a_pending_version_may_validate_a_constraint(postgresql, versions):
    directory = versions(
        "CREATE TABLE t (x int); ALTER TABLE t ADD CONSTRAINT c CHECK (x > 0) NOT VALID",
        "ALTER TABLE t VALIDATE CONSTRAINT c",
    )
    tschema.migrate(postgresql.url, schema_dir=directory, version="1.0")
    assert found(postgresql, "unvalidated-constraint") == [("warning", "t")]
    assert tschema.lint(directory, url=postgresql.url, pending=True).findings == ()


def test_postgresql_counters_are_held_against_their_columns(postgresql):
    run(
        postgresql,
        """CREATE TABLE calm (id smallserial); SELECT setval('calm_id_seq', 24000);
        CREATE TABLE near (id smallint GENERATED ALWAYS AS IDENTITY); SELECT setval('near_id_seq', 25000);
        CREATE SEQUENCE wide; CREATE TABLE narrow (id int DEFAULT nextval('wide')); SELECT setval('wide', 2000000000);
        CREATE SEQUENCE round MAXVALUE 10 CYCLE; SELECT setval('round', 10);
        CREATE SEQUENCE unused START 10 MAXVALUE 10""",
    )
    assert found(postgresql, "sequence-overflow") == [("error", "narrow"), ("warning", "near")]


def test_mysql_counters(mysql):
    for name, type_ in (("calm", "tinyint unsigned"), ("near", "tinyint")):
        mysql.execute(
            f"CREATE TABLE {name} (id {type_} AUTO_INCREMENT PRIMARY KEY)", f"INSERT INTO {name} VALUES (100)"
        )
    assert found(mysql, "sequence-overflow") == [("warning", "near")]


def test_what_a_role_may_not_read_is_skipped_not_clean(postgresql):
    role = f"{postgresql.name}_reader"
    postgresql.execute("CREATE TABLE t (id smallserial)", f"CREATE ROLE {role} LOGIN PASSWORD 'reader'")
    try:
        url = f"postgresql://{role}:reader@{postgresql.server.address}/{postgresql.name}"
        (skipped,) = tschema.lint(url).skipped
    finally:
        postgresql.execute(f"DROP ROLE {role}")
    assert (skipped.what, "t_id_seq" in skipped.reason) == ("sequence-overflow", True)


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_an_unused_index_needs_old_enough_statistics(new_database, write, backend):
    database = new_database(backend)
    run(
        database,
        """CREATE TABLE t (id int PRIMARY KEY, x int, u int UNIQUE, up int);
        CREATE INDEX idle ON t (x); CREATE INDEX backing ON t (up);
        ALTER TABLE t ADD FOREIGN KEY (up) REFERENCES t (id); INSERT INTO t (id) VALUES (1)""",
    )
    young, old = (
        tschema.lint(database.url, select=["unused-index"], config=write("c.yaml", f"rules: {{unused-index: {days}}}"))
        for days in ("{min_days: 99999}", "{min_days: 0}")
    )
    assert (young.findings, [entry.what for entry in young.skipped]) == ((), ["unused-index"])
    assert [finding.name for finding in old.findings] == ["idle"]


def test_sqlite_rows_that_break_a_foreign_key_are_sought_only_on_request(sqlite):
    run(sqlite, "CREATE TABLE t (id integer PRIMARY KEY, up int REFERENCES t); INSERT INTO t VALUES (1, 1)")
    assert found(sqlite, "sqlite-fk-violation") == []
    sqlite.execute("INSERT INTO t VALUES (2, 9)")
    assert found(sqlite, "sqlite-fk-violation") == [("error", "t")]
    assert found(sqlite, "live") == []


def test_replication_on_one_node(cassandra):
    def rules():
        return [(finding.rule, finding.severity) for finding in tschema.lint(cassandra.url).findings]

    def replicate(settings):
        cassandra.execute(f"ALTER KEYSPACE {cassandra.name} WITH replication = {settings}")

    ((datacenter,),) = cassandra.query("SELECT data_center FROM system.local")
    replicate({"class": "SimpleStrategy", "replication_factor": 1})
    assert rules() == [("cql-replication-factor", "note"), ("cql-simple-strategy", "note")]
    replicate({"class": "NetworkTopologyStrategy", datacenter: 3})
    assert rules() == [("cql-replication-factor", "error")]


def judged(rule, *facts):
    """What a rule makes of facts that would take several nodes to bring about."""
    live = SimpleNamespace(read=lambda _: facts)
    return [problem.severity or RULES[rule].severity for problem in RULES[rule].check(live)]


@pytest.mark.parametrize(
    ("factors", "severities"),
    [({"a": 3, "b": 0}, []), ({"a": 2}, ["warning"]), ({"b": 3}, ["error"]), ({"a": 3, "A": 3}, ["error"])],
)
def test_replication_in_two_datacenters(factors, severities):
    nodes = {"a": 3, "b": 2}
    assert judged("cql-replication-factor", Replication("k", "NetworkTopologyStrategy", factors, nodes)) == severities
    assert judged("cql-simple-strategy", Replication("k", "SimpleStrategy", {None: 3}, nodes)) == ["error"]


def test_nodes_that_disagree():
    assert judged("cql-schema-disagreement", {"v1": ["node1"], "v2": ["node2"]}) == ["error"]


def test_index_health(new_database):
    # Under another name than Temporal's, whose template would adjust the replicas.
    index = new_database("elasticsearch", name=f"health_{uuid.uuid4().hex}")
    index.request("PUT", f"/{index.name}")

    def after(settings):
        index.request("PUT", f"/{index.name}/_settings", settings)
        return [(finding.severity, finding.name) for finding in tschema.lint(index.url, select=["live"]).findings]

    assert after({"number_of_replicas": 0}) == []
    assert after({"number_of_replicas": 30}) == [("warning", "shards")]
    assert after({"number_of_replicas": 0, "blocks.write": True}) == [("warning", "block")]


def test_a_pending_template_is_held_against_the_live_index(new_database, write):
    index = new_database("elasticsearch", name=f"pending_{uuid.uuid4().hex}")
    first, second = {"a": {"type": "text"}}, {"a": {"type": "keyword"}, "b": {"type": "long"}}
    index.request("PUT", f"/{index.name}", {"mappings": {"properties": first}})
    for number, fields in enumerate((first, second), 1):
        template = {"index_patterns": ["pending_*"], "mappings": {"properties": fields}}
        path = write(f"es/versioned/v{number}/index_template_v7.json", json.dumps(template))
    result = tschema.lint(path.parents[2], url=index.url, pending=True, ignore=["live"])
    assert result.inherited  # The index's dynamic mapping is not new.
    assert [(finding.rule, finding.columns) for finding in result.findings] == [("es-mapping-conflict", ("a",))]
