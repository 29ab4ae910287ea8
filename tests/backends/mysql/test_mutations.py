"""One change to a live database is reported as exactly that, and the repair script undoes it."""

import random
from contextlib import suppress

import pytest

from tests.backends.mysql.roundtrip import BACKEND, findings, inspect, parse, run
from tschema.compare.schemas import compare
from tschema.errors import ServerError

SCHEMA = """
    CREATE TABLE parent (id int PRIMARY KEY, code varchar(10) NOT NULL, UNIQUE KEY by_code (code));
    CREATE TABLE t (
        id bigint AUTO_INCREMENT PRIMARY KEY, parent_id int, n int NOT NULL DEFAULT 1, s varchar(20) COMMENT 'text',
        e enum('a', 'b'), at datetime DEFAULT now() ON UPDATE now(), twice int AS (n * 2), kept int AS (n + 1) STORED,
        spare int, body text, j json DEFAULT (json_array()),
        KEY pair (n, s(5)), KEY by_twice (twice), KEY lowered ((lower(s))), KEY words (body(9)),
        CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE,
        CONSTRAINT positive CHECK (n > 0), CONSTRAINT small CHECK (kept < 99)
    ) COMMENT 'main';
    CREATE TABLE plain (a int NOT NULL, b int NOT NULL, c char(2), PRIMARY KEY (a, b), KEY by_c (c));
    CREATE TABLE places (g point NOT NULL SRID 0, SPATIAL KEY near (g));
    CREATE TABLE log (y int, z int) PARTITION BY RANGE (y) (
        PARTITION old VALUES LESS THAN (10), PARTITION new VALUES LESS THAN (20));
    CREATE VIEW v AS SELECT id, n FROM t WHERE n > 1;
    CREATE VIEW above AS SELECT id FROM v;
    CREATE TRIGGER tg BEFORE INSERT ON plain FOR EACH ROW BEGIN SET NEW.c = 'x'; END;
    CREATE FUNCTION f(a int) RETURNS int DETERMINISTIC RETURN a + 1;
    CREATE PROCEDURE p() BEGIN SELECT 1; END;
    CREATE EVENT ev ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DO 1;
"""
ROWS = "INSERT INTO parent VALUES (1, 'a'); INSERT INTO t (s, e, spare) VALUES ('row', 'a', 1)"

# What a diff must say, then the change. `~` is changed, `-` missing, `+` extra, and `?` a note.
MUTATIONS = """
+ table x
    | CREATE TABLE x (a int, b text CHARSET latin1, CHECK (a > 0), FOREIGN KEY (a) REFERENCES parent (id)) MAX_ROWS 5
- table plain | DROP TABLE plain
- table log | DROP TABLE log
- table plain, + table other | RENAME TABLE plain TO other
- table plain, + view plain | DROP TABLE plain; CREATE VIEW plain AS SELECT 1
~ table t comment | ALTER TABLE t COMMENT 'it''s'
~ table plain options.engine | ALTER TABLE plain ENGINE = MyISAM
~ table plain options.collation | ALTER TABLE plain DEFAULT CHARSET latin1
~ table plain options.collation, ~ column plain.c collation | ALTER TABLE plain CONVERT TO CHARACTER SET latin1
~ table plain options.row_format | ALTER TABLE plain ROW_FORMAT = COMPACT
? table plain options.row_format | ALTER TABLE plain ROW_FORMAT = DYNAMIC
~ table plain options.key_block_size | ALTER TABLE plain KEY_BLOCK_SIZE = 8
~ table plain options.compression | ALTER TABLE plain COMPRESSION = 'zlib'
~ table plain options.stats_persistent | ALTER TABLE plain STATS_PERSISTENT = 0
~ table plain options.stats_auto_recalc | ALTER TABLE plain STATS_AUTO_RECALC = 1
~ table plain options.stats_sample_pages | ALTER TABLE plain STATS_SAMPLE_PAGES = 9
~ table plain options.max_rows options.min_rows options.avg_row_length
    | ALTER TABLE plain MAX_ROWS 9 MIN_ROWS 1 AVG_ROW_LENGTH 5
~ table plain options.pack_keys options.checksum options.delay_key_write
    | ALTER TABLE plain PACK_KEYS 1 CHECKSUM 1 DELAY_KEY_WRITE 1
~ table plain column_order | ALTER TABLE plain MODIFY c char(2) FIRST
~ table plain partition_by options.partitions | ALTER TABLE plain PARTITION BY HASH (a) PARTITIONS 2
~ table log partition_by | ALTER TABLE log PARTITION BY RANGE (z) (PARTITION old VALUES LESS THAN (10), PARTITION new
    VALUES LESS THAN (20))
~ table log options.partitions | ALTER TABLE log DROP PARTITION new
~ table log options.partitions | ALTER TABLE log REORGANIZE PARTITION new INTO (PARTITION new VALUES LESS THAN (21))
? table log options.partitions | ALTER TABLE log ADD PARTITION (PARTITION next VALUES LESS THAN (30))
~ table log options.subpartition_by | ALTER TABLE log PARTITION BY RANGE (y) SUBPARTITION BY KEY (z) SUBPARTITIONS 2
    (PARTITION old VALUES LESS THAN (10), PARTITION new VALUES LESS THAN (20))
+ column t.x | ALTER TABLE t ADD x timestamp(3) NULL AFTER n
- column t.spare | ALTER TABLE t DROP spare
- column t.spare, + column t.x | ALTER TABLE t RENAME COLUMN spare TO x
- column t.twice, - index t.by_twice | ALTER TABLE t DROP twice
~ column t.spare type | ALTER TABLE t MODIFY spare bigint
~ column t.spare type | ALTER TABLE t MODIFY spare int unsigned
~ column t.e type | ALTER TABLE t MODIFY e enum('a', 'b', 'c')
~ column t.s type | ALTER TABLE t MODIFY s varchar(21) COMMENT 'text'
~ column parent.id type, ~ column t.parent_id type | ALTER TABLE t DROP FOREIGN KEY fk;
    ALTER TABLE parent MODIFY id bigint;
    ALTER TABLE t MODIFY parent_id bigint, ADD CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE
    CASCADE
~ column t.spare nullable | UPDATE t SET spare = 1; ALTER TABLE t MODIFY spare int NOT NULL
~ column t.n default | ALTER TABLE t ALTER n SET DEFAULT 2
~ column t.n default | ALTER TABLE t ALTER n DROP DEFAULT
~ column t.s default | ALTER TABLE t ALTER s SET DEFAULT ''
~ column t.j default | ALTER TABLE t MODIFY j json DEFAULT (json_object())
~ column t.at default | ALTER TABLE t MODIFY at datetime DEFAULT '2020-01-01' ON UPDATE now()
~ column t.at options.on_update | ALTER TABLE t MODIFY at datetime DEFAULT now()
~ column t.twice generated | ALTER TABLE t MODIFY twice int AS (n * 3)
~ column t.kept generated stored | ALTER TABLE t MODIFY kept int
~ column t.twice stored
    | ALTER TABLE t DROP twice; ALTER TABLE t ADD twice int AS (n * 2) STORED AFTER at, ADD KEY by_twice (twice)
~ column t.kept stored | ALTER TABLE t DROP kept;
    ALTER TABLE t ADD kept int AS (n + 1) AFTER twice, ADD CONSTRAINT small CHECK (kept < 99)
~ column t.id identity | ALTER TABLE t MODIFY id bigint
~ column t.s collation | ALTER TABLE t MODIFY s varchar(20) COLLATE utf8mb4_bin COMMENT 'text'
~ column t.s comment | ALTER TABLE t MODIFY s varchar(20) COMMENT 'Text'
~ column t.spare options.invisible | ALTER TABLE t ALTER spare SET INVISIBLE
~ column places.g options.srid
    | ALTER TABLE places DROP KEY near; ALTER TABLE places MODIFY g point NOT NULL SRID 4326, ADD SPATIAL near (g)
+ index t.x | CREATE INDEX x ON t (spare DESC, (n + 1))
- index t.pair | DROP INDEX pair ON t
- index t.pair, + index t.x | ALTER TABLE t RENAME INDEX pair TO x
- index t.fk, + index t.x | ALTER TABLE t DROP KEY fk, ADD KEY x (parent_id, n)
- index plain.PRIMARY | ALTER TABLE plain DROP PRIMARY KEY
- index t.PRIMARY, ~ column t.id identity nullable | ALTER TABLE t MODIFY id bigint NULL, DROP PRIMARY KEY
~ index plain.PRIMARY keys | ALTER TABLE plain DROP PRIMARY KEY, ADD PRIMARY KEY (b, a)
~ index t.pair keys | ALTER TABLE t DROP KEY pair, ADD KEY pair (s(5), n)
~ index t.pair keys | ALTER TABLE t DROP KEY pair, ADD KEY pair (n DESC, s(5))
~ index t.pair keys | ALTER TABLE t DROP KEY pair, ADD KEY pair (n, s(6))
~ index t.lowered keys | ALTER TABLE t DROP KEY lowered, ADD KEY lowered ((upper(s)))
~ index parent.by_code unique constraint | ALTER TABLE parent DROP KEY by_code, ADD KEY by_code (code)
~ index plain.by_c method | ALTER TABLE plain DROP KEY by_c, ADD FULLTEXT by_c (c)
~ index plain.by_c comment | ALTER TABLE plain DROP KEY by_c, ADD KEY by_c (c) COMMENT 'x'
~ index t.pair options.invisible | ALTER TABLE t ALTER INDEX pair INVISIBLE
- foreign_key t.fk | ALTER TABLE t DROP FOREIGN KEY fk
+ foreign_key plain.x | ALTER TABLE plain ADD CONSTRAINT x FOREIGN KEY (a) REFERENCES parent (id)
~ foreign_key t.fk on_delete | ALTER TABLE t DROP FOREIGN KEY fk;
    ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id)
~ foreign_key t.fk on_update | ALTER TABLE t DROP FOREIGN KEY fk;
    ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE SET NULL
? foreign_key t.fk on_update | ALTER TABLE t DROP FOREIGN KEY fk;
    ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE RESTRICT
~ foreign_key t.fk parent parent_columns, + table x | CREATE TABLE x (k int KEY); ALTER TABLE t DROP FOREIGN KEY fk;
    ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES x (k) ON DELETE CASCADE
~ foreign_key t.fk columns, ~ index t.fk keys | ALTER TABLE t DROP FOREIGN KEY fk, DROP KEY fk;
    ALTER TABLE t ADD CONSTRAINT fk FOREIGN KEY (spare) REFERENCES parent (id) ON DELETE CASCADE
+ check t.t_chk_1 | ALTER TABLE t ADD CHECK (spare <> 0)
- check t.positive | ALTER TABLE t DROP CHECK positive
~ check t.positive expression | ALTER TABLE t DROP CHECK positive, ADD CONSTRAINT positive CHECK (n > -1)
~ check t.positive options.not_enforced | ALTER TABLE t ALTER CHECK positive NOT ENFORCED
+ view x | CREATE VIEW x AS SELECT 'it''s' AS a
- view v, - view above | DROP VIEW v, above
~ view v query | ALTER VIEW v AS SELECT id, n FROM t WHERE n > 2
~ view v options.security | ALTER SQL SECURITY INVOKER VIEW v AS SELECT id, n FROM t WHERE n > 1
~ view v options.check_option | ALTER VIEW v AS SELECT id, n FROM t WHERE n > 1 WITH CHECK OPTION
+ trigger t.x | CREATE TRIGGER x AFTER DELETE ON t FOR EACH ROW DO 1
- trigger plain.tg | DROP TRIGGER tg
~ trigger plain.tg body
    | DROP TRIGGER tg; CREATE TRIGGER tg BEFORE INSERT ON plain FOR EACH ROW BEGIN SET NEW.c = 'X'; END
~ trigger plain.tg events
    | DROP TRIGGER tg; CREATE TRIGGER tg BEFORE UPDATE ON plain FOR EACH ROW BEGIN SET NEW.c = 'x'; END
~ trigger plain.tg timing body | DROP TRIGGER tg; CREATE TRIGGER tg AFTER INSERT ON plain FOR EACH ROW DO 1
+ function x | CREATE PROCEDURE x(OUT a varchar(3) CHARSET latin1) SET a = 'b'
- function f | DROP FUNCTION f
~ function f body | DROP FUNCTION f; CREATE FUNCTION f(a int) RETURNS int DETERMINISTIC RETURN a + 11
~ function f arguments | DROP FUNCTION f; CREATE FUNCTION f(a bigint) RETURNS int DETERMINISTIC RETURN a + 1
~ function f returns | DROP FUNCTION f; CREATE FUNCTION f(a int) RETURNS text DETERMINISTIC RETURN a + 1
~ function p volatility | DROP PROCEDURE p; CREATE PROCEDURE p() DETERMINISTIC BEGIN SELECT 1; END
~ function p kind options.schedule | DROP PROCEDURE p; CREATE EVENT p ON SCHEDULE AT '2037-01-01' DO BEGIN SELECT 1; END
~ function p security_definer | ALTER PROCEDURE p SQL SECURITY INVOKER
~ function p comment | ALTER PROCEDURE p COMMENT 'x'
~ function p options.data_access | ALTER PROCEDURE p READS SQL DATA
- function ev | DROP EVENT ev
~ function ev body | ALTER EVENT ev DO DO 2
~ function ev options.schedule | ALTER EVENT ev ON SCHEDULE EVERY 2 DAY STARTS '2037-01-01'
~ function ev options.disabled | ALTER EVENT ev DISABLE
~ function ev options.preserve | ALTER EVENT ev ON COMPLETION PRESERVE
"""
CASES = [line.split(" | ") for line in MUTATIONS.replace("\n    ", " ").strip().splitlines()]
MARKS = {"changed": "~", "missing": "-", "extra": "+"}


def summary(comparison):
    marked = [(MARKS[difference.change], difference) for difference in comparison.differences]
    marked += [("?", note.difference) for note in comparison.notes if note.difference]
    return {
        (mark, d.kind, d.name if d.table in (None, d.name) else f"{d.table}.{d.name}", frozenset(d.attributes))
        for mark, d in marked
    }


def stated(text):
    return {(*words[:3], frozenset(words[3:])) for words in map(str.split, text.split(", "))}


def repair(database, expected, actual, destructive=True):
    """Runs the script, with the steps for notes too. Gives what the database is afterwards."""
    comparison = compare(expected, actual, column_order=True)
    differences = [*comparison.differences, *(note.difference for note in comparison.notes if note.difference)]
    steps = BACKEND.repair(differences, comparison.expected, comparison.actual)
    print(*(f"{'-- ' * step.destructive}{step.sql};" for step in steps), sep="\n")
    run(database, ";\n".join(step.sql for step in steps if destructive or not step.destructive))
    return inspect(database.url)


@pytest.fixture
def database(mysql):
    run(mysql, SCHEMA + ROWS)
    return mysql


def test_each_change_is_reported_and_repaired(database, thorough, sample_seed):
    expected, healthy = parse(SCHEMA), inspect(database.url)
    assert findings(expected, healthy) == []
    cases = random.Random(sample_seed).sample(CASES, len(CASES) if thorough else len(CASES) // 2)
    for number, (report, change) in enumerate(cases):
        print(f"\n{change}")
        run(database, change)
        changed = inspect(database.url)
        comparison = compare(expected, changed, column_order=True)
        assert (summary(comparison), comparison.unchecked) == (stated(report), ()), change
        if thorough or number % 8 == 0:
            assert findings(parse(change, healthy), changed) == [], change
            # The other way round, from what the catalog shows.
            assert findings(changed, repair(database, changed, repair(database, expected, changed))) == [], change
        healthy = repair(database, expected, inspect(database.url) if thorough or number % 8 == 0 else changed)
        assert findings(expected, healthy) == [], change
    assert database.query("SELECT s, e FROM t") == [("row", "a")]


def test_many_changes_at_once_are_repaired_with_or_without_the_destructive_steps(new_database, thorough):
    expected = parse(SCHEMA)
    for seed in range(60 if thorough else 2):
        database = new_database("mysql")
        run(database, SCHEMA)
        for _, change in random.Random(seed).sample(CASES, 15):
            with suppress(ServerError):  # An earlier change may have taken away what this one works on.
                run(database, change)
                print(change)
        changed = inspect(database.url)
        assert findings(expected, changed), seed
        if seed % 2:
            changed = repair(database, expected, changed, destructive=False)
        assert findings(expected, repair(database, expected, changed)) == [], seed
        database.drop()
