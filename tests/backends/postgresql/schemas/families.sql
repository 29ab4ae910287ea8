CREATE TABLE kinds (id int PRIMARY KEY);
CREATE TABLE events (
    id bigserial, at timestamptz NOT NULL, kind int REFERENCES kinds, note text DEFAULT '' CHECK (note <> 'x'),
    PRIMARY KEY (id, at, kind)
) PARTITION BY RANGE (at);
CREATE INDEX ON events (lower(note));
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2020-01-01 00:00+02');
CREATE TABLE events_new PARTITION OF events (note NOT NULL) FOR VALUES FROM ('2021-01-01') TO (MAXVALUE) PARTITION BY LIST (kind);
CREATE TABLE events_new_1 PARTITION OF events_new FOR VALUES IN (1, '2', -3);
CREATE TABLE events_new_rest PARTITION OF events_new DEFAULT;
CREATE TABLE events_2020 (LIKE events INCLUDING CONSTRAINTS);
CREATE INDEX own_name ON events_2020 (lower(note));
ALTER TABLE events ATTACH PARTITION events_2020 FOR VALUES FROM ('2020-02-01') TO ('2020-12-01');
ALTER TABLE events ADD COLUMN gone int, ADD COLUMN weight int DEFAULT 1;
CREATE INDEX ON events (gone);
ALTER TABLE events DROP COLUMN gone;
ALTER TABLE events RENAME weight TO mass;
ALTER TABLE events ALTER mass TYPE bigint, ALTER mass SET NOT NULL;
CREATE INDEX half_built ON ONLY events_new (mass);
CREATE INDEX half_built_1 ON events_new_1 (mass);
ALTER INDEX half_built ATTACH PARTITION half_built_1;
CREATE FUNCTION notice() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
ALTER TABLE events DETACH PARTITION events_old;
CREATE TRIGGER noticed AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION notice();
CREATE TABLE spread (name varchar(9)) PARTITION BY HASH (lower(name));
CREATE TABLE spread_0 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE animals (id serial, name text NOT NULL CHECK (name <> ''), legs int);
CREATE TABLE tagged (tag text DEFAULT 'none');
CREATE TABLE birds (wings int, legs int DEFAULT 2) INHERITS (animals, tagged);
ALTER TABLE animals ADD born date, DROP legs;
ALTER TABLE birds NO INHERIT tagged;
