-- Temporal's visibility store on PostgreSQL, whole, at version 1.14.
-- A database built from versioned/ differs only in the order of columns.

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

-- One row for each run, open or closed, from which list and count queries are answered.
CREATE TABLE executions_visibility (
  namespace_id            CHAR(64)      NOT NULL,
  run_id                  CHAR(64)      NOT NULL,
  _version                BIGINT        NOT NULL DEFAULT 0,   -- lets the server ignore writes that come late
  start_time              TIMESTAMP     NOT NULL,
  execution_time          TIMESTAMP     NOT NULL,             -- start time plus any cron delay or retry backoff
  workflow_id             VARCHAR(255)  NOT NULL,
  workflow_type_name      VARCHAR(255)  NOT NULL,
  status                  INTEGER       NOT NULL,             -- as users see it: running, completed, failed and so on
  close_time              TIMESTAMP,                          -- null while the run is open
  history_length          BIGINT,                             -- number of events
  history_size_bytes      BIGINT,
  execution_duration      BIGINT,                             -- in nanoseconds
  state_transition_count  BIGINT,
  memo                    BYTEA,
  encoding                VARCHAR(64)   NOT NULL,             -- encoding of memo
  task_queue              VARCHAR(255)  NOT NULL DEFAULT '',
  search_attributes       JSONB,                              -- JSON object that feeds the generated columns
  parent_workflow_id      VARCHAR(255),
  parent_run_id           VARCHAR(255),
  root_workflow_id        VARCHAR(255)  NOT NULL DEFAULT '',  -- the top of the chain of parents
  root_run_id             VARCHAR(255)  NOT NULL DEFAULT '',

  -- Search attributes that Temporal defines.
  TemporalChangeVersion                 JSONB         GENERATED ALWAYS AS (search_attributes->'TemporalChangeVersion') STORED,
  BinaryChecksums                       JSONB         GENERATED ALWAYS AS (search_attributes->'BinaryChecksums') STORED,
  BatcherUser                           VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'BatcherUser') STORED,
  TemporalScheduledStartTime            TIMESTAMP     GENERATED ALWAYS AS (convert_ts(search_attributes->>'TemporalScheduledStartTime')) STORED,
  TemporalScheduledById                 VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalScheduledById') STORED,
  TemporalSchedulePaused                BOOLEAN       GENERATED ALWAYS AS ((search_attributes->'TemporalSchedulePaused')::BOOLEAN) STORED,
  TemporalNamespaceDivision             VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalNamespaceDivision') STORED,
  BuildIds                              JSONB         GENERATED ALWAYS AS (search_attributes->'BuildIds') STORED,
  TemporalPauseInfo                     JSONB         GENERATED ALWAYS AS (search_attributes->'TemporalPauseInfo') STORED,
  TemporalReportedProblems              JSONB         GENERATED ALWAYS AS (search_attributes->'TemporalReportedProblems') STORED,
  TemporalWorkerDeploymentVersion       VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkerDeploymentVersion') STORED,
  TemporalWorkflowVersioningBehavior    VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkflowVersioningBehavior') STORED,
  TemporalWorkerDeployment              VARCHAR(255)  GENERATED ALWAYS AS (search_attributes->>'TemporalWorkerDeployment') STORED,
  TemporalUsedWorkerDeploymentVersions  JSONB         GENERATED ALWAYS AS (search_attributes->'TemporalUsedWorkerDeploymentVersions') STORED,
  TemporalExternalPayloadSizeBytes      BIGINT        GENERATED ALWAYS AS ((search_attributes->'TemporalExternalPayloadSizeBytes')::BIGINT) STORED,
  TemporalExternalPayloadCount          BIGINT        GENERATED ALWAYS AS ((search_attributes->'TemporalExternalPayloadCount')::BIGINT) STORED,

  -- Slots for custom search attributes. Each namespace maps its own names to them.
  Bool01         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool01')::BOOLEAN) STORED,
  Bool02         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool02')::BOOLEAN) STORED,
  Bool03         BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'Bool03')::BOOLEAN) STORED,
  Datetime01     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime01')) STORED,
  Datetime02     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime02')) STORED,
  Datetime03     TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'Datetime03')) STORED,
  Double01       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double01')::NUMERIC) STORED,
  Double02       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double02')::NUMERIC) STORED,
  Double03       NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'Double03')::NUMERIC) STORED,
  Int01          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int01')::BIGINT) STORED,
  Int02          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int02')::BIGINT) STORED,
  Int03          BIGINT          GENERATED ALWAYS AS ((search_attributes->'Int03')::BIGINT) STORED,
  Keyword01      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword01') STORED,
  Keyword02      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword02') STORED,
  Keyword03      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword03') STORED,
  Keyword04      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword04') STORED,
  Keyword05      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword05') STORED,
  Keyword06      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword06') STORED,
  Keyword07      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword07') STORED,
  Keyword08      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword08') STORED,
  Keyword09      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword09') STORED,
  Keyword10      VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'Keyword10') STORED,
  Text01         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text01')::TSVECTOR) STORED,
  Text02         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text02')::TSVECTOR) STORED,
  Text03         TSVECTOR        GENERATED ALWAYS AS ((search_attributes->>'Text03')::TSVECTOR) STORED,
  KeywordList01  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList01') STORED,
  KeywordList02  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList02') STORED,
  KeywordList03  JSONB           GENERATED ALWAYS AS (search_attributes->'KeywordList03') STORED,

  -- Slots for the search attributes of CHASM components.
  TemporalBool01                   BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'TemporalBool01')::BOOLEAN) STORED,
  TemporalBool02                   BOOLEAN         GENERATED ALWAYS AS ((search_attributes->'TemporalBool02')::BOOLEAN) STORED,
  TemporalDatetime01               TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'TemporalDatetime01')) STORED,
  TemporalDatetime02               TIMESTAMP       GENERATED ALWAYS AS (convert_ts(search_attributes->>'TemporalDatetime02')) STORED,
  TemporalDouble01                 NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'TemporalDouble01')::NUMERIC) STORED,
  TemporalDouble02                 NUMERIC(20, 5)  GENERATED ALWAYS AS ((search_attributes->'TemporalDouble02')::NUMERIC) STORED,
  TemporalInt01                    BIGINT          GENERATED ALWAYS AS ((search_attributes->'TemporalInt01')::BIGINT) STORED,
  TemporalInt02                    BIGINT          GENERATED ALWAYS AS ((search_attributes->'TemporalInt02')::BIGINT) STORED,
  TemporalKeyword01                VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'TemporalKeyword01') STORED,
  TemporalKeyword02                VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'TemporalKeyword02') STORED,
  TemporalKeyword03                VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'TemporalKeyword03') STORED,
  TemporalKeyword04                VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'TemporalKeyword04') STORED,
  TemporalLowCardinalityKeyword01  VARCHAR(255)    GENERATED ALWAYS AS (search_attributes->>'TemporalLowCardinalityKeyword01') STORED,
  TemporalKeywordList01            JSONB           GENERATED ALWAYS AS (search_attributes->'TemporalKeywordList01') STORED,
  TemporalKeywordList02            JSONB           GENERATED ALWAYS AS (search_attributes->'TemporalKeywordList02') STORED,

  PRIMARY KEY (namespace_id, run_id)
);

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
CREATE INDEX by_history_size_bytes ON executions_visibility
  (namespace_id, history_size_bytes, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_execution_duration ON executions_visibility
  (namespace_id, execution_duration, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_state_transition_count ON executions_visibility
  (namespace_id, state_transition_count, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_task_queue ON executions_visibility
  (namespace_id, task_queue, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_parent_workflow_id ON executions_visibility
  (namespace_id, parent_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_parent_run_id ON executions_visibility
  (namespace_id, parent_run_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_root_workflow_id ON executions_visibility
  (namespace_id, root_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_root_run_id ON executions_visibility
  (namespace_id, root_run_id, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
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
CREATE INDEX by_build_ids ON executions_visibility
  USING GIN (namespace_id, BuildIds jsonb_path_ops);
CREATE INDEX by_temporal_pause_info ON executions_visibility
  USING GIN (namespace_id, TemporalPauseInfo jsonb_path_ops);
CREATE INDEX by_temporal_reported_problems ON executions_visibility
  USING GIN (namespace_id, TemporalReportedProblems jsonb_path_ops);
CREATE INDEX by_temporal_worker_deployment_version ON executions_visibility
  (namespace_id, TemporalWorkerDeploymentVersion, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_workflow_versioning_behavior ON executions_visibility
  (namespace_id, TemporalWorkflowVersioningBehavior, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_worker_deployment ON executions_visibility
  (namespace_id, TemporalWorkerDeployment, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_used_deployment_versions ON executions_visibility
  USING GIN (namespace_id, TemporalUsedWorkerDeploymentVersions jsonb_path_ops);
CREATE INDEX by_temporal_external_payload_size_bytes ON executions_visibility
  (namespace_id, TemporalExternalPayloadSizeBytes, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_external_payload_count ON executions_visibility
  (namespace_id, TemporalExternalPayloadCount, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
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
CREATE INDEX by_temporal_bool_01 ON executions_visibility
  (namespace_id, TemporalBool01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_bool_02 ON executions_visibility
  (namespace_id, TemporalBool02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_datetime_01 ON executions_visibility
  (namespace_id, TemporalDatetime01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_datetime_02 ON executions_visibility
  (namespace_id, TemporalDatetime02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_double_01 ON executions_visibility
  (namespace_id, TemporalDouble01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_double_02 ON executions_visibility
  (namespace_id, TemporalDouble02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_int_01 ON executions_visibility
  (namespace_id, TemporalInt01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_int_02 ON executions_visibility
  (namespace_id, TemporalInt02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_01 ON executions_visibility
  (namespace_id, TemporalKeyword01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_02 ON executions_visibility
  (namespace_id, TemporalKeyword02, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_03 ON executions_visibility
  (namespace_id, TemporalKeyword03, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_04 ON executions_visibility
  (namespace_id, TemporalKeyword04, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_low_cardinality_keyword_01 ON executions_visibility
  (namespace_id, TemporalLowCardinalityKeyword01, COALESCE(close_time, '9999-12-31 23:59:59') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_list_01 ON executions_visibility
  USING GIN (namespace_id, TemporalKeywordList01 jsonb_path_ops);
CREATE INDEX by_temporal_keyword_list_02 ON executions_visibility
  USING GIN (namespace_id, TemporalKeywordList02 jsonb_path_ops);
