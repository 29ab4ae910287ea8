-- Run after shop.cql. The server takes some of these and refuses others, and the parser must agree on each.

-- Tables
CREATE TABLE t (k int, c int, v text, w int, PRIMARY KEY (k, c));
CREATE TABLE t (k int PRIMARY KEY);
CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY);
CREATE TABLE bad (k int);
CREATE TABLE bad (k int PRIMARY KEY, j int PRIMARY KEY);
CREATE TABLE bad (k int PRIMARY KEY, k text);
CREATE TABLE bad (k int, PRIMARY KEY (j));
CREATE TABLE bad (k int, PRIMARY KEY (k, k));
CREATE TABLE bad (k int PRIMARY KEY, v nowhere);
CREATE TABLE bad (k int PRIMARY KEY, v int STATIC);
CREATE TABLE bad (k int, c int STATIC, PRIMARY KEY (k, c));
CREATE TABLE bad (k set<int> PRIMARY KEY);
CREATE TABLE bad (k point PRIMARY KEY);
CREATE TABLE bad (k counter PRIMARY KEY);
CREATE TABLE bad (k duration PRIMARY KEY);
CREATE TABLE bad (k int PRIMARY KEY, n counter, v text);
CREATE TABLE bad (k int PRIMARY KEY, v list<list<int>>);
CREATE TABLE bad (k int PRIMARY KEY, v list<point>);
CREATE TABLE bad (k int PRIMARY KEY, v list<counter>);
CREATE TABLE bad (k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (b DESC, a ASC);
CREATE TABLE bad (k int PRIMARY KEY, select int);
CREATE TABLE bad (k int PRIMARY KEY, v varchar(20));
CREATE TABLE "bad name" (k int PRIMARY KEY);
CREATE TABLE thrift (k int PRIMARY KEY, v text) WITH COMPACT STORAGE;
CREATE TABLE wide (k int, c int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE;
CREATE TABLE masked (k int PRIMARY KEY, v text MASKED WITH mask_inner(1, null), default int MASKED WITH DEFAULT);
DROP TABLE bad;
DROP TABLE IF EXISTS bad;
DROP TABLE products;
DROP TABLE products_by_colour;

-- Columns
ALTER TABLE t ADD v text;
ALTER TABLE t ADD IF NOT EXISTS v int;
ALTER TABLE t ADD (a vector<float, 3>, v text);
ALTER TABLE t ADD IF NOT EXISTS (a vector<float, 3>, v text, s inet STATIC);
ALTER TABLE t ADD x int, y list<tuple<int,text>>;
ALTER TABLE t ADD (x int, y list<tuple<int,text>>);
ALTER TABLE t ADD z nowhere;
ALTER TABLE t ADD z counter;
ALTER TABLE hits ADD z text;
ALTER TABLE customers ADD z text STATIC;
ALTER TABLE bad ADD v text;
ALTER TABLE IF EXISTS bad ADD v text;
ALTER TABLE bad ADD IF NOT EXISTS v text;
ALTER TABLE bad DROP IF EXISTS v;
ALTER TABLE t DROP nothing;
ALTER TABLE t DROP IF EXISTS nothing;
ALTER TABLE t DROP c;
ALTER TABLE t DROP (x, y);
ALTER TABLE t ADD x text;
ALTER TABLE t ADD x int STATIC;
ALTER TABLE t ADD x int;
ALTER TABLE t ALTER x TYPE varint;
ALTER TABLE customers DROP name;
ALTER TABLE customers DROP spot;
ALTER TABLE customers DROP home;
ALTER TABLE customers ADD home frozen<"Address">;
ALTER TABLE products DROP price;
ALTER TABLE t RENAME v TO u;
ALTER TABLE t RENAME c TO v;
ALTER TABLE t RENAME c TO "C" AND k TO id;
ALTER TABLE t RENAME c TO "C";
ALTER TABLE t RENAME IF EXISTS c TO "C";
ALTER TABLE products RENAME size TO fit;

-- Options
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'sstable_size_in_mb': 200} AND comment = 'x'
  AND bloom_filter_fp_chance = 0.050 AND read_repair = 'none' AND crc_check_chance = 0.5 AND cdc = false
  AND compression = {'class': 'ZstdCompressor', 'chunk_length_in_kb': 64} AND additional_write_policy = '10ms'
  AND caching = {'keys': 'ALL', 'rows_per_partition': 10} AND speculative_retry = 'max(50ms, 99p)';
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'T4'} AND comment = ''
  AND speculative_retry = 'none' AND compression = {'chunk_length_in_kb': 4, 'class': 'LZ4Compressor'}
  AND caching = {'rows_per_partition': 'all'} AND gc_grace_seconds = '10' AND memtable = 'default';

-- Indexes
CREATE INDEX ON t (v);
CREATE INDEX ON t (v);
CREATE INDEX IF NOT EXISTS ON t (v);
CREATE INDEX other ON t (v);
CREATE INDEX IF NOT EXISTS other ON t (v);
CREATE INDEX prefs_keys ON t (w);
CREATE INDEX IF NOT EXISTS prefs_keys ON t (w);
CREATE INDEX ON t (v) USING 'sai';
CREATE INDEX ON t (nothing);
CREATE INDEX IF NOT EXISTS ON bad (v);
CREATE INDEX ON t (id);
CREATE INDEX ON t (KEYS(w));
CREATE INDEX ON t (w, x);
CREATE INDEX ON hits (hour);
CREATE INDEX ON customers ("E-mail");
CREATE INDEX ON customers (ENTRIES(prefs));
CREATE CUSTOM INDEX ON t (w) USING 'org.apache.cassandra.index.sasi.SASIIndex' WITH OPTIONS = {'mode': 'SPARSE'};
DROP INDEX t_v_idx;
DROP INDEX t_v_idx;
DROP INDEX IF EXISTS t_v_idx;

-- Types
CREATE TYPE point (x int);
CREATE TYPE IF NOT EXISTS point (x int);
CREATE TYPE bad (x int, x int);
CREATE TYPE bad (x nowhere);
CREATE TYPE bad (x point);
CREATE TYPE loose (x list<int>, y map<text, frozen<point>>);
CREATE TABLE bad (k int PRIMARY KEY, v loose);
ALTER TYPE point ADD height float;
ALTER TYPE point ADD height float;
ALTER TYPE point ADD IF NOT EXISTS height float;
ALTER TYPE point ADD other nowhere;
ALTER TYPE point RENAME lat TO latitude AND lon TO longitude;
ALTER TYPE point RENAME lat TO latitude;
ALTER TYPE point RENAME IF EXISTS lat TO latitude;
ALTER TYPE point RENAME height TO latitude;
ALTER TYPE point ALTER height TYPE double;
ALTER TYPE bad ADD x int;
ALTER TYPE IF EXISTS bad ADD x int;
DROP TYPE point;
DROP TYPE unused;
DROP TYPE unused;
DROP TYPE IF EXISTS unused;

-- Views
CREATE MATERIALIZED VIEW recent AS SELECT * FROM t WHERE w > -1 AND id IS NOT NULL AND "C" IN (1,2) PRIMARY KEY (w, id, "C");
CREATE MATERIALIZED VIEW everything AS SELECT * FROM products
  WHERE sku = 'A' AND fit IN (1,2) AND price IS NOT NULL PRIMARY KEY ((price, sku), fit);
CREATE MATERIALIZED VIEW everything AS SELECT * FROM products
  WHERE (sku IS NOT NULL) AND ((fit >= -1)) AND price IS NOT NULL PRIMARY KEY ((price, sku), fit);
CREATE MATERIALIZED VIEW IF NOT EXISTS everything AS SELECT * FROM products
  WHERE sku IS NOT NULL AND fit IS NOT NULL PRIMARY KEY (fit, sku);
CREATE MATERIALIZED VIEW bad AS SELECT * FROM nothing WHERE k IS NOT NULL PRIMARY KEY (k);
CREATE MATERIALIZED VIEW bad AS SELECT * FROM products WHERE sku IS NOT NULL PRIMARY KEY (sku);
ALTER TABLE products ADD weight float;
ALTER MATERIALIZED VIEW everything WITH gc_grace_seconds = 100 AND comment = 'All';
ALTER MATERIALIZED VIEW bad WITH comment = 'All';
DROP MATERIALIZED VIEW products_by_colour;
DROP MATERIALIZED VIEW products_by_colour;
DROP MATERIALIZED VIEW IF EXISTS products_by_colour;

-- Routines
DROP FUNCTION plus(int, int);
CREATE FUNCTION plus(a int, b int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return 1;';
CREATE OR REPLACE FUNCTION plus(a int, b int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return b + a;';
CREATE OR REPLACE FUNCTION plus(a int, b int) CALLED ON NULL INPUT RETURNS text LANGUAGE java AS 'return "";';
CREATE FUNCTION plus(a list<text>, p point) RETURNS NULL ON NULL INPUT RETURNS list<text> LANGUAGE java AS 'return a;';
CREATE FUNCTION step(s tuple<int, double>, v int) CALLED ON NULL INPUT RETURNS tuple<int, double> LANGUAGE java AS 'return s;';
CREATE AGGREGATE mean(int) SFUNC step STYPE tuple<int, double> INITCOND (0,0);
DROP FUNCTION plus;
DROP FUNCTION total;
DROP AGGREGATE total;
DROP FUNCTION plus(int, int);
DROP FUNCTION IF EXISTS plus(int, int);
DROP TABLE t;
DROP TABLE thrift;
DROP TABLE wide;
