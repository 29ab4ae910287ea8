CREATE SCHEMA "App";
CREATE SCHEMA audit
    CREATE VIEW recent AS SELECT * FROM log
    CREATE TABLE log (id serial, what text)
    CREATE INDEX ON log (what);
SET search_path = "App", public;
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'so-so' BEFORE 'glad';
CREATE DOMAIN code AS varchar(5) COLLATE "C" DEFAULT 'none' NOT NULL CHECK (VALUE ~ '^[a-z]+$') CHECK (VALUE <> 'x');
ALTER DOMAIN code DROP CONSTRAINT code_check1;
CREATE TYPE pair AS (a int, b mood[]);
ALTER TYPE pair ADD ATTRIBUTE c text, ALTER ATTRIBUTE a TYPE bigint;
ALTER TYPE pair RENAME ATTRIBUTE c TO d;
CREATE TYPE public.span AS RANGE (subtype = float8);
CREATE FUNCTION twice(n int, times int = 2, OUT result bigint) LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS 'SELECT n::bigint * times';
CREATE FUNCTION twice(varchar(10), VARIADIC rest text[] DEFAULT '{}') RETURNS TABLE (a mood, "B" timestamptz)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = "App", pg_temp SET work_mem TO '4MB' AS $x$ BEGIN RETURN; END -- $$
$x$;
CREATE PROCEDURE tidy(INOUT done boolean) LANGUAGE plpgsql AS $$BEGIN done := true; END$$;
CREATE FUNCTION longer(text, text) RETURNS text LANGUAGE sql AS 'SELECT greatest($1, $2)';
CREATE AGGREGATE longest(text) (SFUNC = longer, STYPE = text, INITCOND = '');
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NEW; END$$;
CREATE TABLE diary (id serial, mood mood DEFAULT 'sad', code code CHECK (code <> 'bad'), size bigint DEFAULT twice(2), owner name);
CREATE FUNCTION entries() RETURNS SETOF diary LANGUAGE sql STABLE AS 'SELECT * FROM "App".diary';
CREATE VIEW sad AS SELECT id, twice(id) FROM diary WHERE mood = 'sad';
CREATE TRIGGER stamped BEFORE UPDATE OF size, mood OR INSERT ON diary FOR EACH ROW WHEN (NEW.size > 1) EXECUTE PROCEDURE stamp(1, 'a''b');
CREATE TRIGGER batch AFTER UPDATE ON diary REFERENCING OLD TABLE AS was NEW TABLE AS now EXECUTE FUNCTION stamp();
CREATE CONSTRAINT TRIGGER late AFTER DELETE ON diary INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TRIGGER instead INSTEAD OF INSERT ON sad FOR EACH ROW EXECUTE FUNCTION stamp();
ALTER TABLE diary DISABLE TRIGGER batch, ENABLE ALWAYS TRIGGER late, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON diary USING (owner = current_user) WITH CHECK (EXISTS (SELECT FROM audit.log WHERE what = owner));
CREATE POLICY small ON diary AS RESTRICTIVE FOR SELECT TO pg_monitor, pg_read_all_stats USING (size BETWEEN 1 AND 5);
ALTER POLICY small ON diary USING (size < 5);
ALTER FUNCTION entries VOLATILE SET jit = off;
COMMENT ON FUNCTION twice(int, int) IS 'doubles';
COMMENT ON TYPE mood IS 'how it was';
COMMENT ON COLUMN pair.a IS 'first';
COMMENT ON CONSTRAINT code_check ON DOMAIN code IS 'letters';
COMMENT ON TRIGGER stamped ON diary IS 'stamps';
RESET search_path;
-- from 14
CREATE FUNCTION plus(a int, b numeric) RETURNS numeric RETURN a + b;
-- from 14
CREATE FUNCTION logged() RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM audit.log WHERE what <> ''; END;
