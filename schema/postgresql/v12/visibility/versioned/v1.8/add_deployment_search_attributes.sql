-- The worker deployment that a run is on, and whether it is pinned there.
-- One statement adds them all, so the table is rewritten once. Columns left by an interrupted upgrade are kept.
ALTER TABLE executions_visibility
  ADD COLUMN IF NOT EXISTS TemporalWorkerDeploymentVersion     VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkerDeploymentVersion') STORED,
  ADD COLUMN IF NOT EXISTS TemporalWorkflowVersioningBehavior  VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkflowVersioningBehavior') STORED,
  ADD COLUMN IF NOT EXISTS TemporalWorkerDeployment            VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkerDeployment') STORED;

CREATE INDEX by_temporal_worker_deployment_version ON executions_visibility
  (namespace_id, TemporalWorkerDeploymentVersion, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_workflow_versioning_behavior ON executions_visibility
  (namespace_id, TemporalWorkflowVersioningBehavior, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_worker_deployment ON executions_visibility
  (namespace_id, TemporalWorkerDeployment, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
