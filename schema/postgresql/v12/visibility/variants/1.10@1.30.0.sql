-- Version 1.10 as it was applied by Temporal 1.30.0 to 1.30.4, and 1.31.0.
-- A description of that shape, to be replayed on 1.9 with no rows in it. It is not a migration.

ALTER TABLE executions_visibility
  ADD COLUMN TemporalReportedProblems JSONB GENERATED ALWAYS AS (search_attributes->'TemporalReportedProblems') STORED;

CREATE INDEX by_temporal_reported_problems ON executions_visibility
  USING GIN (namespace_id, TemporalReportedProblems jsonb_path_ops);
