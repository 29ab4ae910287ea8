-- The visibility store as it was created by Temporal 1.23.0 to 1.23.1.
-- A description of that shape, to be replayed on 0.1@1.24.0 with no rows in it. It is not a migration.

DROP INDEX by_root_run_id;
DROP INDEX by_root_workflow_id;

ALTER TABLE executions_visibility DROP COLUMN root_workflow_id;
ALTER TABLE executions_visibility DROP COLUMN root_run_id;
