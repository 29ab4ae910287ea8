-- When the current run started. Null in rows written before this version.
ALTER TABLE current_executions ADD COLUMN start_time TIMESTAMP;
