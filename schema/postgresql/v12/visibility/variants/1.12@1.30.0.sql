-- Version 1.12 as it was applied by Temporal 1.30.0 to 1.30.4, and 1.31.0.
-- A description of that shape, to be replayed on 1.11@1.30.0 with no rows in it. It is not a migration.

ALTER TABLE executions_visibility
  ADD COLUMN TemporalLowCardinalityKeyword01 VARCHAR(255) GENERATED ALWAYS AS (search_attributes->>'TemporalLowCardinalityKeyword01') STORED;

CREATE INDEX by_temporal_low_cardinality_keyword_01 ON executions_visibility
  (namespace_id, TemporalLowCardinalityKeyword01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
