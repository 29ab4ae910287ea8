-- The payloads of a run that are stored outside its history.
-- One statement adds them all, so the table is rewritten once. Columns left by an interrupted upgrade are kept.
ALTER TABLE executions_visibility
  ADD COLUMN IF NOT EXISTS TemporalExternalPayloadSizeBytes  BIGINT  GENERATED ALWAYS AS ((search_attributes->'TemporalExternalPayloadSizeBytes')::BIGINT) STORED,
  ADD COLUMN IF NOT EXISTS TemporalExternalPayloadCount      BIGINT  GENERATED ALWAYS AS ((search_attributes->'TemporalExternalPayloadCount')::BIGINT) STORED;

CREATE INDEX by_temporal_external_payload_size_bytes ON executions_visibility
  (namespace_id, TemporalExternalPayloadSizeBytes, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_external_payload_count ON executions_visibility
  (namespace_id, TemporalExternalPayloadCount, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
