-- The visibility store as it was created by Temporal 1.26.2 to 1.26.3.
-- A description of that shape, to be replayed on 0.1@1.27.0 with no rows in it. It is not a migration.

DROP INDEX by_temporal_worker_deployment;
DROP INDEX by_temporal_worker_deployment_version;
DROP INDEX by_temporal_workflow_versioning_behavior;

ALTER TABLE executions_visibility DROP COLUMN _version;
ALTER TABLE executions_visibility DROP COLUMN TemporalWorkerDeploymentVersion;
ALTER TABLE executions_visibility DROP COLUMN TemporalWorkflowVersioningBehavior;
ALTER TABLE executions_visibility DROP COLUMN TemporalWorkerDeployment;
