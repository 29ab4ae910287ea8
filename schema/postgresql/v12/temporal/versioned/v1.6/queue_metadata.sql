-- A version that every update checks and raises.
ALTER TABLE queue_metadata ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
