-- The server ignores a write whose version is not above that of the row.
ALTER TABLE executions_visibility ADD COLUMN _version BIGINT NOT NULL DEFAULT 0;
