-- The server no longer writes this column, so it needs a default.
ALTER TABLE current_executions ALTER COLUMN start_version SET DEFAULT 0;
