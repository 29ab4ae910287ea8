-- plain 5
ALTER TABLE {t} MODIFY {num} {wide}
-- plain 2
ALTER TABLE {t} MODIFY id bigint NOT NULL
-- plain 1
ALTER TABLE {t} MODIFY {str} varchar(300)
-- plain 1
ALTER TABLE {t} MODIFY {num} {wide}, ADD COLUMN {new} int DEFAULT {k}
-- plain 1
ALTER TABLE {t} ADD INDEX {index} ({old})
-- plain 1
ALTER TABLE {t} ADD COLUMN {new} bigint AS ({num} * 2)

-- loosening 2
ALTER TABLE a MODIFY m int NULL
-- loosening 1
ALTER TABLE a DROP INDEX a_u

-- failing 5
ALTER TABLE a MODIFY zip int
-- failing 1
ALTER TABLE a MODIFY zip int
ALTER TABLE a MODIFY zip char(5)
-- failing 2
ALTER TABLE a MODIFY zip varchar(2)
-- failing 2
ALTER TABLE a ADD COLUMN zip_number int AS (zip + 0) STORED
-- failing 1
ALTER TABLE a ADD CONSTRAINT a_zip CHECK (zip <> 'n/a')
-- failing 1
INSERT INTO log (note) SELECT zip + 0 FROM a WHERE id < 4 ORDER BY id

-- wild 3: types that round
ALTER TABLE {t} MODIFY {num} {number}
-- wild 1
ALTER TABLE {t} MODIFY p decimal(10,1)
-- next version
ALTER TABLE {t} MODIFY p decimal(12,0)
-- wild 2
ALTER TABLE {t} ADD COLUMN {new} decimal(10,2) AS (p * 2) STORED
-- next version
ALTER TABLE {t} MODIFY p decimal(10,0)
-- next version
ALTER TABLE {t} MODIFY {new} decimal(10,2)
-- wild 1
ALTER TABLE {t} MODIFY {old} {type} NOT NULL
-- wild 1
ALTER TABLE {t} MODIFY {old} {type} FIRST
-- wild 1
ALTER TABLE {t} MODIFY {old} {type} DEFAULT '{k}' COMMENT 'note'
-- wild 1
ALTER TABLE {t} MODIFY {num} bigint AS (id * {k}) STORED
-- wild 1
ALTER TABLE {t} CHANGE {old} {new} {type}
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} int AFTER {old}
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} int NOT NULL
-- next version
ALTER TABLE {t} MODIFY {new} varchar(30)
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} decimal(12,2) DEFAULT ({num} + 1)
-- wild 0.5
ALTER TABLE {t} MODIFY {str} varchar(40) CHARACTER SET latin1
-- wild 0.3
ALTER TABLE {t} CONVERT TO CHARACTER SET latin1
-- wild 0.5
ALTER TABLE {t} DEFAULT CHARACTER SET latin1
-- wild 0.3
ALTER TABLE {t} ENGINE = InnoDB

-- wild 1: indexes
ALTER TABLE {t} ADD INDEX ({old})
-- wild 0.5
ALTER TABLE {t} RENAME INDEX {index} TO {t}_l
-- wild 0.5
ALTER TABLE {t} ALTER INDEX {index} INVISIBLE

-- wild 1: rows that look present
REPLACE INTO tag VALUES (1, 'Café Admin', 0)
-- wild 1
REPLACE INTO tag VALUES (2, 7, 0)
-- wild 1
REPLACE INTO tag (id, name) VALUES (3, 'guest')
-- wild 0.3
CREATE TABLE t{serial} (id int PRIMARY KEY)
INSERT INTO t{serial} VALUES {thousand}
-- next version
REPLACE INTO t{serial} VALUES {thousand}, (1001), (1002), (1003)
-- wild 1.5
INSERT INTO tag VALUES (3, 'guest', 5) ON DUPLICATE KEY UPDATE weight = weight + 1
-- wild 1
INSERT IGNORE INTO tag VALUES (1, 'cafe admin', 0), ({serial}, 'more', 1)
-- wild 1.5
CREATE TRIGGER next_key BEFORE INSERT ON tag FOR EACH ROW SET NEW.id = (SELECT coalesce(max(id), 0) + 100 FROM tag)
-- next version
INSERT INTO tag VALUES (3, 'guest', 5)
-- wild 1
CREATE TRIGGER audit AFTER UPDATE ON b FOR EACH ROW INSERT INTO log (note) VALUES (NEW.id)
-- next version
UPDATE b SET n = n

-- wild 1.5: routines
CREATE FUNCTION price_of(k bigint) RETURNS decimal(12,2) READS SQL DATA RETURN (SELECT sum(p) FROM a WHERE id = k)
ALTER TABLE a MODIFY p {number}
-- next version
CREATE TABLE t{serial} AS SELECT price_of(1) AS price
-- next version
ALTER TABLE a MODIFY id bigint NOT NULL
-- wild 1
DROP PROCEDURE IF EXISTS bump
CREATE PROCEDURE bump() BEGIN UPDATE {t} SET {num} = {num} + 1; INSERT INTO log (note) VALUES ('bumped'); END
CALL bump()
-- wild 1.5
CREATE PROCEDURE p{serial}() BEGIN IF NOT EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = database() AND table_name = '{t}' AND column_name = '{new}') THEN ALTER TABLE {t} ADD {new} int DEFAULT 5; END IF; END
CALL p{serial}()
DROP PROCEDURE p{serial}
-- next version
UPDATE {t} SET n = n + {new}
ALTER TABLE {t} DROP COLUMN {new}
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT 5
-- wild 1
SET @ddl = 'ALTER TABLE {t} MODIFY p decimal(10,1)'
PREPARE ddl FROM @ddl
EXECUTE ddl
DEALLOCATE PREPARE ddl

-- wild 2: counters
INSERT INTO log (note) VALUES ('parent')
-- meanwhile
INSERT INTO tag (id) VALUES ({serial})
UPDATE tag SET weight = LAST_INSERT_ID() WHERE id = {serial}
-- wild 1
INSERT INTO log (note) VALUES ('parent')
SET @parent = LAST_INSERT_ID()
-- meanwhile
INSERT INTO log (note) VALUES (@parent)
-- wild 1
INSERT INTO log (note) VALUES (LAST_INSERT_ID())
-- wild 1
ALTER TABLE log AUTO_INCREMENT = {serial}0
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} int NOT NULL AUTO_INCREMENT UNIQUE
-- wild 0.5
ALTER TABLE log MODIFY id bigint NOT NULL AUTO_INCREMENT

-- wild 1: settings
SET explicit_defaults_for_timestamp = OFF
-- meanwhile
CREATE TABLE t{serial} (at timestamp)
-- next version
CREATE TABLE u{serial} (at timestamp)
-- wild 1
SET sql_mode = 'NO_BACKSLASH_ESCAPES'
-- meanwhile
INSERT INTO log (note) VALUES ('a\\b')
-- next version
INSERT INTO log (note) VALUES ('a\\b')
-- wild 0.7
SET sql_mode = ''
ALTER TABLE b MODIFY p decimal(2,2)
-- wild 1
SET auto_increment_increment = 5, div_precision_increment = 1
-- meanwhile
INSERT INTO log (note) VALUES (1 / 3)
-- next version
INSERT INTO log (note) VALUES (1 / 3)
-- wild 1
SET @step = coalesce(@step, 0) + {k}
-- meanwhile
UPDATE {t} SET {num} = {num} + @step
-- next version
INSERT INTO log (note) VALUES (@step)
-- wild 1
SELECT max({num}) INTO @most FROM {t}
UPDATE {t} SET {num} = {num} + 1
-- meanwhile
INSERT INTO log (note) VALUES (@most)
-- wild 0.5
SET foreign_key_checks = 0
CREATE TABLE t{serial} (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES log (id))
INSERT INTO t{serial} VALUES (9999)
-- wild 0.5
LOCK TABLES tag WRITE
UPDATE tag SET weight = weight + {k}
UNLOCK TABLES
-- wild 0.5
SET time_zone = '+09:00'
-- meanwhile
INSERT INTO log (note) VALUES (from_unixtime(0))
-- next version
INSERT INTO log (note) VALUES (from_unixtime(0))

-- wild 1: swaps
CREATE TABLE b_new LIKE b
INSERT INTO b_new (id) SELECT id FROM b ORDER BY id
RENAME TABLE b TO b{serial}, b_new TO b
-- wild 0.7
CREATE TABLE t{serial} LIKE tag
-- next version
RENAME TABLE tag TO spare, t{serial} TO tag, spare TO t{serial}
-- wild 0.5
TRUNCATE log

-- wild 1: values that depend on the type on the way
ALTER TABLE {t} MODIFY {num} float
-- next version
ALTER TABLE {t} MODIFY {num} double
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} decimal(6,1) DEFAULT 2.46
-- next version
ALTER TABLE {t} MODIFY {new} decimal(12,3)
-- wild 0.7
ALTER TABLE {t} ADD COLUMN e{serial} enum('5', '9') NOT NULL DEFAULT '9'
-- next version
ALTER TABLE {t} MODIFY e{serial} varchar(9)
-- next version
ALTER TABLE {t} MODIFY e{serial} int
-- wild 0.7
ALTER TABLE {t} ADD COLUMN {new} decimal(12,2) AS (p * 2) STORED
-- next version
ALTER TABLE {t} MODIFY {new} decimal(12,2)
-- next version
ALTER TABLE {t} MODIFY p decimal(10,0)
