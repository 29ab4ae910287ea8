"""Parsing a table's DDL gives what applying and inspecting it does."""

import pytest

from tests.backends.mysql.roundtrip import findings, inspect, mismatches, parse, run

COLUMNS = r"""
int(11) ; INTEGER UNSIGNED ; int(5) ZEROFILL DEFAULT 3 ; smallint zerofill ; BOOLEAN DEFAULT TRUE ; tinyint(1)
tinyint(4) ; tinyint(1) unsigned ; int1 ; int2 ; int3 ; int4 ; int8 signed ; middleint ; bigint DEFAULT '-5'
int DEFAULT 1.5 ; int DEFAULT +1 ; int DEFAULT 0x10 ; int DEFAULT '007' ; bigint unsigned DEFAULT 18446744073709551615
int DEFAULT -0 ; int DEFAULT 1e2 ; numeric ; dec(5) ; fixed(5, 2) DEFAULT 1 ; decimal(5, 2) unsigned DEFAULT '1.005'
decimal(65, 30) DEFAULT -.5 ; decimal(0) ; real ; double precision DEFAULT 1e3 ; float(10) ; float(30)
float(7, 2) DEFAULT 1 ; float4 DEFAULT 1.23456789 ; float8 DEFAULT '0.0' ; double DEFAULT 1e20 ; double DEFAULT 0.1
double(6, 3) DEFAULT 2.5 ; float DEFAULT 16777217 ; double DEFAULT 1e-20 ; real(5, 1) ; bit ; bit(4) DEFAULT 5
bit(8) DEFAULT b'0011' ; bit DEFAULT FALSE ; bit(8) DEFAULT 0x0F ; bit(8) DEFAULT 'a' ; bit DEFAULT 0b1 ; char
character(3) DEFAULT 'a  ' ; char varying(3) DEFAULT 'a ' ; nchar(2) ; national varchar(2) ; nvarchar(2) ; char(0)
national char varying(2) ; varchar(9) DEFAULT 1.50 ; varchar(9) DEFAULT -007 ; varchar(9) DEFAULT "it's"
varchar(9) DEFAULT 'NULL' ; varchar(9) DEFAULT 'a\\b\n''' ; varchar(9) DEFAULT _utf8mb4'é' ; varchar(9) DEFAULT 'a' 'b'
varchar(9) DEFAULT 0x41 ; char DEFAULT N'x' ; varchar(20) DEFAULT 'CURRENT_TIMESTAMP' ; varchar(9) DEFAULT '(x)'
varchar(9) DEFAULT NULL ; varchar(3) DEFAULT TRUE ; varchar(3) BINARY ; char(3) ASCII ; char(3) UNICODE ; char(3) BYTE
varchar(3) CHARACTER SET binary DEFAULT 'a' ; text BINARY ; varchar(3) CHARSET utf8 ; varchar(3) COLLATE utf8_unicode_ci
varchar(3) CHARACTER SET latin1 BINARY ; varchar(3) COLLATE 'binary'
varchar(3) CHARSET 'UTF8MB4' NOT NULL COLLATE utf8mb4_bin ; varchar(3) BINARY COLLATE utf8mb4_unicode_ci
varchar(3) CHARSET latin1 DEFAULT 'é' ; binary ; binary(4) DEFAULT 'a' ; binary(2) DEFAULT '\0\0' ; binary(2) DEFAULT ''
varbinary(4) DEFAULT 0xFF01 ; varbinary(4) DEFAULT 12 ; varbinary(4) DEFAULT 'é' ; varbinary(4) DEFAULT '' ; text(60)
text(100) ; text(70000) ; text(200) CHARSET latin1 ; blob(255) ; blob(256) ; long ; long varchar ; long varbinary
tinytext CHARSET binary ; json ; geometrycollection ; point NOT NULL SRID 4326 ; geometry
enum('a ', 'B''c', 'd\\e', 'é') DEFAULT 'A' ; enum('1', '0') DEFAULT '0' ; enum('x', 'y') DEFAULT 'y'
enum("a,b", '') DEFAULT '' ; enum('😀') ; enum('a') CHARSET binary ; set('x', 'y') DEFAULT 'y,X' ; set('x') DEFAULT ''
enum(0x41) ; date DEFAULT '2020-1-2' ; date DEFAULT 20200102 ; datetime DEFAULT '2020-01-02' ; datetime(0)
datetime(3) DEFAULT '99/1/2 3:4:5.6' ; datetime DEFAULT '2020-01-02T03:04:05' ; datetime DEFAULT 20200102030405
year(4) DEFAULT 20 ; year DEFAULT '0' ; year DEFAULT 0 ; year DEFAULT '1999' ; time DEFAULT 0 ; time(2) DEFAULT '1:02'
time DEFAULT '-1 02:03:04' ; time DEFAULT 10203 ; time DEFAULT 102 ; timestamp ; timestamp NULL DEFAULT now()
timestamp(6) DEFAULT localtime(6) ON UPDATE now(6) ; datetime ON UPDATE CURRENT_TIMESTAMP()
timestamp NOT NULL DEFAULT '2020-01-02 03:04:05' ; datetime DEFAULT CURRENT_TIMESTAMP(0) ; int INVISIBLE
int COMMENT 'it''s 😀' ; int COMMENT '' ; int NULL NOT NULL ; int COLUMN_FORMAT FIXED STORAGE DISK ; serial
int REFERENCES elsewhere (id) ON DELETE CASCADE ; int GENERATED ALWAYS AS (1) STORED NOT NULL
int UNIQUE KEY
"""

PARENT = "CREATE TABLE p (id int PRIMARY KEY, a int, b int, UNIQUE (a, b), UNIQUE (a));"

CASES = {
    "names in double quotes within bodies": """
        SET sql_mode = 'ANSI_QUOTES'; CREATE TABLE "t" ("a" int);
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW."a" = 1
    """,
    "index names": """
        CREATE TABLE t (a int UNIQUE, b int, `primary` int, KEY (a), KEY (A, b), CONSTRAINT c UNIQUE (b),
            CONSTRAINT d UNIQUE KEY e (b, a), KEY (`primary`), KEY ((a + 1)), KEY ((b + 1)),
            CONSTRAINT pk PRIMARY KEY (b));
        ALTER TABLE t DROP KEY a_2, ADD INDEX (a DESC), ADD INDEX (b)
    """,
    "index kinds": """
        CREATE TABLE t (s varchar(9), x text, y tinyblob, g point NOT NULL, h point NOT NULL, KEY USING HASH (s(9)),
            KEY (s(3)) COMMENT 'c' INVISIBLE, KEY (x(5)), KEY (y(255)), FULLTEXT (x, s) WITH PARSER ngram,
            SPATIAL (g), KEY (h));
        CREATE UNIQUE INDEX u USING BTREE ON t (s) ALGORITHM = INPLACE LOCK = DEFAULT;
        ALTER TABLE t ALTER INDEX s_2 VISIBLE, ALTER INDEX x INVISIBLE, RENAME KEY s TO g2, RENAME INDEX g TO s
    """,
    "prefixes follow the column": """
        CREATE TABLE t (a varchar(9), b varchar(9), c varchar(9), KEY (a(5)), KEY (b(5)), KEY (c));
        ALTER TABLE t MODIFY a varchar(4), MODIFY b int, MODIFY c varchar(20)
    """,
    "indexes for foreign keys": PARENT + """
        CREATE TABLE t (a int, b int, c int, d int, e int, f int, FOREIGN KEY (a) REFERENCES p (id),
            CONSTRAINT named FOREIGN KEY ignored (b) REFERENCES p (id), FOREIGN KEY ix (c) REFERENCES p (ID),
            FOREIGN KEY (d) REFERENCES p (id), KEY (d, a), CONSTRAINT one FOREIGN KEY (e) REFERENCES p (id),
            CONSTRAINT two FOREIGN KEY (e) REFERENCES p (a), FOREIGN KEY (a, f) REFERENCES p (a, b))
    """,
    "an index for a foreign key gives way": PARENT + """
        CREATE TABLE t (a int, b int, c int, d int, CONSTRAINT x FOREIGN KEY (a) REFERENCES p (id),
            FOREIGN KEY (b) REFERENCES p (id), CONSTRAINT y FOREIGN KEY (c) REFERENCES p (id),
            CONSTRAINT z FOREIGN KEY (d) REFERENCES p (id));
        CREATE INDEX wider ON t (a, b);
        ALTER TABLE t ADD UNIQUE (b);
        ALTER TABLE t DROP FOREIGN KEY y;
        ALTER TABLE t ADD CONSTRAINT again FOREIGN KEY (c) REFERENCES p (id) ON UPDATE CASCADE ON DELETE SET NULL;
        ALTER TABLE t RENAME INDEX z TO kept;
        ALTER TABLE t ADD INDEX (d, a);
        CREATE TABLE u (a int, b int, KEY (a, b), FOREIGN KEY (b) REFERENCES p (id)); ALTER TABLE u DROP a
    """,
    "numbered constraints": PARENT + """
        CREATE TABLE t (a int CHECK (a > 0), b int, CONSTRAINT t_chk_7 CHECK (b > 0) NOT ENFORCED, CHECK (a < b),
            CONSTRAINT t_ibfk_5 FOREIGN KEY (a) REFERENCES p (id), FOREIGN KEY (b) REFERENCES p (id));
        ALTER TABLE t ADD CHECK (a < 9), ADD FOREIGN KEY (b) REFERENCES p (a);
        ALTER TABLE t DROP FOREIGN KEY t_ibfk_6, ADD FOREIGN KEY (a) REFERENCES p (a);
        ALTER TABLE t DROP CHECK t_chk_8, ADD CHECK (b < 9), ALTER CHECK t_chk_7 ENFORCED;
        RENAME TABLE t TO u, p TO q;
        ALTER TABLE u DROP CONSTRAINT u_chk_1, DROP CONSTRAINT u_ibfk_1;
        ALTER TABLE u ADD CHECK (b <> 5), RENAME TO w
    """,
    "columns take their parts along": PARENT + """
        CREATE TABLE t (a int, b int, c int CHECK (c > 0), d int, KEY (a, b), KEY (b), KEY (d),
            FOREIGN KEY (a) REFERENCES p (id));
        ALTER TABLE t DROP b, DROP COLUMN c;
        ALTER TABLE t RENAME COLUMN a TO d, CHANGE d A int FIRST;
        ALTER TABLE p CHANGE id pid int
    """,
    "a column dropped and added at once": """
        CREATE TABLE t (a int, b int, c int, KEY (a), KEY (b, a), KEY (c));
        ALTER TABLE t DROP a, ADD a int;
        ALTER TABLE t DROP c, RENAME COLUMN b TO c
    """,
    "clauses name the table as it was": """
        CREATE TABLE t (a int, b int, KEY k (a));
        ALTER TABLE t ADD INDEX k (z), ADD z int AFTER x, DROP INDEX k, CHANGE a x int, ADD (m int, n int UNIQUE,
            KEY (m)),
            ADD a int FIRST, MODIFY b int AFTER z
    """,
    "a new column takes the old name of a renamed one": """
        CREATE TABLE t (a int, b int, KEY (a), KEY (b));
        ALTER TABLE t CHANGE a old_a int, ADD a int FIRST, CHANGE b old_b int, ADD b int
    """,
    "primary keys": """
        CREATE TABLE t (a int, b int DEFAULT 1, c int, PRIMARY KEY (a, b));
        ALTER TABLE t MODIFY a bigint;
        ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (c);
        ALTER TABLE t DROP PRIMARY KEY, MODIFY c int, ADD id int AUTO_INCREMENT KEY FIRST;
        CREATE TABLE u (a int KEY); DROP INDEX `PRIMARY` ON u
    """,
    "defaults": """
        CREATE TABLE t (a int DEFAULT 1, b decimal(4, 1), c date, d int, e datetime DEFAULT now() ON UPDATE now(),
            f int DEFAULT 2);
        ALTER TABLE t ALTER a DROP DEFAULT, ALTER COLUMN b SET DEFAULT '2', ALTER c SET DEFAULT (curdate()),
            ALTER d SET INVISIBLE, ALTER e SET DEFAULT '2020-01-01', ALTER f SET DEFAULT NULL
    """,
    "zero dates outside the strict mode": """
        SET sql_mode = '';
        CREATE TABLE t (a datetime DEFAULT 0, b date DEFAULT '0000-00-00', c timestamp DEFAULT '0000-00-00',
            d text DEFAULT '',
            e date DEFAULT '2020-01-02 00:00:00', f datetime DEFAULT '0')
    """,
    "collations are inherited once": """
        CREATE TABLE t (a varchar(3), b text CHARSET ascii) DEFAULT CHARSET = latin1;
        ALTER TABLE t ADD c char(1), DEFAULT CHARACTER SET utf8 COLLATE utf8_bin;
        CREATE TABLE u (a varchar(3), b varchar(3) BINARY); ALTER TABLE u COLLATE latin1_bin;
        ALTER TABLE u MODIFY a char(2);
        CREATE TABLE w (a varchar(3) DEFAULT 'x', b text, c enum('x')) CHARSET binary
    """,
    "conversion widens text": """
        CREATE TABLE t (a text, b tinytext, c varchar(3) BINARY, d blob, e longtext, f text CHARSET utf8mb4,
            g text) CHARSET latin1;
        ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci, MODIFY g text;
        CREATE TABLE u (a text, b char(2) DEFAULT 'x'); ALTER TABLE u CONVERT TO CHARSET binary;
        CREATE TABLE w (a text); ALTER TABLE w CONVERT TO CHARACTER SET utf8mb4;
        CREATE TABLE x (a mediumtext) CHARSET utf8mb4; ALTER TABLE x CONVERT TO CHARACTER SET latin1
    """,
    "the database's default changes": """
        CREATE TABLE t (a varchar(3)); ALTER DATABASE CHARACTER SET latin1; CREATE TABLE u (a varchar(3));
        ALTER TABLE t ADD b char(1)
    """,
    "table options": """
        CREATE TABLE t (a int) ENGINE innodb, AUTO_INCREMENT = 5 ROW_FORMAT = compressed KEY_BLOCK_SIZE 8 COMMENT = 'x'
            STATS_PERSISTENT = 0 STATS_AUTO_RECALC = DEFAULT STATS_SAMPLE_PAGES 4 MAX_ROWS 9 PACK_KEYS 0 CHECKSUM 1
            ENCRYPTION 'N';
        ALTER TABLE t ROW_FORMAT DEFAULT KEY_BLOCK_SIZE = 0, MAX_ROWS = 0, COMMENT '', FORCE;
        CREATE TABLE u (a int) ROW_FORMAT = DYNAMIC COMPRESSION 'None'; ALTER TABLE u ORDER BY a, a
    """,
    "other engines": PARENT + """
        CREATE TABLE t (a int,
            FOREIGN KEY (a) REFERENCES p (id)) ENGINE = myisam DELAY_KEY_WRITE = 1 ROW_FORMAT = FIXED;
        CREATE TABLE u (a int KEY, b int, KEY USING BTREE (b)) ENGINE = HEAP;
        CREATE TABLE w (a int KEY) ENGINE = MEMORY; ALTER TABLE w ENGINE = InnoDB;
        SET default_storage_engine = MyISAM; CREATE TABLE x (a int)
    """,
    "like": PARENT + """
        CREATE TABLE t (a int, CONSTRAINT z CHECK (a > 0), CONSTRAINT b CHECK (a < 9),
            FOREIGN KEY (a) REFERENCES p (id)) COMMENT 'c';
        CREATE TABLE u LIKE t; CREATE TABLE w (LIKE t); CREATE TABLE IF NOT EXISTS t (other int)
    """,
    "swapped and temporary tables": PARENT + """
        CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES p (id)); CREATE TABLE u (b int);
        RENAME TABLE t TO x, u TO t, x TO u;
        CREATE TEMPORARY TABLE t (z int); ALTER TABLE t ADD y int; DROP TABLE t;
        CREATE TABLE copy AS SELECT * FROM p; DROP TABLE IF EXISTS copy, absent
    """,
    "ranges": """
        CREATE TABLE t (a int, d date) PARTITION BY RANGE (TO_DAYS(d)) SUBPARTITION BY HASH (a) SUBPARTITIONS 2 (
            PARTITION old VALUES LESS THAN (TO_DAYS('2020-01-01')) ENGINE = InnoDB,
            PARTITION b VALUES LESS THAN (738000 + 2 * 5));
        ALTER TABLE t ADD PARTITION (PARTITION rest VALUES LESS THAN MAXVALUE);
        ALTER TABLE t REORGANIZE PARTITION rest INTO (PARTITION c VALUES LESS THAN (739000),
            PARTITION rest VALUES LESS THAN (MAXVALUE));
        ALTER TABLE t DROP PARTITION b, c; ALTER TABLE t TRUNCATE PARTITION old;
        CREATE TABLE u (d datetime, s char(2)) PARTITION BY RANGE COLUMNS (d,
            s) (PARTITION p VALUES LESS THAN ('2020-1-1', MAXVALUE))
    """,
    "lists and hashes": """
        CREATE TABLE t (a int) PARTITION BY LIST (a) (PARTITION x VALUES IN (3, -1, NULL), PARTITION y VALUES IN (2));
        CREATE TABLE u (a int, s varchar(5)) PARTITION BY LIST COLUMNS (a, s) (PARTITION x VALUES IN ((1, 'it''s'),
            (2, 'é')));
        CREATE TABLE w (a int KEY) PARTITION BY LINEAR KEY () PARTITIONS 3; ALTER TABLE w COALESCE PARTITION 1;
        CREATE TABLE x (a int); ALTER TABLE x ADD b int PARTITION BY HASH (a DIV 2);
        ALTER TABLE x ADD PARTITION PARTITIONS 2;
        CREATE TABLE y (a int, b int) PARTITION BY KEY ALGORITHM = 2 (a, b); CREATE TABLE z LIKE y;
        ALTER TABLE y REMOVE PARTITIONING
    """,
    "odd names": """
        CREATE TABLE `a``b c` (`1 %s` int KEY, 2nd int, é int, `select` int, date date, comment text, KEY `k.k` (é),
            CHECK (`select` > 2nd AND é > 0));
        CREATE TABLE T (a int); CREATE TABLE t (A int);
        SET sql_mode = 'ANSI_QUOTES'; CREATE TABLE "q" ("a" int, CHECK ("a" > 0))
    """,
    "routines": r"""
        CREATE FUNCTION f(a INTEGER(11), `b` varchar(3) CHARSET latin1, c text) RETURNS BOOL DETERMINISTIC NO SQL
            COMMENT 'it''s' BEGIN /* why */ RETURN 'a''b\n\\' = _utf8mb4"é😀" OR N'x' = 'a\%'; END;
        CREATE PROCEDURE f(IN a int, OUT b decimal, INOUT c enum('x', 'Y')) SQL SECURITY INVOKER
            body: BEGIN -- one
                IF a THEN LEAVE body; END IF; # two
            END;
        CREATE FUNCTION g(a char(2) CHARSET utf8mb4) RETURNS text CHARACTER SET utf8mb4 READS SQL DATA RETURN 'x';
        CREATE PROCEDURE p() SELECT 1; ALTER PROCEDURE P COMMENT 'c' MODIFIES SQL DATA;
        CREATE PROCEDURE q() SELECT 1; DROP PROCEDURE Q; DROP FUNCTION IF EXISTS p
    """,
    "several statements under one delimiter": """
        CREATE TABLE t (a int);
        DELIMITER //
        DROP TRIGGER IF EXISTS x; CREATE TRIGGER x BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.a = 1; END;
        //
        CREATE PROCEDURE p() BEGIN SELECT 1; END; //
    """,
    "prepared text and a procedure for rows": """
        CREATE TABLE t (a int); SET @sql = 'ALTER TABLE t ADD b char(1) DEFAULT "x"'; PREPARE s FROM @sql; EXECUTE s;
        DEALLOCATE PREPARE s; CREATE PROCEDURE p() UPDATE t SET a = 1; CALL p()
    """,
    "version comments": """
        /*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='ANSI_QUOTES' */;
        /*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
        CREATE TABLE /*!32312 IF NOT EXISTS*/ t (a int /*!80023 INVISIBLE */, b char(1) DEFAULT "x")
            /*!50100 PARTITION BY HASH (a) */;
        /*!40000 ALTER TABLE t DISABLE KEYS */;
        /*!50001 CREATE VIEW v AS SELECT 1 AS b*/; /*!50001 DROP VIEW IF EXISTS v*/;
        /*!50001 CREATE ALGORITHM=UNDEFINED */ /*!50013 DEFINER=`root`@`localhost` SQL SECURITY DEFINER */
            /*!50001 VIEW v AS select b from t */;
        /*!50003 CREATE*/ /*!50017 DEFINER=`root`@`%`*/ /*!50003 TRIGGER x BEFORE INSERT ON t FOR EACH ROW SET NEW.a =
            1 */
    """,
    "triggers and events": """
        CREATE TABLE t (a int, s text);
        CREATE TRIGGER one BEFORE INSERT ON t FOR EACH ROW SET NEW.s = 'it''s';
        CREATE DEFINER = root@localhost TRIGGER two BEFORE INSERT ON t FOR EACH ROW PRECEDES one BEGIN SET NEW.a = 1;
        END;
        CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW DO 1; DROP TRIGGER gone; RENAME TABLE t TO u;
        CREATE EVENT e ON SCHEDULE EVERY 1 day STARTS now() + INTERVAL 1 HOUR DISABLE COMMENT 'c' DO DELETE FROM u;
        CREATE EVENT f ON SCHEDULE AT '2037-1-1' ON COMPLETION PRESERVE DO DO 1;
        CREATE EVENT g ON SCHEDULE EVERY '1:30' HOUR_MINUTE DISABLE DO DO 1; ALTER EVENT g RENAME TO h DO DO 2
    """,
}  # fmt: skip


def every_column():
    definitions = [item.strip() for line in COLUMNS.strip().splitlines() for item in line.split(" ; ")]
    return f"CREATE TABLE t ({', '.join(f'c{number} {text}' for number, text in enumerate(definitions))})"


def test_types_and_defaults(mysql):
    assert mismatches(mysql, every_column()) == []


@pytest.mark.parametrize("case", CASES)
def test_statements(mysql, case):
    run(mysql, CASES[case])
    parsed, live = parse(CASES[case]), inspect(mysql.url)
    assert findings(parsed, live) == findings(live, parsed) == []
    # A diff would skip generated names that are out of step, but a later DROP would not.
    for name, table in parsed.tables.items():
        for part in ("indexes", "foreign_keys", "checks"):
            assert set(getattr(table, part)) == set(getattr(live.tables[name], part))


@pytest.mark.parametrize("charset", ["latin1", "binary", "utf8mb4 COLLATE utf8mb4_unicode_ci"])
def test_an_omitted_collation_is_the_one_of_the_database(mysql, charset):
    mysql.execute(f"ALTER DATABASE CHARACTER SET {charset}")
    sql = """
        CREATE TABLE t (a varchar(3) DEFAULT 'é', b char(2) BINARY, c text, d enum('x'));
        CREATE FUNCTION f(a varchar(3), b char(1) BINARY) RETURNS text DETERMINISTIC RETURN a
    """
    assert mismatches(mysql, sql) == []


def test_what_a_lax_server_cuts_to_fit(mysql):
    assert mismatches(mysql, "SET sql_mode = ''; CREATE TABLE t (a varchar(70000), b varchar(2000), KEY (b))") == []


def test_pipes_that_the_server_took_for_concatenation_are_unchecked(mysql):
    (finding,) = mismatches(mysql, "SET sql_mode = 'ANSI'; CREATE TABLE t (a char(1), b char(2) AS (a || a))")
    assert "may or may not mean the same" in finding


def test_conversion_from_an_unstated_character_set(mysql):
    mysql.execute("ALTER DATABASE CHARACTER SET latin1")
    assert mismatches(mysql, "CREATE TABLE t (a text); ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4") == []


@pytest.mark.parametrize("column", ["varbinary(4) DEFAULT 0x410042", "varchar(4) DEFAULT 'a😀'"])
def test_a_default_that_the_catalog_garbles_is_unchecked(mysql, column):
    (finding,) = mismatches(mysql, f"CREATE TABLE t (a {column})")
    assert "may or may not mean the same" in finding
