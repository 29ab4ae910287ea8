CREATE TABLE people (id int PRIMARY KEY, name varchar(40), boss int, pay numeric, born date, facts jsonb);
CREATE TABLE posts (id bigint, author int, name text, score real);
CREATE VIEW everything AS SELECT * FROM people;
ALTER TABLE people ADD later int;
CREATE VIEW named (who, how_many) WITH (security_barrier) AS
    SELECT p.name, count(*) FROM people p LEFT OUTER JOIN posts ON author = p.id GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 DESC;
CREATE VIEW by_alias AS SELECT extract(year FROM born) AS year, sum(pay) total FROM people GROUP BY year ORDER BY total LIMIT 3 OFFSET 1;
CREATE VIEW joined AS SELECT * FROM people JOIN posts USING (id, name);
CREATE VIEW naturally AS SELECT id, score FROM people NATURAL FULL JOIN posts;
CREATE VIEW nested AS
    SELECT name, (SELECT max(pay) FROM people), EXISTS (SELECT * FROM posts WHERE author = people.id)
    FROM people WHERE boss IN (SELECT id FROM people) AND id NOT IN (SELECT author FROM posts);
CREATE VIEW united AS SELECT id, name FROM people UNION ALL SELECT id, 'post' FROM posts EXCEPT VALUES (1, NULL) ORDER BY name;
CREATE RECURSIVE VIEW chain (id, depth) AS
    SELECT id, 0 FROM people WHERE boss IS NULL UNION SELECT p.id, depth + 1 FROM people p, chain c WHERE p.boss = c.id;
CREATE VIEW common AS WITH rich AS (SELECT * FROM people WHERE pay > 10) SELECT r.*, 1 one FROM rich r;
CREATE VIEW windows AS
    SELECT DISTINCT ON (boss) boss, rank() OVER w, sum(pay) FILTER (WHERE pay > 0) OVER (w ROWS 2 PRECEDING),
        lag(pay) OVER (PARTITION BY boss ORDER BY pay ASC NULLS LAST)
    FROM people WINDOW w AS (PARTITION BY boss ORDER BY pay) ORDER BY boss;
CREATE VIEW spread AS SELECT id, key, n FROM people, LATERAL jsonb_each(facts), generate_series(1, 3) n;
CREATE VIEW listed (a, b) AS VALUES (1, 'x'), (2, 'y');
CREATE VIEW whole AS SELECT to_json(p), p AS row, 'a'::unknown AS text FROM people p;
CREATE VIEW rolled AS SELECT boss, name, string_agg(DISTINCT name, ',' ORDER BY name) FROM people GROUP BY ROLLUP (boss, (name, born));
CREATE VIEW catalog AS SELECT relname, c.oid::regclass AS ref FROM pg_class c WHERE relkind = 'r';
CREATE VIEW guarded AS SELECT id FROM everything WHERE id > 0 WITH LOCAL CHECK OPTION;
CREATE MATERIALIZED VIEW cached WITH (fillfactor = 90) AS SELECT who FROM named WITH NO DATA;
CREATE UNIQUE INDEX ON cached (who);
COMMENT ON VIEW named IS 'first';
CREATE OR REPLACE VIEW guarded AS SELECT id, name FROM everything;
ALTER VIEW guarded SET (security_barrier = on);
ALTER TABLE people RENAME pay TO salary;
ALTER TABLE posts RENAME TO articles;
ALTER TABLE everything RENAME COLUMN name TO called;
ALTER VIEW everything RENAME TO all_people;
CREATE VIEW unpacked AS SELECT e ->> 'a' AS a, to_json(pair) FROM people, jsonb_array_elements(facts) e, jsonb_each(e) pair;
CREATE VIEW one_set AS SELECT boss FROM people GROUP BY GROUPING SETS (GROUPING SETS (boss));
CREATE VIEW signed AS SELECT -1.5::numeric AS a, 'nan'::float8 AS b, tsquery('a&b') AS c;
CREATE FUNCTION heads() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM Chain';
