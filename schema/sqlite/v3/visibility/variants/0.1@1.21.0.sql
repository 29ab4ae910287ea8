-- The visibility store as it was created by Temporal 1.21.0 to 1.22.7.
-- A description of that shape, to be replayed on 0.1@1.23.0 with no rows in it. It is not a migration.

DROP INDEX by_execution_duration;
DROP INDEX by_parent_run_id;
DROP INDEX by_parent_workflow_id;
DROP INDEX by_state_transition_count;

ALTER TABLE executions_visibility DROP COLUMN execution_duration;
ALTER TABLE executions_visibility DROP COLUMN state_transition_count;
ALTER TABLE executions_visibility DROP COLUMN parent_workflow_id;
ALTER TABLE executions_visibility DROP COLUMN parent_run_id;
