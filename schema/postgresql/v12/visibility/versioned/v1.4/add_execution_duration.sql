-- Nanoseconds from execution time to close time.
ALTER TABLE executions_visibility ADD COLUMN execution_duration BIGINT;

CREATE INDEX by_execution_duration ON executions_visibility
  (namespace_id, execution_duration, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
