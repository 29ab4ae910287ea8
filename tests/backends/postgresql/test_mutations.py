"""One change to a live database shows as exactly that change, and the repair script takes it back."""

import random

import pytest

from tests.backends.postgresql.support import BACKEND, found, parsed
from tschema.compare.attributes import compared_fields
from tschema.compare.schemas import compare
from tschema.model.schema import Function, Sequence, Type, View
from tschema.model.table import Check, Column, ForeignKey, Index, Policy, Table, Trigger

BASE = """
CREATE SCHEMA side;
CREATE EXTENSION pg_trgm;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN code AS text DEFAULT 'x' CONSTRAINT short CHECK (length(VALUE) < 9);
CREATE DOMAIN spare AS int;
CREATE SEQUENCE tickets;
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n * 2';
CREATE FUNCTION idle(n int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE owners (id int PRIMARY KEY, other int UNIQUE, name varchar(20) NOT NULL DEFAULT 'nobody');
CREATE TABLE keepers (id int PRIMARY KEY);
CREATE TABLE pets (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, number serial, owner int CONSTRAINT owned REFERENCES owners,
    name text, weight int CONSTRAINT heavy CHECK (weight > 0), mood mood, code code, loose int,
    doubled int GENERATED ALWAYS AS (twice(weight)) STORED
);
CREATE INDEX by_name ON pets (name, weight) WHERE weight > 1;
CREATE INDEX by_owner ON pets (owner);
CREATE INDEX by_doubled ON pets (doubled);
CREATE TRIGGER stamped BEFORE UPDATE ON pets FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE POLICY light ON pets USING (weight < 5);
CREATE VIEW names AS SELECT name FROM owners WHERE id > 0;
CREATE VIEW loud AS SELECT upper(name) AS name FROM names;
CREATE TABLE side.events (at date NOT NULL, what text CHECK (what <> '')) PARTITION BY RANGE (at);
CREATE TABLE side.early PARTITION OF side.events FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE INDEX by_day ON side.events (at);
CREATE TABLE bare (a int, b int);
CREATE TABLE heir (a int, b int);
CREATE TABLE typed (a int, b text);
CREATE TYPE form AS (a int, b text);
CREATE INDEX by_sum ON heir ((a + b));
CREATE INDEX by_a ON heir (a);
CLUSTER heir USING by_a;
CREATE MATERIALIZED VIEW kept AS SELECT 'a'::text AS a, 1.5 AS n;
CREATE EXTENSION hstore VERSION '1.5';
CREATE FUNCTION many() RETURNS SETOF int LANGUAGE sql COST 0.5 ROWS 1000 AS 'SELECT 1';
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
CREATE TYPE span AS RANGE (subtype = float8, subtype_opclass = float8_ops);
CREATE TYPE letters AS RANGE (subtype = text);
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON keepers FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TRIGGER audit AFTER INSERT ON side.events FOR EACH ROW EXECUTE FUNCTION stamp();
INSERT INTO owners VALUES (1, 1, 'one');
INSERT INTO pets (owner, name, weight) VALUES (1, 'rex', 3);
"""
PETS = "ALTER TABLE pets "
KEY = PETS + "DROP CONSTRAINT owned, ADD CONSTRAINT owned FOREIGN KEY "
BY_NAME = "DROP INDEX by_name; CREATE INDEX by_name ON pets "
BY_OWNER = "DROP INDEX by_owner; CREATE "
TRIGGER = "DROP TRIGGER stamped ON pets; CREATE TRIGGER stamped "
POLICY = "DROP POLICY light ON pets; CREATE POLICY light ON pets "
IDLE = "DROP FUNCTION idle; CREATE "
DETACH = "ALTER TABLE side.events DETACH PARTITION side.early"

#: The change, and what a diff says of it, with semicolons between. A third member is the oldest server to try it on.
MUTATIONS = [
    ("CREATE SCHEMA more", "extra schema more"),
    ("DROP EXTENSION pg_trgm", "missing extension pg_trgm"),
    ("CREATE TABLE more (id serial PRIMARY KEY)", "extra sequence more_id_seq; extra table more"),
    ("DROP TABLE pets", "missing sequence pets_id_seq; missing sequence pets_number_seq; missing table pets"),
    ("DROP TABLE side.early", "missing table side.early"),
    ("DROP TABLE bare; CREATE VIEW bare AS SELECT 1 a", "missing table bare; extra view bare"),
    ("COMMENT ON TABLE pets IS 'x'", "changed table pets comment"),
    (PETS + "ENABLE ROW LEVEL SECURITY", "changed table pets row_security"),
    (PETS + "FORCE ROW LEVEL SECURITY", "changed table pets options.force_row_security"),
    (PETS + "SET (fillfactor = 50)", "changed table pets options.fillfactor"),
    (PETS + "SET UNLOGGED", "changed table pets options.unlogged"),
    (PETS + "REPLICA IDENTITY FULL", "changed table pets options.replica_identity"),
    ("ALTER TABLE heir INHERIT bare", "changed table heir options.inherits"),
    (
        f"{DETACH}; ALTER TABLE side.events ATTACH PARTITION side.early "
        "FOR VALUES FROM ('2020-01-02') TO ('2021-01-01')",
        "changed table side.early partition_bound",
    ),
    ("COMMENT ON SCHEMA side IS 'x'", "changed schema side comment"),
    ("COMMENT ON SCHEMA public IS 'x'", "changed schema public comment"),
    ("ALTER TABLE typed OF form", "changed table typed options.of"),
    ("ALTER TABLE owners DISABLE TRIGGER ALL", "changed table owners options.foreign_key_triggers"),
    (
        PETS + "DISABLE TRIGGER ALL; ALTER TABLE pets ENABLE TRIGGER USER",
        "changed table pets options.foreign_key_triggers",
    ),
    (PETS + "ALTER name SET (n_distinct = -0.5)", "changed column pets.name options.n_distinct"),
    ("ALTER INDEX by_sum ALTER 1 SET STATISTICS 5", "changed index heir.by_sum options.statistics of 1"),
    ("ALTER TABLE heir SET WITHOUT CLUSTER", "changed index heir.by_a options.clustered"),
    (
        "ALTER TABLE side.early DISABLE TRIGGER audit",
        "changed trigger side.events.audit options.enabled on side.early",
    ),
    ("ALTER TABLE side.events DISABLE TRIGGER audit", "changed trigger side.events.audit options.enabled"),
    (
        "ALTER TABLE ONLY side.events DISABLE TRIGGER audit",
        "changed trigger side.events.audit options.enabled options.enabled on side.early",
        13,
    ),
    (
        "DROP TRIGGER late ON keepers; "
        "CREATE CONSTRAINT TRIGGER late AFTER INSERT ON keepers FROM bare FOR EACH ROW EXECUTE FUNCTION stamp()",
        "changed trigger keepers.late options.from_table",
    ),
    ("COMMENT ON POLICY light ON pets IS 'x'", "changed policy pets.light comment"),
    ("COMMENT ON COLUMN names.name IS 'x'", "changed view names options.comment of name"),
    ("ALTER VIEW names ALTER name SET DEFAULT 'x'", "changed view names options.default of name"),
    ("ALTER MATERIALIZED VIEW kept ALTER a SET STATISTICS 5", "changed view kept options.statistics of a"),
    ("ALTER MATERIALIZED VIEW kept ALTER a SET (n_distinct = 5)", "changed view kept options.n_distinct of a"),
    ("ALTER MATERIALIZED VIEW kept ALTER n SET STORAGE EXTENDED", "changed view kept options.storage of n", 16),
    ("ALTER SEQUENCE tickets SET UNLOGGED", "changed sequence tickets options.unlogged", 15),
    ("ALTER FUNCTION idle COST 5", "changed function idle(integer) options.cost"),
    ("ALTER FUNCTION many COST 100 ROWS 5", "changed function many() options.cost options.rows"),
    ("ALTER FUNCTION idle SUPPORT textlike_support", "changed function idle(integer) options.support"),
    (
        "CREATE OR REPLACE AGGREGATE total(int) (sfunc = int4pl, stype = int, parallel = safe, sortop = <, "
        "finalfunc_modify = shareable)",
        "changed function total(integer) options.parallel options.sortop options.finalfunc_modify",
    ),
    (
        "CREATE OR REPLACE AGGREGATE total(int) "
        "(sfunc = int4pl, stype = int, msfunc = int4pl, minvfunc = int4mi, mstype = int, minitcond = '0')",
        "changed function total(integer) options.minitcond options.minvfunc options.msfunc options.mstype",
    ),
    (
        "DROP TYPE span; CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi)",
        "changed type span options.subtype_diff",
    ),
    (
        'DROP TYPE letters; CREATE TYPE letters AS RANGE (subtype = text, collation = "C")',
        "changed type letters options.collation",
    ),
    (
        "DROP TYPE letters; CREATE TYPE letters AS RANGE (subtype = text, subtype_opclass = text_pattern_ops)",
        "changed type letters options.subtype_opclass",
    ),
    (
        DETACH,
        "changed table side.early partition_of partition_bound; changed index side.early.early_at_idx options.parent; "
        "extra check side.early.events_what_check",
    ),
    (PETS + "ADD more int", "extra column pets.more"),
    (PETS + "DROP loose", "missing column pets.loose"),
    (PETS + "RENAME loose TO lost", "missing column pets.loose; extra column pets.lost"),
    (PETS + "DROP number", "missing sequence pets_number_seq; missing column pets.number"),
    ("ALTER TABLE side.events ADD more int", "extra column side.events.more; extra column side.early.more"),
    (
        "ALTER TABLE side.events DROP what",
        "missing column side.events.what; missing check side.events.events_what_check; missing column side.early.what",
    ),
    (PETS + "ALTER loose TYPE text", "changed column pets.loose type"),
    (
        "DROP VIEW loud, names; ALTER TABLE owners ALTER name TYPE varchar(30); "
        "CREATE VIEW names AS SELECT name FROM owners WHERE id > 0; "
        "CREATE VIEW loud AS SELECT upper(name) AS name FROM names",
        "changed column owners.name type",
    ),
    (PETS + 'ALTER name TYPE text COLLATE "C"', "changed column pets.name collation"),
    (PETS + "ALTER name SET NOT NULL", "changed column pets.name nullable"),
    ("ALTER TABLE owners ALTER name DROP NOT NULL", "changed column owners.name nullable"),
    ("ALTER TABLE owners ALTER name SET DEFAULT 'Nobody'", "changed column owners.name default"),
    ("ALTER TABLE owners ALTER name DROP DEFAULT", "changed column owners.name default"),
    (PETS + "ALTER loose SET DEFAULT 0", "changed column pets.loose default"),
    (PETS + "ALTER number DROP DEFAULT", "changed column pets.number identity"),
    (PETS + "ALTER id SET GENERATED BY DEFAULT", "changed column pets.id identity"),
    (PETS + "ALTER id DROP IDENTITY", "missing sequence pets_id_seq; changed column pets.id identity"),
    (
        PETS + "ALTER number DROP DEFAULT; DROP SEQUENCE pets_number_seq; "
        "ALTER TABLE pets ALTER number ADD GENERATED ALWAYS AS IDENTITY (START 2)",
        "changed sequence pets_number_seq options.start; changed column pets.number identity",
    ),
    (
        PETS + "DROP doubled, ADD doubled int GENERATED ALWAYS AS (weight * 3) STORED; "
        "CREATE INDEX by_doubled ON pets (doubled)",
        "changed column pets.doubled generated",
    ),
    (PETS + "ALTER doubled DROP EXPRESSION", "changed column pets.doubled generated stored", 13),
    (PETS + "ALTER name SET STORAGE MAIN", "changed column pets.name options.storage"),
    (PETS + "ALTER name SET STATISTICS 5", "changed column pets.name options.statistics"),
    (PETS + "ALTER name SET COMPRESSION pglz", "changed column pets.name options.compression", 14),
    ("COMMENT ON COLUMN pets.name IS 'x'", "changed column pets.name comment"),
    ("DROP INDEX by_name", "missing index pets.by_name"),
    ("CREATE INDEX more ON pets (loose)", "extra index pets.more"),
    ("ALTER INDEX by_owner RENAME TO other", "missing index pets.by_owner; extra index pets.other"),
    ("DROP INDEX side.by_day", "missing index side.events.by_day; missing index side.early.early_at_idx"),
    (
        "CREATE INDEX ON side.events (what)",
        "extra index side.events.events_what_idx; extra index side.early.early_what_idx",
    ),
    (BY_NAME + "(weight, name) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + "(name DESC, weight) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + "(name NULLS FIRST, weight) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + "(name text_pattern_ops, weight) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + '(name COLLATE "C", weight) WHERE weight > 1', "changed index pets.by_name keys"),
    (BY_NAME + "(name bpchar_ops, weight) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + "(lower(name), weight) WHERE weight > 1", "changed index pets.by_name keys"),
    (BY_NAME + "(name, weight) WHERE weight > 2", "changed index pets.by_name predicate"),
    (BY_OWNER + "UNIQUE INDEX by_owner ON pets (owner)", "changed index pets.by_owner unique"),
    (BY_OWNER + "INDEX by_owner ON pets USING hash (owner)", "changed index pets.by_owner method"),
    (BY_OWNER + "INDEX by_owner ON pets (owner) INCLUDE (name)", "changed index pets.by_owner include"),
    ("ALTER INDEX by_owner SET (fillfactor = 50)", "changed index pets.by_owner options.fillfactor"),
    (
        "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'by_owner'::regclass",
        "changed index pets.by_owner valid",
    ),
    ("COMMENT ON INDEX by_owner IS 'x'", "changed index pets.by_owner comment"),
    (
        "ALTER TABLE owners DROP CONSTRAINT owners_pkey CASCADE, ADD CONSTRAINT owners_pkey UNIQUE (id); "
        "ALTER TABLE pets ADD CONSTRAINT owned FOREIGN KEY (owner) REFERENCES owners (id)",
        "changed index owners.owners_pkey constraint",
    ),
    (PETS + "DROP CONSTRAINT owned", "missing foreign_key pets.owned"),
    (KEY + "(loose) REFERENCES owners", "changed foreign_key pets.owned columns"),
    ("INSERT INTO keepers VALUES (1);" + KEY + "(owner) REFERENCES keepers", "changed foreign_key pets.owned parent"),
    (KEY + "(owner) REFERENCES owners (other)", "changed foreign_key pets.owned parent_columns"),
    (KEY + "(owner) REFERENCES owners ON DELETE CASCADE", "changed foreign_key pets.owned on_delete"),
    (KEY + "(owner) REFERENCES owners ON UPDATE RESTRICT", "changed foreign_key pets.owned on_update"),
    (KEY + "(owner) REFERENCES owners MATCH FULL", "changed foreign_key pets.owned options.match"),
    (KEY + "(owner) REFERENCES owners NOT VALID", "changed foreign_key pets.owned valid"),
    (PETS + "ALTER CONSTRAINT owned DEFERRABLE", "changed foreign_key pets.owned deferrable"),
    ("COMMENT ON CONSTRAINT owned ON pets IS 'x'", "changed foreign_key pets.owned comment"),
    (PETS + "ADD CONSTRAINT more CHECK (true)", "extra check pets.more"),
    (PETS + "DROP CONSTRAINT heavy, ADD CONSTRAINT heavy CHECK (weight >= 0)", "changed check pets.heavy expression"),
    (
        PETS + "DROP CONSTRAINT heavy, ADD CONSTRAINT heavy CHECK (weight > 0) NOT VALID",
        "changed check pets.heavy valid",
    ),
    (
        PETS + "DROP CONSTRAINT heavy, ADD CONSTRAINT heavy CHECK (weight > 0) NO INHERIT",
        "changed check pets.heavy options.no_inherit",
    ),
    ("COMMENT ON CONSTRAINT heavy ON pets IS 'x'", "changed check pets.heavy comment"),
    ("DROP TRIGGER stamped ON pets", "missing trigger pets.stamped"),
    (TRIGGER + "AFTER UPDATE ON pets FOR EACH ROW EXECUTE FUNCTION stamp()", "changed trigger pets.stamped timing"),
    (
        TRIGGER + "BEFORE UPDATE OF name ON pets FOR EACH ROW EXECUTE FUNCTION stamp()",
        "changed trigger pets.stamped events",
    ),
    (TRIGGER + "BEFORE UPDATE ON pets EXECUTE FUNCTION stamp()", "changed trigger pets.stamped each_row"),
    (TRIGGER + "BEFORE UPDATE ON pets FOR EACH ROW EXECUTE FUNCTION stamp(1)", "changed trigger pets.stamped body"),
    (
        TRIGGER + "BEFORE UPDATE ON pets FOR EACH ROW WHEN (true) EXECUTE FUNCTION stamp()",
        "changed trigger pets.stamped condition",
    ),
    (PETS + "DISABLE TRIGGER stamped", "changed trigger pets.stamped options.enabled"),
    ("COMMENT ON TRIGGER stamped ON pets IS 'x'", "changed trigger pets.stamped comment"),
    ("DROP POLICY light ON pets", "missing policy pets.light"),
    (POLICY + "FOR SELECT USING (weight < 5)", "changed policy pets.light command"),
    (POLICY + "AS RESTRICTIVE USING (weight < 5)", "changed policy pets.light permissive"),
    ("ALTER POLICY light ON pets TO pg_monitor", "changed policy pets.light roles"),
    ("ALTER POLICY light ON pets USING (weight < 6)", "changed policy pets.light using"),
    ("ALTER POLICY light ON pets WITH CHECK (true)", "changed policy pets.light check"),
    ("DROP VIEW names CASCADE", "missing view names; missing view loud"),
    ("CREATE OR REPLACE VIEW names AS SELECT name FROM owners WHERE id > 1", "changed view names query"),
    ("CREATE OR REPLACE VIEW names AS SELECT name, id FROM owners WHERE id > 0", "changed view names query columns"),
    (
        "DROP VIEW loud; CREATE MATERIALIZED VIEW loud AS SELECT upper(name) AS name FROM names",
        "changed view loud materialized",
    ),
    ("ALTER VIEW names SET (security_barrier)", "changed view names options.security_barrier"),
    ("COMMENT ON VIEW names IS 'x'", "changed view names comment"),
    ("DROP SEQUENCE tickets", "missing sequence tickets"),
    ("ALTER SEQUENCE tickets AS int", "changed sequence tickets type"),
    ("ALTER SEQUENCE tickets OWNED BY pets.loose", "changed sequence tickets owner"),
    ("ALTER SEQUENCE tickets INCREMENT 2 CYCLE", "changed sequence tickets options.increment options.cycle"),
    ("ALTER SEQUENCE pets_number_seq RENAME TO other", "missing sequence pets_number_seq; extra sequence other"),
    (PETS + "ALTER id SET CACHE 5", "changed sequence pets_id_seq options.cache"),
    ("COMMENT ON SEQUENCE tickets IS 'x'", "changed sequence tickets comment"),
    ("DROP TYPE pair", "missing type pair"),
    ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "changed type mood labels"),
    ("ALTER TYPE pair ADD ATTRIBUTE c int", "changed type pair fields"),
    ("ALTER TYPE pair ALTER ATTRIBUTE a TYPE bigint", "changed type pair fields"),
    ("DROP DOMAIN spare; CREATE DOMAIN spare AS text", "changed type spare base"),
    ("DROP DOMAIN spare; CREATE TYPE spare AS RANGE (subtype = int)", "changed type spare kind"),
    ("ALTER DOMAIN spare SET NOT NULL", "changed type spare nullable"),
    ("ALTER DOMAIN code SET DEFAULT 'y'", "changed type code default"),
    ("ALTER DOMAIN code DROP CONSTRAINT short", "changed type code checks"),
    ('DROP DOMAIN spare; CREATE DOMAIN spare AS text COLLATE "C"', "changed type spare base options.collation"),
    ("COMMENT ON TYPE mood IS 'x'", "changed type mood comment"),
    ("DROP FUNCTION idle", "missing function idle(integer)"),
    ("CREATE FUNCTION idle() RETURNS int LANGUAGE sql AS 'SELECT 1'", "extra function idle()"),
    (
        "CREATE OR REPLACE FUNCTION twice(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n * 3'",
        "changed function twice(integer) body",
    ),
    (IDLE + "FUNCTION idle(m int) RETURNS int LANGUAGE sql AS 'SELECT 1'", "changed function idle(integer) arguments"),
    (
        IDLE + "FUNCTION idle(n int) RETURNS SETOF int LANGUAGE sql AS 'SELECT 1'",
        "changed function idle(integer) returns",
    ),
    (
        IDLE + "PROCEDURE idle(n int) LANGUAGE sql AS 'SELECT 1'",
        "changed function idle(integer) kind returns volatility",
    ),
    (
        IDLE + "FUNCTION idle(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN END'",
        "changed function idle(integer) body language",
    ),
    ("ALTER FUNCTION idle STABLE", "changed function idle(integer) volatility"),
    ("ALTER FUNCTION idle SECURITY DEFINER", "changed function idle(integer) security_definer"),
    ("ALTER FUNCTION idle SET search_path = ''", "changed function idle(integer) options.set search_path"),
    ("COMMENT ON FUNCTION idle IS 'x'", "changed function idle(integer) comment"),
]

#: Changes that no statement takes back.
IRREVERSIBLE = [
    ("DROP TABLE bare; CREATE TABLE bare (a int, b int) PARTITION BY HASH (a)", "changed table bare partition_by"),
]


def words_of(lines):
    """Options come in no particular order."""
    return sorted(sorted(line.split()) for line in lines)


def test_each_change_shows_alone_and_is_repaired(session, thorough, sample_seed):
    expected = parsed(BASE)
    session.run(BASE)
    cases = MUTATIONS if thorough else random.Random(sample_seed).sample(MUTATIONS, len(MUTATIONS) // 2)
    for change, report, *oldest in cases:
        if oldest and oldest[0] > session.version:
            continue
        session.run(f"SAVEPOINT sound; {change}")
        live = session.inspect()
        assert words_of(found(expected, live)) == words_of(report.split("; ")), change
        steps = session.repair(expected, live)
        assert found(expected, session.inspect()) == [], change
        assert all(step.destructive for step in steps if "DROP " in step.sql), change
        assert session.connection.query("SELECT name FROM owners") == [("one",)], change
        session.run("ROLLBACK TO sound")


def test_the_repair_of_a_file_makes_each_change_too(session, thorough):
    """The other way round: the changed schema is the expected one, as when a version is drafted."""
    session.run(BASE)
    live = session.inspect()
    # A file cannot say the first two, and an undeclared extension, partition or clustering is a mere note.
    passed_over = ("UPDATE", "INSERT", "DROP EXTENSION", "DROP TABLE side.early", "ALTER TABLE heir SET WITHOUT")
    possible = [each for each in MUTATIONS if len(each) == 2 and not each[0].startswith(passed_over)]
    for change, _ in possible if thorough else random.Random(session.version).sample(possible, 25):
        expected = parsed(BASE + change)
        session.run("SAVEPOINT sound")
        session.repair(expected, live)
        assert found(expected, session.inspect()) == [], change
        session.run("ROLLBACK TO sound")


@pytest.mark.parametrize(("change", "report"), IRREVERSIBLE)
def test_a_repair_says_why_no_statement_can_do_it(session, change, report):
    session.run(BASE + change)
    assert found(parsed(BASE), session.inspect()) == [report]
    (step,) = session.repair(parsed(BASE))
    assert step.sql is None
    assert "cannot be changed" in step.remark


def test_the_mutations_reach_every_attribute():
    kinds = {
        "table": Table, "column": Column, "index": Index, "foreign_key": ForeignKey, "check": Check, "trigger": Trigger,
        "policy": Policy, "view": View, "sequence": Sequence, "type": Type, "function": Function,
    }  # fmt: skip
    lines = [line.split() for _, report, *_ in MUTATIONS + IRREVERSIBLE for line in report.split("; ")]
    reached = {(line[1], attribute.partition(".")[0]) for line in lines for attribute in line[3:]}
    of_other_backends = {("table", "partition_key"), ("table", "clustering_key"), ("table", "module")}
    assert {
        (name, field) for name, kind in kinds.items() for field in compared_fields(kind)
    } - reached == of_other_backends


def test_only_a_type_change_that_keeps_every_value_is_left_uncommented():
    def steps(old, new):
        comparison = compare(parsed(f"CREATE TABLE t (a {new})"), parsed(f"CREATE TABLE t (a {old})"))
        return BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)

    for old, new in (("int", "bigint"), ("varchar(5)", "varchar(9)"), ("varchar(5)", "text")):
        assert [step.destructive for step in steps(old, new)] == [False]
        assert [step.destructive for step in steps(new, old)] == [True]
    assert "USING" not in steps("text", "varchar(5)")[0].sql, "a cast would cut long values short without a word"


def test_bodies_go_unchecked_only_where_no_order_would_do(session):
    sql = """
        CREATE FUNCTION next_id() RETURNS int LANGUAGE sql AS 'SELECT max(id) + 1 FROM t';
        CREATE TABLE t (id int{})"""
    for default, unchecked in (("", False), (" DEFAULT next_id()", True)):
        session.run("SAVEPOINT empty")
        steps = session.repair(parsed(sql.format(default)))
        assert any(step.sql.startswith("SET") for step in steps) == unchecked
        session.run("ROLLBACK TO empty")
