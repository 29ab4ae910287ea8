"""Histories whose statements do not commute end, with merging allowed, as their versions say."""

import pytest

import tschema
from tests.migration.support import recorded, unfinished_business
from tests.safety.test_resume import Upgrade

T = ["CREATE TABLE t (id int PRIMARY KEY, a int, b int)", "INSERT INTO t VALUES (1, 10, 100)"]
PRICES = [
    "CREATE TABLE items (id int PRIMARY KEY, price numeric)",
    "INSERT INTO items VALUES (1, 9.99)",
    "CREATE TABLE orders (id int PRIMARY KEY, total numeric)",
    "INSERT INTO orders VALUES (1, 9.99)",
]
IN_CENTS = "ALTER TABLE items ALTER price TYPE bigint USING price * 100"


def widen(column, table="t"):
    return f"ALTER TABLE {table} ALTER {column} TYPE bigint"


def total_of(promise):
    body = "'SELECT sum(price) FROM items WHERE id = $1'"
    return f"CREATE FUNCTION total_of(int) RETURNS numeric LANGUAGE sql {promise} AS {body}"


def block(statement):
    return f"DO $$ BEGIN IF random() < 2 THEN {statement}; END IF; END $$"


#: The versions, a query, and its rows.
POSTGRESQL = {
    **{
        f"a {promise} function in USING": (
            [
                [*PRICES, total_of(promise)],
                [IN_CENTS],
                ["ALTER TABLE orders ALTER total TYPE bigint USING total_of(id)"],
                [widen("id", "items")],
            ],
            "SELECT total FROM orders",
            [(999,)],
        )
        for promise in ("STABLE", "IMMUTABLE")
    },
    "a function in a default": (
        [
            [*PRICES, total_of("STABLE")],
            [IN_CENTS],
            ["ALTER TABLE orders ADD cents int DEFAULT total_of(1)"],
            [widen("id", "items")],
        ],
        "SELECT cents FROM orders",
        [(999,)],
    ),
    "a function in VALUES": (
        [[*PRICES, total_of("STABLE")], [IN_CENTS], ["CREATE TABLE s AS VALUES (total_of(1))"], [widen("id", "items")]],
        "SELECT * FROM s",
        [(999,)],
    ),
    "a guarded drop after a block": (
        [T, [block("ALTER TABLE t ADD c int")], [widen("a"), "ALTER TABLE t DROP IF EXISTS c"], [widen("b")]],
        "SELECT * FROM t",
        [(1, 10, 100)],
    ),
    "a guarded add after a block": (
        [T, [block("ALTER TABLE t DROP b")], [widen("a"), "ALTER TABLE t ADD IF NOT EXISTS b int"], [widen("id")]],
        "SELECT * FROM t",
        [(1, 10, None)],
    ),
    "two changes of type after a block": (
        [
            T,
            [block("ALTER TABLE t ALTER a TYPE numeric USING a + 0.6")],
            [widen("a")],
            ["ALTER TABLE t ALTER a TYPE numeric"],
        ],
        "SELECT a FROM t",
        [(11,)],
    ),
    "a virtual column": (
        [
            ["CREATE TABLE t (id int PRIMARY KEY, b int)", "INSERT INTO t VALUES (1, 2)"],
            [widen("id"), "ALTER TABLE t ADD f int GENERATED ALWAYS AS (b * 2) VIRTUAL"],
            ["ALTER TABLE t ADD h int GENERATED ALWAYS AS (b + 100) STORED", "ALTER TABLE t ADD n int DEFAULT 7"],
            [widen("f")],
        ],
        "SELECT h, n FROM t",
        [(102, 7)],
    ),
    **{
        f"from {old} to {new}": (
            [
                [*T, "CREATE DOMAIN status AS text DEFAULT 'new'"],
                [f"ALTER TABLE t ADD st {old}", widen("a")],
                [f"ALTER TABLE t ALTER st TYPE {new}", widen("b")],
            ],
            "SELECT st FROM t",
            [(value,)],
        )
        for old, new, value in (("status", "text", "new"), ("text", "status", None))
    },
    "a sequence that is set": (
        [
            [*T, "CREATE SEQUENCE sq"],
            ["ALTER TABLE t ADD no bigint DEFAULT nextval('sq')"],
            ["SELECT setval('sq', 1000)"],
            [widen("a")],
        ],
        "SELECT no FROM t",
        [(1,)],
    ),
    "a sequence drawn on by a column that is dropped": (
        [
            [*T, "CREATE SEQUENCE sq"],
            ["ALTER TABLE t ADD no bigint DEFAULT nextval('sq')"],
            ["ALTER TABLE t DROP no", widen("a")],
        ],
        "SELECT nextval('sq')",
        [(2,)],
    ),
    "a name with a dot": (
        [
            [*T, "CREATE SCHEMA o", "CREATE TABLE o.t AS TABLE t", 'CREATE TABLE "o.t" AS TABLE t'],
            [widen("id", '"o.t"')],
            [widen("a", '"o.t"') + " USING a * 100"],
        ],
        'SELECT x.a, y.a FROM "o.t" x, o.t y',
        [(1000, 10)],
    ),
    "USING reads a column that was converted": (
        [T, [f"{widen('a')} USING a * 2"], [f"{widen('b')} USING a + b"]],
        "SELECT b FROM t",
        [(120,)],
    ),
}
MYSQL = {
    "a stored column": (
        [
            [
                "CREATE TABLE t (id int PRIMARY KEY, p decimal(10,2), g decimal(10,2) AS (p * 2) STORED)",
                "INSERT INTO t (id, p) VALUES (1, 1.55)",
            ],
            ["ALTER TABLE t MODIFY p decimal(10,0)"],
            ["ALTER TABLE t MODIFY g decimal(10,2)"],
        ],
        "SELECT g FROM t",
        [(4,)],
    ),
    "a default that reads a column": (
        [
            ["CREATE TABLE t (id int PRIMARY KEY, p decimal(10,2))", "INSERT INTO t VALUES (1, 1.5)"],
            ["ALTER TABLE t ADD q decimal(10,2) DEFAULT (p * 3)"],
            ["ALTER TABLE t MODIFY p decimal(10,0)"],
        ],
        "SELECT q FROM t",
        [(4.5,)],
    ),
}
CASES = [("postgresql", name) for name in POSTGRESQL] + [("mysql", name) for name in MYSQL]


@pytest.mark.parametrize(("backend", "name"), CASES)
def test_the_rows_are_those_of_the_versions(backend, name, new_database, tmp_path):
    versions, query, rows = (POSTGRESQL | MYSQL)[name]
    upgrade = Upgrade(new_database(backend), tmp_path, *versions)

    upgrade()

    assert upgrade.database.query(query) == rows


PEOPLE = [
    "CREATE TABLE t (id int PRIMARY KEY, email varchar(20), zip varchar(20), old int)",
    "CREATE UNIQUE INDEX u ON t (email)",
    "INSERT INTO t VALUES (1, 'a@x', 'n/a', 1), (2, 'b@x', 'n/a', 2)",
]


@pytest.mark.parametrize(
    ("backend", "failing", "later"),
    [
        (
            "postgresql",
            ["ALTER TABLE t ALTER zip TYPE int USING zip::int"],
            [widen("id"), "DROP INDEX u", "CREATE UNIQUE INDEX u ON t (lower(email))"],
        ),
        (
            "postgresql",
            [
                "ALTER TABLE t ADD r float DEFAULT extract(epoch FROM clock_timestamp())",
                "CREATE UNIQUE INDEX ON t (zip)",
            ],
            [widen("id"), "ALTER TABLE t DROP old", "DROP INDEX u"],
        ),
        ("postgresql", [widen("id"), "ALTER TABLE t ADD n int NOT NULL"], ["ALTER TABLE t DROP n", widen("old")]),
        (
            "mysql",
            ["ALTER TABLE t MODIFY id bigint", "CREATE UNIQUE INDEX z ON t (zip)"],
            ["DROP INDEX z ON t", "DROP INDEX u ON t", "ALTER TABLE t MODIFY old bigint"],
        ),
    ],
)
def test_a_version_that_fails_on_the_rows_holds_back_all_that_later_ones_remove(
    backend, failing, later, new_database, tmp_path
):
    upgrade = Upgrade(new_database(backend), tmp_path, PEOPLE, failing, later)

    with pytest.raises(tschema.TschemaError, match="failed at"):
        upgrade()

    assert recorded(upgrade.database) == "1.0"
    assert upgrade.database.query("SELECT old FROM t ORDER BY id") == [(1,), (2,)]
    with pytest.raises(Exception, match=r"(?i)duplicate"):
        upgrade.database.execute("INSERT INTO t (id, email) VALUES (3, 'a@x')")


def test_a_merged_statement_that_fails_leaves_nothing(postgresql, tmp_path):
    upgrade = Upgrade(
        postgresql, tmp_path, PEOPLE, ["ALTER TABLE t ALTER zip TYPE int USING zip::int"], [widen("id"), "DROP INDEX u"]
    )

    with pytest.raises(tschema.TschemaError, match="invalid input syntax"):
        upgrade()

    assert not tschema.diff(url=postgresql.url, schema_dir=upgrade.files).differences
    assert not unfinished_business(postgresql)


def test_a_null_that_a_version_refuses_is_not_given_a_value_by_a_copy(mysql, tmp_path):
    first = ["CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL, b int)", "INSERT INTO t (id) VALUES (1)"]
    later = ["ALTER TABLE t MODIFY at timestamp NOT NULL"], ["ALTER TABLE t MODIFY b bigint"]
    upgrade = Upgrade(mysql, tmp_path, first, *later)

    with pytest.raises(tschema.TschemaError, match="Invalid use of NULL"):
        upgrade()


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_a_later_version_removes_nothing_from_the_recorded_one(backend, new_database, tmp_path):
    wider = "ALTER TABLE t ALTER {} TYPE bigint" if backend == "postgresql" else "ALTER TABLE t MODIFY {} bigint"
    second = [wider.format("id"), "ALTER TABLE t DROP zip", "ALTER TABLE t ADD CONSTRAINT small CHECK (old < 2)"]
    upgrade = Upgrade(new_database(backend), tmp_path, PEOPLE, [wider.format("old")], second)

    with pytest.raises(tschema.TschemaError, match="small"):
        upgrade()

    assert recorded(upgrade.database) == "1.1"
