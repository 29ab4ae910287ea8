"""An online upgrade on MySQL leaves what the statements would have, or is refused before any write."""

import pytest

import tschema
from benchmarks.upgrade import workflows
from tests.online.mysql_support import PLAIN, ROWS, WIDEN, copies, dump, helpers
from tests.online.support import start
from tschema import TschemaError
from tschema.migration.online import copying, planning

LONG = "l" * 64

COPIED = {
    "converted": (PLAIN, "ALTER TABLE t MODIFY v decimal(10, 2), CHANGE s S text CHARACTER SET latin1 NOT NULL"),
    "key widened and renamed": (PLAIN, "ALTER TABLE t CHANGE id k bigint unsigned zerofill"),
    "dropped and added": (PLAIN, f"{WIDEN}, DROP s, ADD s int DEFAULT 1.5 FIRST; ALTER TABLE t ALTER s SET DEFAULT 9"),
    "names traded": (PLAIN, "ALTER TABLE t CHANGE v s bigint, CHANGE s v text; ALTER TABLE t RENAME COLUMN s TO w"),
    "converted twice": (
        PLAIN + "UPDATE t SET s = v * 0.125", "ALTER TABLE t MODIFY s decimal(4, 1); ALTER TABLE t MODIFY s int"
    ),
    "implicit values": (
        PLAIN,
        f"{WIDEN}, ADD a int NOT NULL, ADD b json NOT NULL, ADD c enum('x', 'y') NOT NULL, ADD d blob NOT NULL, "
        "ADD e time NOT NULL, ADD f year NOT NULL, ADD g bit(3) NOT NULL, ADD h binary(2) NOT NULL, "
        "ADD i set('x') NOT NULL, ADD j int DEFAULT (v * 2), ADD k text NOT NULL DEFAULT ('k')",
    ),
    "generated, with indexes": (
        PLAIN + "CREATE INDEX old ON t (s); ALTER TABLE t ADD twice int AS (id * 2) STORED, ADD UNIQUE first (twice)",
        "ALTER TABLE t ADD g int AS (v + 1) STORED, ADD CONSTRAINT sane CHECK (g > 0); DROP INDEX old ON t; "
        "CREATE UNIQUE INDEX `a``b` ON t (g DESC) COMMENT 'it''s \\\\'; ALTER TABLE t ADD UNIQUE ((lower(s)))",
    ),
    "checks": (PLAIN + "ALTER TABLE t ADD CHECK (v > 0), ADD CHECK (id > 0)", "ALTER TABLE t ADD CHECK (v < 99)"),
    "fulltext": (PLAIN, "CREATE FULLTEXT INDEX words ON t (s)"),
    "character set": (PLAIN + "UPDATE t SET s = 'é'", "ALTER TABLE t CONVERT TO CHARACTER SET latin1, COMMENT 'x'"),
    "counter": (
        f"""CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v int, s text) STATS_PERSISTENT = 1; {ROWS};
        DELETE FROM t WHERE id > 50; UPDATE t SET id = 0 WHERE id = 7""",
        "ALTER TABLE t MODIFY id bigint AUTO_INCREMENT",
    ),
    "counter outside the key": (
        f"CREATE TABLE t (id int AUTO_INCREMENT UNIQUE, v int, s char(9) PRIMARY KEY); {ROWS}", WIDEN
    ),
    "odd names and keys": (
        PLAIN + f"""CREATE TABLE {LONG} (`a%s``b` varbinary(9), id datetime(6), k0 char(3) CHARACTER SET utf16,
            c0 varchar(9) COLLATE utf8mb4_bin, is_there decimal(30, 20), at timestamp(3), v int, f float, p point,
            PRIMARY KEY (`a%s``b`, id, k0, c0, is_there, at));
        INSERT INTO {LONG} SELECT CONCAT(X'00ff5c27', CHAR(id % 2 * 200)), '2020-01-01' + INTERVAL id % 3 MICROSECOND,
            ELT(id % 2 + 1, 'a', 'É'), CONCAT('😀\\\\''', id % 5), 1 + id * 0.00000000000000000001,
            '2020-01-01 00:00:00.5', v, v / 7, POINT(v, 1) FROM t""",
        f"ALTER TABLE {LONG} MODIFY v bigint",
    ),
    "view": (PLAIN + "CREATE VIEW w AS SELECT v FROM t", WIDEN),
    "trigger dropped first": (
        PLAIN + "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 1", f"DROP TRIGGER g; {WIDEN}"
    ),
}  # fmt: skip

REFUSED = {
    "no primary key": (f"CREATE TABLE t (id int UNIQUE, v int, s text); {ROWS}", WIDEN),
    "as a prefix": (f"CREATE TABLE t (id int, v int, s text, PRIMARY KEY (s(5))); {ROWS}", WIDEN),
    "the float column": (f"CREATE TABLE t (id float PRIMARY KEY, v int, s text); {ROWS}", WIDEN),
    "the enum column": (
        f"CREATE TABLE t (id int, v int, s text, e enum('b', 'a'), PRIMARY KEY (e, id)); {ROWS}", WIDEN
    ),
    "does more than widen": (PLAIN, "ALTER TABLE t MODIFY id varchar(9)"),
    "in the key column s": (
        f"CREATE TABLE t (id int, v int, s char(9) PRIMARY KEY); {ROWS}", "ALTER TABLE t CONVERT TO CHARSET latin1"
    ),
    "changes the primary key": (PLAIN, f"{WIDEN}, DROP PRIMARY KEY, ADD PRIMARY KEY (s)"),
    "is auto-increment": (PLAIN, "ALTER TABLE t ADD n int AUTO_INCREMENT UNIQUE"),
    "makes id auto-increment": (PLAIN, "ALTER TABLE t MODIFY id int AUTO_INCREMENT"),
    "partitioned": (PLAIN + "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2", WIDEN),
    "not an InnoDB": (PLAIN + "ALTER TABLE t ENGINE = MyISAM", WIDEN),
    "leaves InnoDB": (PLAIN, "ALTER TABLE t ENGINE = MyISAM"),
    "has the foreign key": (
        PLAIN + "CREATE TABLE up (id int PRIMARY KEY); ALTER TABLE t ADD up int, "
        "ADD FOREIGN KEY (up) REFERENCES up (id) ON DELETE CASCADE",
        WIDEN,
    ),
    "of down refers to it": (PLAIN, f"CREATE TABLE down (a int, FOREIGN KEY (a) REFERENCES t (id)); {WIDEN}"),
    "adds or drops the foreign key": (PLAIN, "ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES t (id)"),
    "has the trigger g": (PLAIN + "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 1", WIDEN),
    "check positive would get another name": (PLAIN + "ALTER TABLE t ADD CONSTRAINT positive CHECK (v > 0)", WIDEN),
    "names the check": (PLAIN + "ALTER TABLE t ADD CHECK (v > 0)", f"{WIDEN}, DROP CHECK t_chk_1"),
    "column e has a label": (PLAIN + "ALTER TABLE t ADD e enum('🙂', '🙁')", WIDEN),
    "column b has a label": (PLAIN + "ALTER TABLE t ADD b enum(x'ff', x'00fe') CHARACTER SET binary", WIDEN),
    "histogram": (PLAIN + "ANALYZE TABLE t UPDATE HISTOGRAM ON s", WIDEN),
    "may give another value": (PLAIN, "ALTER TABLE t ADD day date DEFAULT (curdate())"),
    "leading zeros": (PLAIN + "ALTER TABLE t MODIFY v int zerofill", "ALTER TABLE t MODIFY v char(10)"),
    "from int to year": (PLAIN, "ALTER TABLE t MODIFY v year"),
    "has left the table t__tschema_old": (PLAIN + "CREATE TABLE t__tschema_old (id int)", WIDEN),
    "has set time_zone": (PLAIN, f"SET time_zone = '+09:00'; {WIDEN}"),
    "rules a copy out": (PLAIN, "CREATE INDEX low ON t ((lower(s))) ALGORITHM = INPLACE"),
    "kind of statement": (PLAIN, f"{WIDEN}, RENAME TO u"),
}  # fmt: skip

FAILING = {
    r"the row with \(id\) = \(59\): Data truncated": "ALTER TABLE t MODIFY s varchar(3)",
    r"the row with \(id\) = \(50\): Check constraint": "ALTER TABLE t ADD CHECK (v < 50)",
    r"the row with \(id\) = \(58\): Column 'v' cannot be null": f"{WIDEN} NOT NULL",
    "Duplicate entry '1'": f"{WIDEN}; CREATE UNIQUE INDEX one ON t (v)",
    "Data (too long|truncated)": "ALTER TABLE t MODIFY s varchar(1)",
}


def mostly_thorough(cases, *always):
    return [pytest.param(case, marks=() if case in always else pytest.mark.thorough) for case in cases]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(copying, "FIRST_CHUNK", 7)
    monkeypatch.setattr("tschema.backends.mysql.online.preparing._CHECKED_ROWS", 10)


@pytest.mark.parametrize(
    "case", mostly_thorough(COPIED, "implicit values", "generated, with indexes", "odd names and keys")
)
def test_a_copy_leaves_what_the_statements_do(granted, granted_twin, tmp_path, case):
    start(granted_twin, tmp_path / "twin", *COPIED[case])(online=False)
    migrate, events = start(granted, tmp_path / "own", *COPIED[case]), []
    migrate(online=True, on_event=events.append)
    assert copies(events) == (2 if case == "converted twice" else 1)
    assert dump(granted) == dump(granted_twin)
    assert helpers(granted) == []


@pytest.mark.parametrize("version", mostly_thorough(["1.9", "1.3"], "1.9"))
def test_each_visibility_table_is_copied_once(granted, granted_twin, version):
    rows, events = workflows("mysql", 30).replace("now()", "TIMESTAMP '2026-01-01 00:00:00'"), []
    custom = """INSERT INTO custom_search_attributes (namespace_id, run_id, search_attributes)
        SELECT namespace_id, run_id, search_attributes FROM executions_visibility"""
    for database, online in ((granted, True), (granted_twin, False)):
        tschema.migrate(database.url, store="visibility", version=version)
        database.execute(rows, custom)
        tschema.migrate(database.url, release="1.31", online=online, on_event=events.append)
    assert copies(events) == (1 if version == "1.9" else 2)
    assert dump(granted) == dump(granted_twin)


def test_the_forecast_tries_a_table_that_has_indexes_on_expressions(granted):
    tschema.migrate(granted.url, store="visibility", version="1.9")
    granted.execute(workflows("mysql", 30), "ANALYZE TABLE executions_visibility")
    (table,) = tschema.migrate(granted.admin.url, release="1.31", online=True, dry_run=True).to_json()["forecast"]
    assert table["seconds"] is not None
    assert table["free_bytes_needed"] > table["bytes"]


def test_a_default_reads_the_clock_once(granted, tmp_path):
    start(granted, tmp_path, PLAIN, f"{WIDEN}, ADD at datetime(6) DEFAULT now(6) ON UPDATE now(6)")(online=True)
    assert granted.query("SELECT count(DISTINCT at), min(at) > now() - INTERVAL 1 HOUR FROM t") == [(1, 1)]


@pytest.mark.parametrize("reason", REFUSED)
def test_refused_before_any_write(granted, tmp_path, monkeypatch, reason):
    setup, change = REFUSED[reason]
    migrate = start(granted, tmp_path, setup, "CREATE TABLE first (id int)", change)
    with pytest.raises(TschemaError, match=f"cannot run online, since .*{reason}"):
        migrate(online=True)
    monkeypatch.setattr(planning, "SMALL_BYTES", -1)
    assert not any(table["online"] for table in migrate(dry_run=True).to_json()["forecast"] if table["rewrites"])
    assert "first" not in granted.tables()


@pytest.mark.parametrize("message", mostly_thorough(FAILING, *list(FAILING)[::3]))
def test_a_failure_leaves_nothing(granted, tmp_path, message):
    setup = PLAIN + "UPDATE t SET s = 'long', v = 1 WHERE id = 59; UPDATE t SET v = NULL WHERE id = 58"
    migrate = start(granted, tmp_path, setup, FAILING[message])
    before = dump(granted)
    with pytest.raises(TschemaError, match=message):
        migrate(online=True)
    assert dump(granted) == before
    assert helpers(granted) == granted.query("SELECT name FROM tschema_state WHERE name = 'progress'") == []
