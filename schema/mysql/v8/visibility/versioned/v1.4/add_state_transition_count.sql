-- How many times the state of a run was saved.
ALTER TABLE executions_visibility ADD COLUMN state_transition_count BIGINT;

CREATE INDEX by_state_transition_count ON executions_visibility
  (namespace_id, state_transition_count, (COALESCE(close_time, CAST('9999-12-31 23:59:59' AS DATETIME))) DESC, start_time DESC, run_id);
