-- first
CREATE TABLE a (id int PRIMARY KEY, n int, m smallint NOT NULL DEFAULT 7, p decimal(10,2), s varchar(20), zip varchar(20))
CREATE TABLE b (id int PRIMARY KEY, n int, p decimal(10,2), s varchar(20))
CREATE TABLE tag (id int PRIMARY KEY, name varchar(20), weight int DEFAULT 0)
CREATE TABLE log (id {counter}, note varchar(200))
CREATE UNIQUE INDEX a_u ON a (s)
INSERT INTO a VALUES (1, 15, 1, 9.99, '10', '1'), (2, NULL, 2, 1.55, '020', 'n/a'), (3, 37, 3, 2.45, NULL, 'n/a')
INSERT INTO b VALUES (1, 1, 9.99, '1'), (2, 2, 0.45, '2')
INSERT INTO tag VALUES (1, 'cafe admin', 0), (2, '007', 0), (3, 'guest', 5)

-- plain 8
ALTER TABLE {t} ADD COLUMN {new} bigint GENERATED ALWAYS AS ({num} + {k}) STORED
-- plain 2
ALTER TABLE {t} ADD COLUMN {new} decimal(14,2) GENERATED ALWAYS AS ({num} * 2) STORED
-- plain 1
ALTER TABLE {t} ADD COLUMN {newstr} varchar(60) GENERATED ALWAYS AS (lower({str})) STORED
-- plain 2
ALTER TABLE {t} ADD COLUMN {new} int
-- plain 2
ALTER TABLE {t} ADD COLUMN {new} {number} DEFAULT {k}
-- plain 1
ALTER TABLE {t} ADD COLUMN {new} decimal(6,1) NOT NULL DEFAULT 2.5
-- plain 1
ALTER TABLE {t} ADD COLUMN {newstr} varchar(20) DEFAULT 'x{k}'
-- plain 3
CREATE INDEX {index} ON {t} ({old})
-- plain 1
CREATE INDEX {index} ON {t} ({old}, {other})
-- plain 1
CREATE INDEX {index} ON {t} (({num} + 1))
-- plain 2
DROP INDEX {index}{on}
-- plain 2
ALTER TABLE {t} DROP COLUMN {old}
-- plain 0.5
ALTER TABLE {t} ALTER COLUMN {num} SET DEFAULT {k}
-- plain 0.5
CREATE TABLE t{serial} (id int PRIMARY KEY)

-- loosening 3
DROP INDEX a_u{on_a}
CREATE UNIQUE INDEX a_u ON a ((lower(s)))
-- loosening 2
DROP INDEX a_u{on_a}
-- loosening 1
ALTER TABLE {t} DROP COLUMN {old}
-- loosening 1
DROP TABLE tag

-- failing 3: a second line is the fixed statement. With none, the rows are fixed.
CREATE UNIQUE INDEX a_zip ON a (zip)
-- failing 1
CREATE UNIQUE INDEX a_zip ON a (zip)
CREATE INDEX a_zip ON a (zip)
-- failing 1
INSERT INTO tag (id, name) VALUES (50, 'new'), (1, 'again')
INSERT INTO tag (id, name) VALUES (50, 'new'), (51, 'again')
-- failing 1
ALTER TABLE typo ADD COLUMN z int
ALTER TABLE log ADD COLUMN z int

-- wild 3: rows
UPDATE {t} SET {num} = coalesce({num}, 0) + {k}
-- wild 1
UPDATE {t} SET {old} = {other}
-- wild 2
INSERT INTO {t} (id) VALUES ({serial})
-- wild 0.5
DELETE FROM b WHERE id = 2
-- wild 2
INSERT INTO log (note) VALUES ('same')
-- wild 1
INSERT INTO log (note) SELECT {old} FROM {t} ORDER BY id
-- wild 1
BEGIN
UPDATE {t} SET {num} = {num} + 1
INSERT INTO log (note) VALUES ('together')
COMMIT
-- wild 0.3
BEGIN
UPDATE a SET m = m + {serial}
ROLLBACK

-- wild 2: a name that comes back
UPDATE {t} SET n = n + {num}
ALTER TABLE {t} DROP COLUMN {num}
ALTER TABLE {t} ADD COLUMN {num} int DEFAULT 5
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT 5
-- next version
UPDATE {t} SET {num} = {num} + {new}
ALTER TABLE {t} DROP COLUMN {new}
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT 5
-- wild 2
ALTER TABLE {t} RENAME COLUMN {num} TO {new}
-- wild 1
ALTER TABLE {t} RENAME COLUMN {num} TO {new}
ALTER TABLE {t} ADD COLUMN {num} int DEFAULT {k}
-- wild 1
ALTER TABLE {t} RENAME COLUMN {old} TO spare
ALTER TABLE {t} RENAME COLUMN {other} TO {old}
ALTER TABLE {t} RENAME COLUMN spare TO {other}
-- wild 1
ALTER TABLE b RENAME TO b{serial}
CREATE TABLE b (id int PRIMARY KEY, n int, p decimal(10,2), s varchar(20))
INSERT INTO b (id, n) SELECT id, id * {k} FROM b{serial} ORDER BY id
-- wild 1
DROP TABLE tag
CREATE TABLE tag (id int PRIMARY KEY, name varchar(20), weight int DEFAULT 0)
INSERT INTO tag VALUES (1, 'cafe admin', 0)
-- wild 1
CREATE TABLE tag_new (id int PRIMARY KEY, name varchar(20), weight int DEFAULT 0)
INSERT INTO tag_new SELECT id, name, weight + 1 FROM tag ORDER BY id
DROP TABLE tag
ALTER TABLE tag_new RENAME TO tag

-- wild 1: guards
CREATE TABLE IF NOT EXISTS tag (id int PRIMARY KEY, other int)
-- wild 1
DROP TABLE IF EXISTS extra
CREATE TABLE IF NOT EXISTS extra (id int PRIMARY KEY, n int)
INSERT INTO extra VALUES (1, {k})

-- wild 2: guarantees
CREATE UNIQUE INDEX {index} ON {t} ({old})
-- wild 1
DROP INDEX a_u{on_a}
CREATE UNIQUE INDEX a_u ON a ((lower(s)))
-- wild 1
ALTER TABLE {t} ADD CONSTRAINT {constraint} UNIQUE ({old})
-- wild 1
ALTER TABLE {t} ADD CONSTRAINT {constraint} CHECK ({num} > -1)
-- wild 1
ALTER TABLE b ADD CONSTRAINT b_to_a FOREIGN KEY (id) REFERENCES a (id)
-- wild 2
ALTER TABLE {t} DROP CONSTRAINT {constraint}
-- wild 0.5
ALTER TABLE {t} ADD COLUMN {new} int UNIQUE
-- wild 0.5
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT 1 CHECK ({new} > 0)

-- wild 2: columns
ALTER TABLE {t} ADD COLUMN {new} int GENERATED ALWAYS AS ({num} * 2) VIRTUAL
-- wild 1
ALTER TABLE {t} ALTER COLUMN {old} DROP DEFAULT
-- wild 1
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT {k}
-- next version
ALTER TABLE {t} ALTER COLUMN {new} SET DEFAULT 77

-- wild 1: queries
CREATE VIEW v{t} AS SELECT id, {old} FROM {t}
-- next version
CREATE TABLE t{serial} AS SELECT * FROM v{t}
-- next version
DROP VIEW v{t}
-- wild 0.5
CREATE VIEW v{serial} AS SELECT * FROM b
-- wild 1
CREATE TABLE t{serial} AS SELECT * FROM b

-- wild 1.5: temporary tables
CREATE TEMPORARY TABLE keep{serial} AS SELECT id, {num} AS kept FROM {t}
ALTER TABLE {t} DROP COLUMN {num}
ALTER TABLE {t} ADD COLUMN {new} bigint
-- meanwhile
UPDATE {t} SET {new} = (SELECT kept FROM keep{serial} k WHERE k.id = {t}.id)
-- wild 1
CREATE TEMPORARY TABLE log (note varchar(200))
-- meanwhile
INSERT INTO log (note) VALUES ('swallowed')
-- next version
INSERT INTO log (note) VALUES ('kept')
-- wild 0.5
CREATE TEMPORARY TABLE IF NOT EXISTS tally (n int)
INSERT INTO tally VALUES ({k})
-- next version
CREATE TEMPORARY TABLE IF NOT EXISTS tally (n int)
INSERT INTO log (note) SELECT count(*) FROM tally

-- wild 2: rows move before their column goes
UPDATE {t} SET n = {num} + {k}
ALTER TABLE {t} ADD COLUMN {new} int
ALTER TABLE {t} DROP COLUMN {num}
-- wild 1.5
ALTER TABLE {t} ADD COLUMN {new} int DEFAULT 0
UPDATE {t} SET {new} = {new} + id
ALTER TABLE {t} ADD COLUMN {newstr} varchar(20)

-- wild 0.5: text that looks like syntax
INSERT INTO log (note) VALUES ('100%; %s ? :a -- /* it''s')
-- wild 0.5
ALTER TABLE {t} ADD COLUMN {newstr} varchar(20) DEFAULT 'a, %s); --'
-- wild 0.5
BEGIN
INSERT INTO tag (id) VALUES ({serial})
SAVEPOINT here
UPDATE tag SET weight = weight + {serial}
ROLLBACK TO SAVEPOINT here
COMMIT
