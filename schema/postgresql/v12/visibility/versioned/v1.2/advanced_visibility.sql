-- btree_gin lets a GIN index begin with namespace_id. It is created only when it is missing, so an administrator can
-- install it beforehand for a role that may not. Temporal's own tool cannot read the one-line form of this.
DO $$
BEGIN
  IF NOT EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'btree_gin') THEN
    CREATE EXTENSION btree_gin;
  END IF;
END
$$;

-- Turns RFC 3339 text into UTC wall-clock time. Generated columns accept only immutable functions, and this one is
-- immutable for text with an offset, which is all that the server writes.
CREATE FUNCTION convert_ts(s VARCHAR) RETURNS TIMESTAMP
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN s::TIMESTAMPTZ AT TIME ZONE 'UTC';
END
$$;

-- The search attributes of a run, as one JSON object.
ALTER TABLE executions_visibility ADD COLUMN search_attributes JSONB;

-- A typed column for each attribute.
-- One statement adds them all, so the table is rewritten once. Columns left by an interrupted upgrade are kept.
ALTER TABLE executions_visibility
  -- Search attributes that Temporal defines.
  ADD COLUMN IF NOT EXISTS TemporalChangeVersion       JSONB         GENERATED ALWAYS AS (search_attributes->'TemporalChangeVersion') STORED,
  ADD COLUMN IF NOT EXISTS BinaryChecksums             JSONB         GENERATED ALWAYS AS (search_attributes->'BinaryChecksums') STORED,
  ADD COLUMN IF NOT EXISTS BatcherUser                 VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'BatcherUser') STORED,
  ADD COLUMN IF NOT EXISTS TemporalScheduledStartTime  TIMESTAMP     GENERATED ALWAYS AS (convert_ts(search_attributes->>'TemporalScheduledStartTime')) STORED,
  ADD COLUMN IF NOT EXISTS TemporalScheduledById       VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalScheduledById') STORED,
  ADD COLUMN IF NOT EXISTS TemporalSchedulePaused      BOOLEAN       GENERATED ALWAYS AS ((search_attributes->'TemporalSchedulePaused')::BOOLEAN) STORED,
  ADD COLUMN IF NOT EXISTS TemporalNamespaceDivision   VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalNamespaceDivision') STORED,

  -- Slots for custom search attributes. Each namespace maps its own names to them.
  ADD COLUMN IF NOT EXISTS Bool01         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool01')::BOOLEAN) STORED,
  ADD COLUMN IF NOT EXISTS Bool02         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool02')::BOOLEAN) STORED,
  ADD COLUMN IF NOT EXISTS Bool03         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool03')::BOOLEAN) STORED,
  ADD COLUMN IF NOT EXISTS Datetime01     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime01')) STORED,
  ADD COLUMN IF NOT EXISTS Datetime02     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime02')) STORED,
  ADD COLUMN IF NOT EXISTS Datetime03     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime03')) STORED,
  ADD COLUMN IF NOT EXISTS Double01       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double01')::NUMERIC) STORED,
  ADD COLUMN IF NOT EXISTS Double02       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double02')::NUMERIC) STORED,
  ADD COLUMN IF NOT EXISTS Double03       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double03')::NUMERIC) STORED,
  ADD COLUMN IF NOT EXISTS Int01          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int01')::BIGINT) STORED,
  ADD COLUMN IF NOT EXISTS Int02          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int02')::BIGINT) STORED,
  ADD COLUMN IF NOT EXISTS Int03          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int03')::BIGINT) STORED,
  ADD COLUMN IF NOT EXISTS Keyword01      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword01') STORED,
  ADD COLUMN IF NOT EXISTS Keyword02      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword02') STORED,
  ADD COLUMN IF NOT EXISTS Keyword03      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword03') STORED,
  ADD COLUMN IF NOT EXISTS Keyword04      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword04') STORED,
  ADD COLUMN IF NOT EXISTS Keyword05      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword05') STORED,
  ADD COLUMN IF NOT EXISTS Keyword06      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword06') STORED,
  ADD COLUMN IF NOT EXISTS Keyword07      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword07') STORED,
  ADD COLUMN IF NOT EXISTS Keyword08      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword08') STORED,
  ADD COLUMN IF NOT EXISTS Keyword09      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword09') STORED,
  ADD COLUMN IF NOT EXISTS Keyword10      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword10') STORED,
  ADD COLUMN IF NOT EXISTS Text01         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text01')::TSVECTOR) STORED,
  ADD COLUMN IF NOT EXISTS Text02         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text02')::TSVECTOR) STORED,
  ADD COLUMN IF NOT EXISTS Text03         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text03')::TSVECTOR) STORED,
  ADD COLUMN IF NOT EXISTS KeywordList01  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList01') STORED,
  ADD COLUMN IF NOT EXISTS KeywordList02  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList02') STORED,
  ADD COLUMN IF NOT EXISTS KeywordList03  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList03') STORED;

-- These served the fixed list queries, which the indexes below take over.
DROP INDEX by_close_time_by_status;
DROP INDEX by_status_by_close_time;
DROP INDEX by_status_by_start_time;
DROP INDEX by_type_close_time;
DROP INDEX by_type_start_time;
DROP INDEX by_workflow_id_close_time;
DROP INDEX by_workflow_id_start_time;

-- Lists are sorted with open runs first, then by close time and start time, newest first. B-tree indexes end in that
-- order. The server sorts by this very COALESCE expression, so it must not be respelled.
CREATE INDEX default_idx ON executions_visibility
  (namespace_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_execution_time ON executions_visibility
  (namespace_id, execution_time, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_workflow_id ON executions_visibility
  (namespace_id, workflow_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_workflow_type ON executions_visibility
  (namespace_id, workflow_type_name, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_status ON executions_visibility
  (namespace_id, status, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_history_length ON executions_visibility
  (namespace_id, history_length, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_task_queue ON executions_visibility
  (namespace_id, task_queue, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_change_version ON executions_visibility
  USING GIN (namespace_id, TemporalChangeVersion jsonb_path_ops);
CREATE INDEX by_binary_checksums ON executions_visibility
  USING GIN (namespace_id, BinaryChecksums jsonb_path_ops);
CREATE INDEX by_batcher_user ON executions_visibility
  (namespace_id, BatcherUser, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_scheduled_start_time ON executions_visibility
  (namespace_id, TemporalScheduledStartTime, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_scheduled_by_id ON executions_visibility
  (namespace_id, TemporalScheduledById, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_schedule_paused ON executions_visibility
  (namespace_id, TemporalSchedulePaused, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_namespace_division ON executions_visibility
  (namespace_id, TemporalNamespaceDivision, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_01 ON executions_visibility
  (namespace_id, Bool01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_02 ON executions_visibility
  (namespace_id, Bool02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_03 ON executions_visibility
  (namespace_id, Bool03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_01 ON executions_visibility
  (namespace_id, Datetime01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_02 ON executions_visibility
  (namespace_id, Datetime02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_03 ON executions_visibility
  (namespace_id, Datetime03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_double_01 ON executions_visibility
  (namespace_id, Double01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_double_02 ON executions_visibility
  (namespace_id, Double02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_double_03 ON executions_visibility
  (namespace_id, Double03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_int_01 ON executions_visibility
  (namespace_id, Int01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_int_02 ON executions_visibility
  (namespace_id, Int02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_int_03 ON executions_visibility
  (namespace_id, Int03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_01 ON executions_visibility
  (namespace_id, Keyword01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_02 ON executions_visibility
  (namespace_id, Keyword02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_03 ON executions_visibility
  (namespace_id, Keyword03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_04 ON executions_visibility
  (namespace_id, Keyword04, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_05 ON executions_visibility
  (namespace_id, Keyword05, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_06 ON executions_visibility
  (namespace_id, Keyword06, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_07 ON executions_visibility
  (namespace_id, Keyword07, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_08 ON executions_visibility
  (namespace_id, Keyword08, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_09 ON executions_visibility
  (namespace_id, Keyword09, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_10 ON executions_visibility
  (namespace_id, Keyword10, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_text_01 ON executions_visibility
  USING GIN (namespace_id, Text01);
CREATE INDEX by_text_02 ON executions_visibility
  USING GIN (namespace_id, Text02);
CREATE INDEX by_text_03 ON executions_visibility
  USING GIN (namespace_id, Text03);
CREATE INDEX by_keyword_list_01 ON executions_visibility
  USING GIN (namespace_id, KeywordList01 jsonb_path_ops);
CREATE INDEX by_keyword_list_02 ON executions_visibility
  USING GIN (namespace_id, KeywordList02 jsonb_path_ops);
CREATE INDEX by_keyword_list_03 ON executions_visibility
  USING GIN (namespace_id, KeywordList03 jsonb_path_ops);
