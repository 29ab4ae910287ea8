CREATE EXTENSION IF NOT EXISTS btree_gist;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION citext;
CREATE TABLE a_table_whose_name_is_so_long_that_the_server_must_shorten_it_somewhere (
    a_column_whose_name_is_long_enough_to_be_shortened_as_well serial UNIQUE CHECK (true),
    id int PRIMARY KEY UNIQUE
);
CREATE TABLE owners (id int PRIMARY KEY, region text, email citext UNIQUE, UNIQUE (id, region) INCLUDE (email));
CREATE TABLE pets (
    id int, owner int REFERENCES owners ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, region varchar(20),
    name text COLLATE "C" CHECK (name <> '') CHECK (length(name) < 9), tags jsonb, stay tstzrange,
    CHECK (id > owner), CONSTRAINT local CHECK (id < 9999) NO INHERIT,
    FOREIGN KEY (owner, region) REFERENCES owners (id, region) MATCH FULL ON UPDATE SET NULL,
    EXCLUDE USING gist (owner WITH =, stay WITH &&) WHERE (id > 0),
    UNIQUE (name) WITH (fillfactor = 80) DEFERRABLE
);
CREATE INDEX ON pets (owner);
CREATE INDEX ON pets (owner);
CREATE INDEX ON pets (lower(region) DESC NULLS LAST, (id + 1), (owner)) WHERE region IN ('a', 'b');
CREATE INDEX ON pets ((region || 'x') COLLATE "C", ((name || 'y') COLLATE "POSIX"), name COLLATE "C");
CREATE INDEX ON pets (region varchar_pattern_ops, id int4_ops ASC NULLS FIRST) INCLUDE (owner);
CREATE INDEX ON pets USING gin (tags jsonb_path_ops) WITH (fastupdate = off);
CREATE INDEX ON pets USING gin (name public.gin_trgm_ops, (tags -> 'a') jsonb_ops);
CREATE INDEX ON pets USING gist (id gist_int4_ops);
CREATE INDEX ON pets USING hash ((tags ->> 'kind'));
CREATE INDEX ON pets (coalesce(owner, 0), (CAST(id AS text)));
CREATE UNIQUE INDEX future_key ON pets (id);
ALTER TABLE pets ADD CONSTRAINT pets_key PRIMARY KEY USING INDEX future_key;
ALTER TABLE pets ADD CHECK (owner <> 13) NOT VALID, ADD FOREIGN KEY (id) REFERENCES owners NOT VALID;
ALTER TABLE pets REPLICA IDENTITY USING INDEX pets_key;
COMMENT ON CONSTRAINT pets_key ON pets IS 'the key';
COMMENT ON INDEX pets_key IS 'its index';
COMMENT ON INDEX pets_owner_idx IS 'by owner';
COMMENT ON CONSTRAINT local ON pets IS 'a check';
-- from 13
CREATE INDEX ON pets USING gist (name gist_trgm_ops (siglen = 32));
-- from 15
ALTER TABLE pets ADD UNIQUE NULLS NOT DISTINCT (region), ADD FOREIGN KEY (owner, region) REFERENCES owners (id, region) ON DELETE SET NULL (region);
-- from 18
CREATE TABLE stays (room int, during daterange, PRIMARY KEY (room, during WITHOUT OVERLAPS), CHECK (room > 0) NOT ENFORCED);
CREATE INDEX ON pets (name COLLATE "default");
