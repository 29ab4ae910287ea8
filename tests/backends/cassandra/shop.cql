-- A schema with every kind of object and attribute that the model holds. None of it is like Temporal's.
CREATE TYPE point (lat double, lon double);
CREATE TYPE "Address" (street varchar, "Zip Code" int, at frozen<point>, tags frozen<set<text>>);
CREATE TYPE unused (note text);

// People who have an account.
CREATE TABLE Customers (
  id uuid PRIMARY KEY, -- Made by the client.
  Name VARCHAR,
  "E-mail" text,
  "select" ascii,
  home FROZEN<"Address">,
  spot point,
  others list<frozen<"Address">>,
  prefs map<text,frozen<list<int>>>,
  labels set<text>,
  pair tuple<int, set<text>>,
  key text,
  ttl duration,
  raw 'org.apache.cassandra.db.marshal.BytesType'
) WITH comment = 'It''s one row; for each' AND gc_grace_seconds = 3600;

CREATE COLUMNFAMILY orders (
  shop int,
  day date,
  placed timeuuid,
  line smallint,
  owner text STATIC,
  total decimal,
  state text,
  items frozen<map<text, int>>,
  PRIMARY KEY ((shop, day), placed, line),
) WITH CLUSTERING ORDER BY (placed DESC, line ASC)
  AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': 1, 'compaction_window_unit': 'DAYS'}
  AND default_time_to_live = 86400
  AND caching = {'keys': 'none'}
  AND speculative_retry = '95.0PERCENTILE';

CREATE TABLE hits (page text, hour timestamp, n counter, PRIMARY KEY (page, hour))
  WITH compaction = {'class': 'org.apache.cassandra.db.compaction.LeveledCompactionStrategy'}
  AND compression = {'enabled': false};

CREATE TABLE products (sku text, size tinyint, name text, colour text, price varint, PRIMARY KEY (sku, size));

CREATE INDEX ON customers (name);
CREATE INDEX prefs_keys ON customers (KEYS(prefs));
CREATE INDEX ON customers (VALUES(labels));
CREATE INDEX whole_items ON orders (FULL(items));
CREATE CUSTOM INDEX by_state ON orders (state) USING 'StorageAttachedIndex' WITH OPTIONS = {'case_sensitive': 'false'};

CREATE MATERIALIZED VIEW products_by_colour AS
  SELECT name, sku, size, colour FROM products
  WHERE colour is not null AND sku IS NOT NULL AND "size" IS NOT NULL
  PRIMARY KEY (colour, sku, size) WITH CLUSTERING ORDER BY (sku DESC, size ASC) AND comment = 'For browsing';

CREATE FUNCTION plus(a int, b int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS $$ return a + b; $$;
CREATE AGGREGATE total(int) SFUNC plus STYPE int INITCOND 0;
