"""The server stores a view's query with everything spelled out."""

from tests.backends.mysql.roundtrip import findings, inspect, mismatches, parse, run
from tschema.compare.schemas import compare

TABLES = """
    CREATE TABLE p (id int PRIMARY KEY, name varchar(20), kind int, hidden int INVISIBLE, FULLTEXT (name));
    CREATE TABLE c (cid int PRIMARY KEY, id int, amount decimal(8, 2), label varchar(9) CHARSET latin1, doc json);
    CREATE TABLE g (gid int, cid int, id int);
    CREATE VIEW base AS SELECT id, name AS title FROM p;
    CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN n * 2;
"""

QUERIES = """
SELECT 1
SELECT 'a' x, 2 "y z", NULL AS `n` FROM DUAL
SELECT * FROM p
SELECT * FROM base
SELECT q.*, amount FROM p q JOIN c ON c.id = q.id
SELECT ID, Name FROM p WHERE kind
SELECT DISTINCT kind FROM p ORDER BY 1 DESC LIMIT 3
SELECT name FROM p ORDER BY kind, id ASC LIMIT 2, 3
SELECT name FROM p LIMIT 3 OFFSET 2
SELECT name, amount FROM p, c WHERE p.id = c.id
SELECT name FROM p, c, g
SELECT name FROM p, c JOIN g ON g.cid = c.cid
SELECT name FROM p INNER JOIN c USING (id) LEFT OUTER JOIN g USING (cid, id)
SELECT id, name FROM p LEFT JOIN c USING (id)
SELECT * FROM p JOIN c USING (id)
SELECT * FROM p RIGHT JOIN (SELECT cid FROM c) x ON cid = id
SELECT * FROM p RIGHT JOIN c USING (id)
SELECT * FROM p NATURAL JOIN c
SELECT name FROM p NATURAL LEFT JOIN c
SELECT name FROM p JOIN c ON c.id = p.id RIGHT JOIN g ON g.cid = c.cid
SELECT name FROM p LEFT JOIN (c JOIN g ON g.cid = c.cid) ON c.id = p.id
SELECT name FROM p LEFT JOIN c JOIN g ON g.cid = c.cid ON c.id = p.id
SELECT name FROM p LEFT JOIN (c, g) ON c.id = p.id
SELECT name FROM p CROSS JOIN c STRAIGHT_JOIN g ON gid
SELECT name FROM p JOIN c JOIN g ON g.id = p.id
SELECT name FROM p USE INDEX (PRIMARY)
SELECT kind, count(*), count(DISTINCT name), sum(id) total FROM p GROUP BY kind HAVING total > 1 ORDER BY total
SELECT kind + 1 AS k, max(id) FROM p GROUP BY k WITH ROLLUP
SELECT kind + 1, avg(id), stddev(id) FROM p GROUP BY 1 HAVING count(*) ORDER BY 2
SELECT lower(name) AS name FROM p GROUP BY name ORDER BY name
SELECT group_concat(name), group_concat(DISTINCT name, id ORDER BY id DESC, name SEPARATOR '; ') FROM p
SELECT id FROM p UNION SELECT cid FROM c UNION ALL SELECT gid FROM g ORDER BY 1
SELECT id FROM p UNION ALL SELECT cid FROM c UNION DISTINCT SELECT gid FROM g
(SELECT id FROM p ORDER BY name LIMIT 1) UNION (SELECT cid FROM c) ORDER BY id LIMIT 5
(SELECT id FROM p)
SELECT id FROM p EXCEPT SELECT id FROM c INTERSECT SELECT id FROM g
SELECT id FROM p WHERE id IN (SELECT id FROM c) AND id NOT IN (SELECT gid FROM g WHERE g.id = p.id)
SELECT id FROM p WHERE EXISTS (SELECT * FROM c WHERE c.id = p.id) OR NOT EXISTS (SELECT 1 FROM g)
SELECT id FROM p WHERE id = ANY (SELECT id FROM c) AND id <> ALL (SELECT id FROM g)
SELECT id FROM p WHERE id > ALL (SELECT id FROM c) AND NOT id < SOME (SELECT id FROM g)
SELECT id, (SELECT max(amount) FROM c WHERE c.id = p.id) AS most FROM p
SELECT * FROM (SELECT id, count(*) n FROM c GROUP BY id) AS x WHERE n > 1
SELECT * FROM (SELECT id, count(*) FROM c GROUP BY id) x
SELECT x FROM (SELECT id FROM c) d (x)
SELECT ((SELECT 1) + 1) a, ((SELECT 2)) b FROM p WHERE id IN ((SELECT id FROM c) UNION (SELECT id FROM g))
SELECT a.id FROM p a JOIN p b ON a.id = b.id AND a.kind = b.kind WHERE (a.id, a.kind) IN (SELECT cid, id FROM c)
SELECT id, CASE WHEN EXISTS (SELECT 1 FROM c) THEN 1 ELSE 0 END e, id NOT IN (SELECT id FROM g) n FROM p
SELECT count(*) n FROM p GROUP BY year(now()), kind HAVING kind > 1 AND max(id) IS NOT NULL ORDER BY count(*), NULL
SELECT id x FROM p WHERE name = 'a' AND 1 = 1 AND TRUE AND id BETWEEN 1 + 1 AND 5 ORDER BY x + 1, p.name
SELECT sum(DISTINCT id) s, count(ALL id) c, any_value(name) a, min(id) / 2 m FROM p
SELECT id FROM p UNION ALL SELECT id FROM c UNION ALL SELECT 1 ORDER BY id DESC
SELECT cast(amount AS char) a, amount = '1.5' b, ifnull(label, '') c, coalesce(label, name) d FROM c, p
SELECT rank() OVER (ORDER BY sum(id) DESC RANGE UNBOUNDED PRECEDING) r, ntile(2) OVER () n FROM p GROUP BY kind
SELECT n FROM p, LATERAL (SELECT count(*) n FROM c WHERE c.id = p.id) x
WITH a AS (SELECT id FROM p), b AS (SELECT * FROM a) SELECT * FROM b
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r
SELECT row_number() OVER (PARTITION BY kind ORDER BY id DESC) r, sum(id) OVER () s FROM p
SELECT lag(id, 1) OVER w a, sum(id) OVER (w ROWS 2 PRECEDING) b FROM p WINDOW w AS (ORDER BY id)
SELECT id FROM p WHERE MATCH (name) AGAINST ('x' IN BOOLEAN MODE) OR MATCH (name) AGAINST ('y')
SELECT twice(id) AS t, current_user() u, now() n, database() d FROM p
SELECT concat(label, name) AS x FROM p JOIN c ON label = name
SELECT json_arrayagg(id) a, json_objectagg(id, name) o, bit_or(id) b FROM p
SELECT table_name FROM information_schema.tables
SELECT SQL_NO_CACHE STRAIGHT_JOIN id FROM p WHERE 1
""".strip().splitlines()

CHANGED = [
    ("SELECT id FROM p", "SELECT kind AS id FROM p"),
    ("SELECT id FROM p", "SELECT id FROM c"),
    ("SELECT id FROM p", "SELECT id AS x FROM p"),
    ("SELECT id FROM p", "SELECT id, name FROM p"),
    ("SELECT id FROM p", "SELECT DISTINCT id FROM p"),
    ("SELECT id FROM p", "SELECT id FROM p WHERE id IS NULL"),
    ("SELECT id FROM p WHERE name = 'a'", "SELECT id FROM p WHERE name = 'b'"),
    ("SELECT p.id FROM p, c", "SELECT c.id FROM p, c"),
    ("SELECT name FROM p JOIN c USING (id)", "SELECT name FROM p LEFT JOIN c USING (id)"),
    ("SELECT name FROM p RIGHT JOIN c USING (id)", "SELECT name FROM p LEFT JOIN c USING (id)"),
    ("SELECT id FROM p ORDER BY id", "SELECT id FROM p ORDER BY id DESC"),
    ("SELECT id, kind FROM p ORDER BY 1", "SELECT id, kind FROM p ORDER BY 2"),
    ("SELECT id FROM p LIMIT 1", "SELECT id FROM p LIMIT 2"),
    ("SELECT id FROM p UNION SELECT id FROM c", "SELECT id FROM p UNION ALL SELECT id FROM c"),
    ("SELECT * FROM p WHERE id > 1", "SELECT * FROM p WHERE id > 2"),
    ("SELECT * FROM p", "SELECT * FROM c"),
]


def views(queries):
    return "".join(f"CREATE OR REPLACE VIEW v{number} AS {query};\n" for number, query in enumerate(queries))


def test_what_the_server_spells_out_is_no_drift(mysql):
    assert mismatches(mysql, TABLES + views(QUERIES)) == []


def test_another_query_is_drift(mysql):
    run(mysql, TABLES)
    sides = [*zip(*CHANGED, strict=True)]
    for ours, theirs in (sides, sides[::-1]):
        run(mysql, views(theirs))
        found = {d.name for d in compare(parse(TABLES + views(ours)), inspect(mysql.url)).differences}
        assert [pair for number, pair in enumerate(CHANGED) if f"v{number}" not in found] == []


def test_a_star_over_a_table_that_has_changed_since_is_unchecked(mysql):
    (finding,) = mismatches(mysql, "CREATE TABLE t (a int); CREATE VIEW v AS SELECT * FROM t; ALTER TABLE t ADD b int")
    assert "may or may not mean the same" in finding


def test_a_query_beyond_the_grammar_is_unchecked_unless_a_literal_differs(mysql):
    view = "CREATE VIEW v AS SELECT x.v FROM c, JSON_TABLE(doc, '$[*]' COLUMNS (v int PATH '$.a')) x"
    (finding,) = mismatches(mysql, TABLES + view)
    assert "may or may not mean the same" in finding
    (finding,) = findings(parse(TABLES + view.replace("$.a", "$.b")), inspect(mysql.url))
    assert finding.startswith("changed view v")


def test_options_and_listed_columns(mysql):
    sql = """
        CREATE ALGORITHM = MERGE DEFINER = CURRENT_USER() SQL SECURITY INVOKER VIEW a (x) AS SELECT id FROM p
            WITH LOCAL CHECK OPTION;
        CREATE DEFINER = 'root'@'localhost' VIEW b AS SELECT id FROM p WITH CHECK OPTION;
        CREATE VIEW d AS SELECT 1; ALTER VIEW d AS SELECT 2; RENAME TABLE d TO e;
        CREATE SQL SECURITY INVOKER VIEW f AS SELECT 1; ALTER VIEW f AS SELECT 2;
        CREATE SQL SECURITY INVOKER VIEW h AS SELECT 1; CREATE OR REPLACE VIEW h AS SELECT 2;
    """
    assert mismatches(mysql, TABLES + sql) == []


def test_two_databases_with_the_same_views_are_equal(mysql, new_database):
    other = new_database("mysql")
    for database in (mysql, other):
        run(database, TABLES + views(QUERIES[-8:]))
    assert findings(inspect(mysql.url), inspect(other.url)) == []
