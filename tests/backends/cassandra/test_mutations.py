"""One change to a live keyspace is exactly one finding, and the repair script undoes it or says why it cannot."""

import random
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.backends.cassandra.models import BACKEND, connect, mismatches, parsed, statements, summary
from tschema.compare.schemas import compare

SHOP = (Path(__file__).parent / "shop.cql").read_text()
EXPECTED = parsed(SHOP)
HITS = "DROP TABLE hits; CREATE TABLE hits ({}) WITH compression = {{'enabled': false}} AND compaction = {} {}"
LEVELLED = "{'class': 'LeveledCompactionStrategy'}"
VIEW = "DROP MATERIALIZED VIEW products_by_colour; "
PLUS = "FUNCTION plus(a int, b int) {} ON NULL INPUT RETURNS int LANGUAGE java AS '{}'"
TOTAL = "AGGREGATE total(int) SFUNC plus STYPE int INITCOND {}"


class Case(NamedTuple):
    sql: str
    #: Change, kind, table, name and attributes, with `-` for no table; a line for each finding.
    found: str
    note: bool = False
    #: Words of the reason, where no statement can undo it.
    cannot: str = ""


def tuning(table, name, value):
    return Case(f"ALTER TABLE {table} WITH {name} = {value}", f"changed table {table} {table} options.{name}", True)


def hits(columns, found, cannot="", order=""):
    return Case(HITS.format(columns, LEVELLED, order), found, cannot=cannot)


def index(name, definition, table, attributes):
    return Case(f"DROP INDEX {name}; CREATE INDEX {name} ON {definition}", f"changed index {table} {name} {attributes}")


CASES = [
    Case("CREATE TABLE more (k int PRIMARY KEY)", "extra table more more"),
    Case("DROP TABLE hits", "missing table hits hits"),
    Case("DROP TABLE orders", "missing table orders orders"),
    Case("DROP TABLE customers", "missing table customers customers"),
    Case('ALTER TABLE orders ADD "New" set<int> STATIC', "extra column orders New"),
    Case("ALTER TABLE products ADD more int", "extra column products more"),
    Case("ALTER TABLE orders DROP owner", "missing column orders owner"),
    Case('ALTER TABLE customers DROP "select"', "missing column customers select"),
    Case("ALTER TABLE customers DROP pair", "missing column customers pair"),
    Case("ALTER TABLE customers DROP home", "missing column customers home", cannot="cannot come back"),
    Case("ALTER TABLE hits DROP n", "missing column hits n", cannot="never be added again"),
    Case("ALTER TABLE customers ADD more point", "extra column customers more", cannot="not frozen"),
    Case(
        'ALTER TABLE customers DROP "select"; ALTER TABLE customers ADD "select" text',
        "changed column customers select type",
        cannot="cannot turn",
    ),
    Case(
        "ALTER TABLE customers DROP key; ALTER TABLE customers ADD key text MASKED WITH DEFAULT",
        "changed column customers key options.mask",
    ),
    Case(
        "ALTER TABLE hits RENAME hour TO at",
        "changed table hits hits clustering_key\nmissing column hits hour\nextra column hits at",
    ),
    hits(
        "page text, hour timestamp, n counter STATIC, PRIMARY KEY (page, hour)",
        "changed column hits n options.static",
        "cannot turn",
    ),
    hits(
        "page text, hour timestamp, n counter, PRIMARY KEY ((page, hour))",
        "changed table hits hits partition_key clustering_key",
        "primary key",
    ),
    hits(
        "page text, hour timestamp, n counter, PRIMARY KEY (page, hour)",
        "changed table hits hits clustering_key",
        "primary key",
        "AND CLUSTERING ORDER BY (hour DESC)",
    ),
    Case("ALTER TABLE customers WITH comment = ''", "changed table customers customers comment"),
    Case(
        "ALTER TABLE orders WITH default_time_to_live = 0", "changed table orders orders options.default_time_to_live"
    ),
    tuning("customers", "gc_grace_seconds", 5),
    tuning("customers", "compaction", "{'class': 'UnifiedCompactionStrategy'}"),
    tuning("hits", "compression", "{'class': 'DeflateCompressor'}"),
    tuning("hits", "bloom_filter_fp_chance", 0.01),
    tuning("orders", "caching", "{'keys': 'ALL'}"),
    tuning("orders", "speculative_retry", "'ALWAYS'"),
    tuning("products", "read_repair", "'NONE'"),
    tuning("products", "min_index_interval", 64),
    Case("CREATE INDEX ON orders (total)", "extra index orders orders_total_idx"),
    Case("DROP INDEX by_state", "missing index orders by_state"),
    Case("DROP INDEX whole_items", "missing index orders whole_items"),
    index("prefs_keys", "customers (ENTRIES(prefs))", "customers", "keys"),
    index("customers_name_idx", "customers (key)", "customers", "keys"),
    index("customers_name_idx", "customers (name) USING 'sai'", "customers", "method"),
    index("by_state", "orders (state) USING 'sai'", "orders", "options.case_sensitive"),
    Case("CREATE TYPE more (a frozen<point>)", "extra type - more"),
    Case("DROP TYPE unused", "missing type - unused"),
    Case("ALTER TYPE point RENAME lat TO y", "changed type - point fields"),
    Case("ALTER TYPE point ADD z int", "changed type - point fields", cannot="cannot be dropped"),
    Case(VIEW, "missing view products_by_colour products_by_colour"),
    Case(
        VIEW + "CREATE MATERIALIZED VIEW products_by_colour AS SELECT * FROM products WHERE colour IS NOT NULL AND sku "
        "IS NOT NULL AND size IS NOT NULL PRIMARY KEY (colour, sku, size) WITH comment = 'For browsing'",
        "changed view products_by_colour products_by_colour query",
    ),
    Case(
        "ALTER MATERIALIZED VIEW products_by_colour WITH comment = 'x'",
        "changed view products_by_colour products_by_colour comment",
    ),
    Case(
        "ALTER MATERIALIZED VIEW products_by_colour WITH gc_grace_seconds = 9",
        "changed view products_by_colour products_by_colour options.gc_grace_seconds",
        note=True,
    ),
    Case("CREATE OR REPLACE " + PLUS.format("CALLED", "return a;"), "changed function - plus(int,_int) body"),
    Case(
        f"DROP AGGREGATE total; DROP FUNCTION plus; CREATE {PLUS.format('RETURNS NULL', 'return a + b;')}; "
        f"CREATE {TOTAL.format(0)}",
        "changed function - plus(int,_int) options.called_on_null_input",
    ),
    Case("CREATE OR REPLACE " + TOTAL.format(1), "changed function - total(int) body"),
    Case("DROP AGGREGATE total", "missing function - total(int)"),
]


def run(connection, text):
    for statement in statements(text):
        connection.query(statement.sql)


def lines(differences):
    return "\n".join(" ".join((part or "-").replace(" ", "_") for part in each) for each in summary(differences))


def repairs_for(comparison):
    noted = [note.difference for note in comparison.notes if note.difference]
    return BACKEND.repair([*comparison.differences, *noted], comparison.expected, comparison.actual)


def check(connection, case):
    run(connection, case.sql)
    comparison = compare(EXPECTED, BACKEND.inspect(connection))
    noted = lines(note.difference for note in comparison.notes if note.difference)
    assert (lines(comparison.differences), noted) == (("", case.found) if case.note else (case.found, "")), case.sql
    assert comparison.unchecked == ()
    repairs = repairs_for(comparison)
    if case.cannot:
        assert [(each.sql, case.cannot in each.remark) for each in repairs] == [(None, True)], case.sql
        return
    for repair in repairs:
        assert repair.destructive or "DROP" not in repair.sql.split()
        connection.query(repair.sql)
    assert mismatches(EXPECTED, BACKEND.inspect(connection)) == [], case.sql


def test_changes_that_can_be_undone_in_a_random_order(cassandra):
    cases = [case for case in CASES if not case.cannot]
    random.Random(4).shuffle(cases)
    with connect(cassandra) as connection:
        run(connection, SHOP)
        for case in cases:
            check(connection, case)


@pytest.mark.parametrize("case", [case for case in CASES if case.cannot], ids=lambda case: case.found)
def test_changes_that_no_statement_can_undo(case, cassandra):
    with connect(cassandra) as connection:
        run(connection, SHOP)
        check(connection, case)


def test_cdc_is_drift_unless_the_node_hides_it(cassandra):
    sql = "CREATE TABLE t (k int PRIMARY KEY) WITH cdc = {}"
    wanted = parsed(sql.format("true"))
    assert lines(compare(wanted, parsed(sql.format("false"))).differences) == "changed table t t options.cdc"
    with connect(cassandra) as connection:
        connection.query(sql.format("true"))
        assert compare(wanted, BACKEND.inspect(connection)).differences == ()


def test_a_whole_schema_is_built_and_removed_in_an_order_that_runs(cassandra):
    with connect(cassandra) as connection:
        for wanted in (EXPECTED, parsed("")):
            for repair in repairs_for(compare(wanted, BACKEND.inspect(connection))):
                connection.query(repair.sql)
            assert mismatches(wanted, BACKEND.inspect(connection)) == []
