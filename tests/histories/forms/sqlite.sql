-- plain 3
ALTER TABLE {t} ADD COLUMN {new} int GENERATED ALWAYS AS ({num} + {k}) VIRTUAL
-- plain 1
CREATE INDEX {index} ON {t} ({old}) WHERE {other} IS NULL

-- failing 2
ALTER TABLE a ADD COLUMN checked int CHECK (zip <> 'n/a')
-- failing 1
ALTER TABLE a ADD COLUMN needed int NOT NULL
ALTER TABLE a ADD COLUMN needed int NOT NULL DEFAULT 0

-- wild 1: rows that look present
REPLACE INTO tag VALUES (1, 'Café Admin', 0)
-- wild 1
REPLACE INTO tag VALUES (2, 7, 0)
-- wild 1
INSERT OR REPLACE INTO tag (id, name) VALUES (3, 'guest')
-- wild 0.5
CREATE TABLE t{serial} (id int PRIMARY KEY)
INSERT INTO t{serial} VALUES {thousand}
-- next version
REPLACE INTO t{serial} VALUES {thousand}, (1001), (1002), (1003)
-- wild 1.5
INSERT INTO tag VALUES (3, 'guest', 5) ON CONFLICT (id) DO UPDATE SET weight = weight + 1
-- wild 1
INSERT OR IGNORE INTO tag VALUES (1, 'cafe admin', 0), ({serial}, 'more', 1)
-- wild 1.5
CREATE TRIGGER next_key BEFORE INSERT ON tag BEGIN UPDATE tag SET id = (SELECT max(id) + 100 FROM tag) WHERE id = NEW.id; END
-- next version
INSERT INTO tag VALUES (3, 'guest', 5)
-- wild 1
CREATE TRIGGER audit AFTER UPDATE ON b BEGIN INSERT INTO log (note) VALUES (NEW.id); END
-- next version
UPDATE b SET n = n

-- wild 1: guards
CREATE INDEX IF NOT EXISTS {index} ON {t} ({old})
-- wild 1
DROP INDEX IF EXISTS {index}

-- wild 1.5: a table made anew
CREATE TABLE b_new (id int PRIMARY KEY, n int, p int, s text, c int GENERATED ALWAYS AS (p * {k}) STORED)
INSERT INTO b_new (id, p) SELECT id, round({k} * 1.55 * id) FROM b
DROP TABLE b
ALTER TABLE b_new RENAME TO b

-- wild 2: what a connection holds
INSERT INTO log (note) VALUES ('parent')
-- meanwhile
INSERT INTO log (note) VALUES (last_insert_rowid())
-- wild 1
UPDATE sqlite_sequence SET seq = seq + 10 WHERE name = 'log'
-- wild 1
CREATE TEMP TRIGGER watch AFTER UPDATE ON tag BEGIN INSERT INTO log (note) VALUES ('seen'); END
-- meanwhile
UPDATE tag SET weight = weight + 1
-- next version
UPDATE tag SET weight = weight + 2
-- wild 1
PRAGMA case_sensitive_like = ON
-- meanwhile
INSERT INTO log (note) VALUES ('a' LIKE 'A')
-- next version
INSERT INTO log (note) VALUES ('a' LIKE 'A')
-- wild 1
PRAGMA foreign_keys = ON
CREATE TABLE t{serial} (id int PRIMARY KEY, parent int REFERENCES t{serial} (id) ON DELETE CASCADE)
INSERT INTO t{serial} VALUES (1, NULL), (2, 1), (3, NULL), (4, 3)
-- meanwhile
DELETE FROM t{serial} WHERE id = 1
-- next version
DELETE FROM t{serial} WHERE id = 3
-- wild 0.5
PRAGMA legacy_alter_table = ON
