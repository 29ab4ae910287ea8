-- A version that every update checks and raises.
ALTER TABLE executions ADD COLUMN db_record_version BIGINT NOT NULL DEFAULT 0;
