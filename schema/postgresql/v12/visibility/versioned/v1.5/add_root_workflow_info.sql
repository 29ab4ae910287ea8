-- The run at the top of the chain of parents.
ALTER TABLE executions_visibility ADD COLUMN root_workflow_id VARCHAR(255);
ALTER TABLE executions_visibility ADD COLUMN root_run_id VARCHAR(255);

CREATE INDEX by_root_workflow_id ON executions_visibility
  (namespace_id, root_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_root_run_id ON executions_visibility
  (namespace_id, root_run_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
