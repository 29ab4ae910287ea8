"""Cases beyond each rule's own example: other ways to fire, and near misses."""

import json

import pytest

P, M, S, C = "postgresql", "mysql", "sqlite", "cassandra"
PARENTS = "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);"
WIDE = "CREATE TABLE w (x int NOT NULL, y int NOT NULL, PRIMARY KEY (x, y));"
A, B = "a_id int NOT NULL REFERENCES a (id)", "b_id int NOT NULL REFERENCES b (id)"
TENANCY = "conventions: {tenant_table: a, tenant_column: a_id}"
ONE_TO_MANY = "conventions: {cardinality: [{parent: a, child: t, kind: '1:N'%s}]}"


def t(columns, *then):
    return f"CREATE TABLE t ({columns}); " + "".join(f"{statement}; " for statement in then)


# By rule: the dialect, the schema, how many findings, and any configuration.
CASES = {
    "domain-coverage": [
        (P, PARENTS, 1, "domains: {Main: [A, B, gone]}"),
        (P, PARENTS, 0),
    ],
    "primary-key": [
        (M, t("x int NOT NULL UNIQUE"), 1),
        (P, "CREATE TABLE t (x int PRIMARY KEY) PARTITION BY LIST (x); CREATE TABLE t1 PARTITION OF t DEFAULT", 0),
        (S, "CREATE VIRTUAL TABLE t USING fts5(body)", 0),
        (P, "CREATE TABLE schema_update_history (x int); CREATE TABLE tschema_state (x int)", 0),
    ],
    "fk-index": [
        (S, PARENTS + t(f"x int, {A}", "CREATE INDEX i ON t (x, a_id)"), 1),
        (P, PARENTS + t(f"x int, {A}", "CREATE INDEX ON t (a_id) WHERE x > 0"), 1),
        (P, PARENTS + t(A, "CREATE INDEX ON t (a_id) WHERE (a_id IS NOT NULL)"), 0),
        (P, PARENTS + t(f"x int, {A}, PRIMARY KEY (a_id, x)"), 0),
        (P, WIDE + t("x int, y int, FOREIGN KEY (x, y) REFERENCES w", "CREATE INDEX ON t (y, x)"), 0),
        (M, PARENTS + t("a_id int, FOREIGN KEY (a_id) REFERENCES a (id)"), 0),
    ],
    "fk-nullable": [
        (P, WIDE + t("x int NOT NULL, y int, FOREIGN KEY (x, y) REFERENCES w"), 1),
        (P, PARENTS + t("x int REFERENCES a, y int REFERENCES b"), 0, "conventions: {exclusive_arcs: {t: [x, y]}}"),
        (P, PARENTS + t("x int REFERENCES a ON DELETE SET NULL"), 0),
    ],
    "fk-on-delete": [(P, PARENTS + t(f"{A} ON DELETE RESTRICT, {B}"), 0, TENANCY), (P, PARENTS + t(A), 0)],
    "cardinality": [
        (P, PARENTS + t(B), 1, ONE_TO_MANY % ""),
        (P, PARENTS + t(f"{A} UNIQUE"), 1, ONE_TO_MANY % ""),
        (P, PARENTS + t(A), 1, ONE_TO_MANY % ", columns: []"),
        (P, PARENTS + t(f"{A}, x int REFERENCES a"), 1, ONE_TO_MANY % ""),
        (P, PARENTS + t(f"{A}, x int REFERENCES a"), 0, ONE_TO_MANY % ", columns: [x]"),
    ],
    "undocumented-relationship": [(P, PARENTS + t(A), 0)],
    "natural-key": [
        (P, t("x int, y int, UNIQUE (x, y)"), 1, "conventions: {natural_keys: {t: [x]}}"),
        (
            P,
            t("x int, y int", "CREATE UNIQUE INDEX ON t (y, x) WHERE x > 0"),
            0,
            "conventions: {natural_keys: {t: [x, y]}}",
        ),
    ],
    "junction-uniqueness": [
        (S, PARENTS + t(f"id int PRIMARY KEY, {A}, {B}, role text, created_at date"), 1),
        (P, PARENTS + t(f"{A}, {B}, x int, y int"), 0),
        (P, PARENTS + t(f"{A} UNIQUE, {B}"), 0),
        (P, PARENTS + t(f"{A}, b_id int REFERENCES b"), 0),
        (P, PARENTS + t(f"{A}, {B}, position int, PRIMARY KEY (a_id, position)"), 0),
        (P, PARENTS + t(f"id int PRIMARY KEY, {A}, {B}, body text"), 0),
        (P, PARENTS + t(f"{A}, {B}"), 0, TENANCY),
    ],
    "undocumented-enum": [
        (M, t("order_status varchar(32), kind char(1)"), 2),
        (P, t("x int, status text, CHECK (status <> '' OR x > 0)"), 1),
        (P, t("status varchar(33), state int, kind bytea, status_note text, content_type text"), 0),
        (M, t("status enum('a', 'b')"), 0),
        (S, t("state text PRIMARY KEY"), 0),
    ],
    "soft-delete-unique": [
        (P, t("id int PRIMARY KEY, x int, deleted_at date, UNIQUE (x, deleted_at)"), 0),
        (M, t("x int, deleted_at date, alive int AS (IF(deleted_at IS NULL, 1, NULL)), UNIQUE (x, alive)"), 0),
        (M, t("x int UNIQUE, deleted_at date"), 1),
    ],
    "polymorphic-reference": [
        (P, t("queue_type int, message_id int"), 0),
        (P, PARENTS + t(f"a_type text, {A}"), 0),
        (P, "CREATE TABLE users (user_id int PRIMARY KEY, user_type text)", 0),
    ],
    "exclusive-arc": [
        (P, PARENTS + t("created_by int REFERENCES a, y int REFERENCES b"), 0),
        (P, PARENTS + t("x int REFERENCES a CHECK (x > 0), y int REFERENCES b"), 1),
    ],
    "timestamp-tz": [(P, t("x timestamp(3) PRIMARY KEY, y date, z time, w timestamptz"), 1), (M, t("x timestamp"), 0)],
    "money-float": [
        (M, t("net float, total_fee double"), 2),
        (P, t("network real, rate real, tax_rate real, price numeric"), 0),
    ],
    "tenant-derivable": [(P, PARENTS + t(A) + "CREATE TABLE u (id int REFERENCES b)", 0, TENANCY)],
    "tenant-unscoped": [
        (P, PARENTS, 0, "conventions: {tenant_table: a, global_tables: [b]}"),
        (P, PARENTS, 0, TENANCY + "\ndomains: {Shared: {tables: [a, b], tenant_scoped: false}}"),
    ],
    "rls-missing": [(P, t("tenant_id int"), 0), (P, t("x int"), 0, "conventions: {require_rls: true}")],
    "rls-no-policy": [(P, t("tenant_id int"), 0, "conventions: {require_rls: true}")],
    "orphan-table": [
        (P, t("id int PRIMARY KEY, up int REFERENCES t"), 0),
        (P, PARENTS, 2, "tables: {a: Described.}"),
        (P, PARENTS, 0, "conventions: {no_foreign_keys: true}"),
    ],
    "singleton-table": [
        (P, t("id int CHECK (id = 1)"), 1, "conventions: {singleton_tables: [t]}"),
        (P, t("id int PRIMARY KEY CHECK (id > 0)"), 1, "conventions: {singleton_tables: [t]}"),
    ],
    "fk-cycle": [(P, t("id int PRIMARY KEY, up int REFERENCES t"), 0)],
    "blast-radius": [
        (P, PARENTS + "".join(f"CREATE TABLE c{n} ({A});" for n in range(5)), 1),
        (P, PARENTS + "".join(f"CREATE TABLE c{n} ({A}, x int REFERENCES a);" for n in range(4)), 0),
    ],
    "wide-table": [(P, t(", ".join(f"c{n} int" for n in range(width))), int(width == 30)) for width in (29, 30)],
    "redundant-index": [
        (M, t("x int, KEY i (x), KEY j (x)"), 1),
        (S, t("x int UNIQUE", "CREATE INDEX i ON t (x)"), 1),
        (M, t("x varchar(9), y int, KEY i (x(3)), KEY j (x, y)"), 0),
        *(
            (P, t("x text, y text, z text", "CREATE INDEX ON t (x, y)", index), 0)
            for index in (
                "CREATE UNIQUE INDEX ON t (x)",
                "CREATE INDEX ON t (y)",
                "CREATE INDEX ON t USING hash (x)",
                "CREATE INDEX ON t (x, y DESC)",
                "CREATE INDEX ON t (x) WHERE y IS NULL",
                "CREATE INDEX ON t (lower(x))",
                'CREATE INDEX ON t (x COLLATE "C")',
                "CREATE INDEX ON t (x text_pattern_ops)",
                "CREATE INDEX ON t (x) INCLUDE (z)",
            )
        ),
    ],
    "fk-target": [
        (S, "CREATE TABLE p (x int);" + t("x int REFERENCES p (x)"), 1),
        (S, PARENTS + t("x bigint REFERENCES a"), 0),
        (
            P,
            "CREATE TABLE p (x serial UNIQUE, y text UNIQUE);"
            + t("x int REFERENCES p (x), y varchar REFERENCES p (y)"),
            0,
        ),
        (
            P,
            PARENTS + "CREATE TABLE t AS SELECT max(id) AS x FROM a; ALTER TABLE t ADD FOREIGN KEY (x) REFERENCES a",
            0,
        ),
    ],
    "narrow-serial-key": [
        (M, t("id int AUTO_INCREMENT PRIMARY KEY"), 1),
        (P, t("shard_id int PRIMARY KEY, x bigserial"), 0),
    ],
    "identifier-length": [
        (P, t(f"{'é' * 32} int"), 1),
        (P, t(f"{'x' * 63} int UNIQUE"), 0),
        (M, t(f"{'x' * 65} int"), 1),
        (M, t(f"{'é' * 64} int"), 0),
    ],
    "pg-json-column": [(M, t("x json"), 0)],
    "pg-policy-inactive": [
        (P, t("tenant_id int", "CREATE POLICY p ON t USING (true)"), 0, "conventions: {require_rls: true}")
    ],
    "pg-definer-search-path": [(P, "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'", 0)],
    "mysql-legacy-storage": [
        (M, t("x text CHARACTER SET utf8mb3"), 1),
        (M, t("x text, y text CHARACTER SET ascii, z text CHARACTER SET binary"), 0),
    ],
    "mysql-timestamp-range": [(M, t("x timestamp(6) NULL, y datetime, z date"), 1)],
    "sqlite-nullable-key": [
        (S, t("id int PRIMARY KEY"), 1),
        (S, t("id integer PRIMARY KEY"), 0),
        (S, "CREATE TABLE t (id text PRIMARY KEY) WITHOUT ROWID; CREATE TABLE u (id text PRIMARY KEY) STRICT", 0),
    ],
    "pg-legacy-type": [(P, t("a money, b timetz, c serial, d char(1)"), 3)],
    "inconsistent-id-type": [(P, t("id int, x_id varchar(5)") + "CREATE TABLE u (id text, x_id varchar(9))", 0)],
    "too-many-indexes": [
        (P, t(", ".join(f"c{n} int UNIQUE" for n in range(many))), int(many == 16)) for many in (15, 16)
    ],
    "missing-description": [(P, t("x int"), 0, "tables: {T: Things.}"), (S, "-- Things.\n" + t("x int"), 0)],
    "naming-convention": [
        (P, t('"Mixed" int'), 0),
        (P, t('"Mixed" int'), 1, "conventions: {naming: {column: '[a-z]+'}}"),
    ],
    "cql-secondary-index": [
        (
            C,
            t(
                "k int PRIMARY KEY, v text",
                "CREATE CUSTOM INDEX ON t (v) USING 'org.apache.cassandra.index.sasi.SASIIndex'",
            ),
            1,
        )
    ],
    "cql-list-column": [(C, t("k int PRIMARY KEY, v frozen<list<int>>, m map<int, int>"), 0)],
    "cql-few-partitions": [(C, t("k tinyint PRIMARY KEY"), 1), (C, t("k smallint PRIMARY KEY"), 0)],
    "cql-unbounded-partition": [
        (C, "CREATE TABLE t (k int, at timeuuid, PRIMARY KEY (k, at)) WITH default_time_to_live = 9", 0),
        (C, t("k int, bucket int, at timeuuid, PRIMARY KEY ((k, bucket), at)"), 0),
    ],
    "cql-expiry-settings": [
        (C, "CREATE TABLE t (k int PRIMARY KEY) WITH compaction = {'class': 'TimeWindowCompactionStrategy'}", 1),
        (C, "CREATE TABLE t (k int PRIMARY KEY) WITH gc_grace_seconds = 10800", 0),
    ],
}


@pytest.mark.parametrize(
    ("rule", "case"),
    [pytest.param(rule, case, id=f"{rule}-{n}") for rule, cases in CASES.items() for n, case in enumerate(cases)],
)
def test_findings(lint, rule, case):
    dialect, schema, expected, *config = case
    result = lint(dialect, schema, *config, select=["default", rule])
    rules = [finding.rule for finding in result.findings]
    assert "syntax-error" not in rules
    assert rules.count(rule) == expected, result.findings


def fields(count, kind="keyword"):
    return {f"f{number}": {"type": kind} for number in range(count)}


def nested(depth):
    return {"f": {"properties": nested(depth - 1)} if depth > 1 else {"type": "keyword"}}


@pytest.mark.parametrize(
    ("mappings", "settings", "rules"),
    [
        ({"dynamic": True}, {}, ["es-dynamic-mapping"]),
        *(({"dynamic": value}, {}, []) for value in (False, "false", "strict", "runtime")),
        ({"properties": fields(800)}, {}, ["es-field-limit"]),
        ({"properties": fields(799)}, {}, []),
        ({"properties": fields(800)}, {"index": {"mapping.total_fields.limit": 2000}}, []),
        ({"properties": fields(40, "nested")}, {}, ["es-field-limit"]),
        ({"properties": nested(16)}, {}, ["es-field-limit"]),
        ({"properties": nested(15)}, {}, []),
        ({"_source": {"enabled": False}}, {}, ["es-costly-option"]),
        ({}, {"index.number_of_replicas": "0", "auto_expand_replicas": "0-all"}, []),
        ({}, {"index.number_of_replicas": "0", "auto_expand_replicas": False}, ["es-no-replicas"]),
    ],
)
def test_elasticsearch(lint, mappings, settings, rules):
    template = {"index_patterns": ["logs-*"], "settings": settings, "mappings": {"dynamic": "strict"} | mappings}
    assert [finding.rule for finding in lint("elasticsearch", json.dumps(template)).findings] == rules


def test_the_two_tenant_rules_are_numbered_table_by_table(lint):
    schema = f"{PARENTS} CREATE TABLE c (id int PRIMARY KEY, {A}); CREATE TABLE d (c_id int REFERENCES c); {t('x int')}"
    result = lint(P, schema, TENANCY, select=["tenant-*"])
    numbered = sorted((finding.id, finding.table, finding.rule) for finding in result.findings)
    assert [entry[1:] for entry in numbered] == [
        ("b", "tenant-unscoped"),
        ("d", "tenant-derivable"),
        ("t", "tenant-unscoped"),
    ]


@pytest.mark.parametrize(("components", "count"), [({"composed_of": ["base"]}, 0), ({}, 1)])
def test_a_composed_template_may_leave_dynamic_to_its_components(lint, components, count):
    template = {"index_patterns": ["a*"], "template": {"mappings": {"properties": {}}}} | components
    assert len(lint("elasticsearch", json.dumps(template), select=["es-dynamic-mapping"]).findings) == count


def test_a_child_wider_than_its_parent_is_not_told_to_narrow(lint):
    (finding,) = lint(P, PARENTS + t("a_id bigint REFERENCES a"), select=["fk-target"]).findings
    assert finding.fix == "Widen the parent's column to match."
