-- The server cannot read a null root. The columns are created anew rather than altered, so their values are lost and
-- every existing row ends up with the empty string.
DROP INDEX by_root_workflow_id;
DROP INDEX by_root_run_id;

ALTER TABLE executions_visibility DROP COLUMN root_workflow_id;
ALTER TABLE executions_visibility DROP COLUMN root_run_id;

ALTER TABLE executions_visibility ADD COLUMN root_workflow_id VARCHAR(255) NOT NULL DEFAULT '';
ALTER TABLE executions_visibility ADD COLUMN root_run_id VARCHAR(255) NOT NULL DEFAULT '';

CREATE INDEX by_root_workflow_id ON executions_visibility
  (namespace_id, root_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_root_run_id ON executions_visibility
  (namespace_id, root_run_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
