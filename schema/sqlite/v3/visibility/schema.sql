-- Temporal's visibility store on SQLite, whole, at version 0.1.
-- Temporal has labelled every shape of this schema 0.1. This is the one that release 1.31 creates.

-- One row for each run, open or closed, from which list and count queries are answered.
CREATE TABLE executions_visibility (
  namespace_id            CHAR(64)      NOT NULL,
  run_id                  CHAR(64)      NOT NULL,
  _version                BIGINT        NOT NULL DEFAULT 0,   -- lets the server ignore writes that come late
  start_time              TIMESTAMP     NOT NULL,
  execution_time          TIMESTAMP     NOT NULL,             -- start time plus any cron delay or retry backoff
  workflow_id             VARCHAR(255)  NOT NULL,
  workflow_type_name      VARCHAR(255)  NOT NULL,
  status                  INT           NOT NULL,             -- as users see it: running, completed, failed and so on
  close_time              TIMESTAMP,                          -- null while the run is open
  history_length          BIGINT,                             -- number of events
  history_size_bytes      BIGINT,
  execution_duration      BIGINT,                             -- in nanoseconds
  state_transition_count  BIGINT,
  memo                    BLOB,
  encoding                VARCHAR(64)   NOT NULL,             -- encoding of memo
  task_queue              VARCHAR(255)  NOT NULL DEFAULT '',
  search_attributes       TEXT,                               -- JSON object that feeds the generated columns
  parent_workflow_id      VARCHAR(255),
  parent_run_id           VARCHAR(255),
  root_workflow_id        VARCHAR(255)  NOT NULL DEFAULT '',  -- the top of the chain of parents
  root_run_id             VARCHAR(255)  NOT NULL DEFAULT '',

  -- Search attributes that Temporal defines.
  TemporalChangeVersion                 TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalChangeVersion')) STORED,
  BinaryChecksums                       TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.BinaryChecksums')) STORED,
  BatcherUser                           VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.BatcherUser')),
  TemporalScheduledStartTime            TIMESTAMP     GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.TemporalScheduledStartTime'))),
  TemporalScheduledById                 VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalScheduledById')),
  TemporalSchedulePaused                BOOLEAN       GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalSchedulePaused')),
  TemporalNamespaceDivision             VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalNamespaceDivision')),
  BuildIds                              TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.BuildIds')) STORED,
  TemporalPauseInfo                     TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalPauseInfo')) STORED,
  TemporalReportedProblems              TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalReportedProblems')) STORED,
  TemporalWorkerDeploymentVersion       VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalWorkerDeploymentVersion')),
  TemporalWorkflowVersioningBehavior    VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalWorkflowVersioningBehavior')),
  TemporalWorkerDeployment              VARCHAR(255)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalWorkerDeployment')),
  TemporalUsedWorkerDeploymentVersions  TEXT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalUsedWorkerDeploymentVersions')) STORED,
  TemporalExternalPayloadSizeBytes      BIGINT        GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalExternalPayloadSizeBytes')) STORED,
  TemporalExternalPayloadCount          BIGINT        GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalExternalPayloadCount')) STORED,

  -- Slots for custom search attributes. Each namespace maps its own names to them.
  Bool01         BOOLEAN         GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Bool01')),
  Bool02         BOOLEAN         GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Bool02')),
  Bool03         BOOLEAN         GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Bool03')),
  Datetime01     TIMESTAMP       GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.Datetime01'))),
  Datetime02     TIMESTAMP       GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.Datetime02'))),
  Datetime03     TIMESTAMP       GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.Datetime03'))),
  Double01       DECIMAL(20, 5)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Double01')),
  Double02       DECIMAL(20, 5)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Double02')),
  Double03       DECIMAL(20, 5)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Double03')),
  Int01          BIGINT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Int01')),
  Int02          BIGINT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Int02')),
  Int03          BIGINT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Int03')),
  Keyword01      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword01')),
  Keyword02      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword02')),
  Keyword03      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword03')),
  Keyword04      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword04')),
  Keyword05      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword05')),
  Keyword06      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword06')),
  Keyword07      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword07')),
  Keyword08      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword08')),
  Keyword09      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword09')),
  Keyword10      VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Keyword10')),
  Text01         TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Text01')) STORED,
  Text02         TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Text02')) STORED,
  Text03         TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.Text03')) STORED,
  KeywordList01  TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.KeywordList01')) STORED,
  KeywordList02  TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.KeywordList02')) STORED,
  KeywordList03  TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.KeywordList03')) STORED,

  -- Slots for the search attributes of CHASM components.
  TemporalBool01                   BOOLEAN         GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalBool01')),
  TemporalBool02                   BOOLEAN         GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalBool02')),
  TemporalDatetime01               TIMESTAMP       GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.TemporalDatetime01'))),
  TemporalDatetime02               TIMESTAMP       GENERATED ALWAYS AS (STRFTIME('%Y-%m-%d %H:%M:%f+00:00', JSON_EXTRACT(search_attributes, '$.TemporalDatetime02'))),
  TemporalDouble01                 DECIMAL(20, 5)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalDouble01')),
  TemporalDouble02                 DECIMAL(20, 5)  GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalDouble02')),
  TemporalInt01                    BIGINT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalInt01')),
  TemporalInt02                    BIGINT          GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalInt02')),
  TemporalKeyword01                VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeyword01')),
  TemporalKeyword02                VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeyword02')),
  TemporalKeyword03                VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeyword03')),
  TemporalKeyword04                VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeyword04')),
  TemporalLowCardinalityKeyword01  VARCHAR(255)    GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalLowCardinalityKeyword01')),
  TemporalKeywordList01            TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeywordList01')) STORED,
  TemporalKeywordList02            TEXT            GENERATED ALWAYS AS (JSON_EXTRACT(search_attributes, '$.TemporalKeywordList02')) STORED,

  PRIMARY KEY (namespace_id, run_id)
);

-- Lists are sorted with open runs first, then by close time and start time, newest first. Every index ends in that
-- order. The server sorts by this very COALESCE expression, so it must not be respelled.
CREATE INDEX default_idx ON executions_visibility
  (namespace_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_execution_time ON executions_visibility
  (namespace_id, execution_time, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_workflow_id ON executions_visibility
  (namespace_id, workflow_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_workflow_type ON executions_visibility
  (namespace_id, workflow_type_name, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_status ON executions_visibility
  (namespace_id, status, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_history_length ON executions_visibility
  (namespace_id, history_length, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_history_size_bytes ON executions_visibility
  (namespace_id, history_size_bytes, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_execution_duration ON executions_visibility
  (namespace_id, execution_duration, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_state_transition_count ON executions_visibility
  (namespace_id, state_transition_count, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_task_queue ON executions_visibility
  (namespace_id, task_queue, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_parent_workflow_id ON executions_visibility
  (namespace_id, parent_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_parent_run_id ON executions_visibility
  (namespace_id, parent_run_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_root_workflow_id ON executions_visibility
  (namespace_id, root_workflow_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_root_run_id ON executions_visibility
  (namespace_id, root_run_id, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_batcher_user ON executions_visibility
  (namespace_id, BatcherUser, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_scheduled_start_time ON executions_visibility
  (namespace_id, TemporalScheduledStartTime, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_scheduled_by_id ON executions_visibility
  (namespace_id, TemporalScheduledById, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_schedule_paused ON executions_visibility
  (namespace_id, TemporalSchedulePaused, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_namespace_division ON executions_visibility
  (namespace_id, TemporalNamespaceDivision, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_pause_info ON executions_visibility
  (namespace_id, TemporalPauseInfo, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_worker_deployment_version ON executions_visibility
  (namespace_id, TemporalWorkerDeploymentVersion, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_workflow_versioning_behavior ON executions_visibility
  (namespace_id, TemporalWorkflowVersioningBehavior, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_worker_deployment ON executions_visibility
  (namespace_id, TemporalWorkerDeployment, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_01 ON executions_visibility
  (namespace_id, Bool01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_02 ON executions_visibility
  (namespace_id, Bool02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_bool_03 ON executions_visibility
  (namespace_id, Bool03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_01 ON executions_visibility
  (namespace_id, Datetime01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_02 ON executions_visibility
  (namespace_id, Datetime02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_datetime_03 ON executions_visibility
  (namespace_id, Datetime03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_double_01 ON executions_visibility
  (namespace_id, Double01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_double_02 ON executions_visibility
  (namespace_id, Double02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_double_03 ON executions_visibility
  (namespace_id, Double03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_int_01 ON executions_visibility
  (namespace_id, Int01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_int_02 ON executions_visibility
  (namespace_id, Int02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_int_03 ON executions_visibility
  (namespace_id, Int03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_01 ON executions_visibility
  (namespace_id, Keyword01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_02 ON executions_visibility
  (namespace_id, Keyword02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_03 ON executions_visibility
  (namespace_id, Keyword03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_04 ON executions_visibility
  (namespace_id, Keyword04, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_05 ON executions_visibility
  (namespace_id, Keyword05, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_06 ON executions_visibility
  (namespace_id, Keyword06, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_07 ON executions_visibility
  (namespace_id, Keyword07, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_08 ON executions_visibility
  (namespace_id, Keyword08, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_09 ON executions_visibility
  (namespace_id, Keyword09, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_keyword_10 ON executions_visibility
  (namespace_id, Keyword10, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_bool_01 ON executions_visibility
  (namespace_id, TemporalBool01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_bool_02 ON executions_visibility
  (namespace_id, TemporalBool02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_datetime_01 ON executions_visibility
  (namespace_id, TemporalDatetime01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_datetime_02 ON executions_visibility
  (namespace_id, TemporalDatetime02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_double_01 ON executions_visibility
  (namespace_id, TemporalDouble01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_double_02 ON executions_visibility
  (namespace_id, TemporalDouble02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_int_01 ON executions_visibility
  (namespace_id, TemporalInt01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_int_02 ON executions_visibility
  (namespace_id, TemporalInt02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_01 ON executions_visibility
  (namespace_id, TemporalKeyword01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_02 ON executions_visibility
  (namespace_id, TemporalKeyword02, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_03 ON executions_visibility
  (namespace_id, TemporalKeyword03, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_keyword_04 ON executions_visibility
  (namespace_id, TemporalKeyword04, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);
CREATE INDEX by_temporal_low_cardinality_keyword_01 ON executions_visibility
  (namespace_id, TemporalLowCardinalityKeyword01, COALESCE(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id);

-- Full-text index over the text search attributes of executions_visibility, matched by rowid.
CREATE VIRTUAL TABLE executions_visibility_fts_text USING fts5 (
  Text01,
  Text02,
  Text03,
  content = 'executions_visibility',
  tokenize = 'unicode61 remove_diacritics 2'
);

-- Full-text index over the keyword lists of executions_visibility, matched by rowid. The server joins the items of a
-- list with U+2661, and only that character separates tokens, so each item is matched whole.
CREATE VIRTUAL TABLE executions_visibility_fts_keyword_list USING fts5 (
  TemporalChangeVersion,
  BinaryChecksums,
  BuildIds,
  TemporalPauseInfo,
  TemporalReportedProblems,
  TemporalUsedWorkerDeploymentVersions,
  KeywordList01,
  KeywordList02,
  KeywordList03,
  TemporalKeywordList01,
  TemporalKeywordList02,
  content = 'executions_visibility',
  tokenize = 'unicode61 remove_diacritics 0 categories ''C* L* M* N* P* S* Z*'' separators ''♡'''
);

-- The full-text tables keep no copy of the rows, so three triggers keep them in step. This one indexes a new run.
CREATE TRIGGER executions_visibility_ai AFTER INSERT ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (rowid, Text01, Text02, Text03)
  VALUES (new.rowid, new.Text01, new.Text02, new.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, TemporalPauseInfo, TemporalReportedProblems,
    TemporalUsedWorkerDeploymentVersions, KeywordList01, KeywordList02, KeywordList03, TemporalKeywordList01,
    TemporalKeywordList02
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.TemporalPauseInfo,
    new.TemporalReportedProblems, new.TemporalUsedWorkerDeploymentVersions, new.KeywordList01, new.KeywordList02,
    new.KeywordList03, new.TemporalKeywordList01, new.TemporalKeywordList02
  );
END;

-- FTS5 forgets an entry when it is given the delete command with the values that it indexed.
CREATE TRIGGER executions_visibility_ad AFTER DELETE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds,
    TemporalPauseInfo, TemporalReportedProblems, TemporalUsedWorkerDeploymentVersions, KeywordList01, KeywordList02,
    KeywordList03, TemporalKeywordList01, TemporalKeywordList02
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.TemporalPauseInfo,
    old.TemporalReportedProblems, old.TemporalUsedWorkerDeploymentVersions, old.KeywordList01, old.KeywordList02,
    old.KeywordList03, old.TemporalKeywordList01, old.TemporalKeywordList02
  );
END;

-- An update is a removal followed by an addition.
CREATE TRIGGER executions_visibility_au AFTER UPDATE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_text (rowid, Text01, Text02, Text03)
  VALUES (new.rowid, new.Text01, new.Text02, new.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds,
    TemporalPauseInfo, TemporalReportedProblems, TemporalUsedWorkerDeploymentVersions, KeywordList01, KeywordList02,
    KeywordList03, TemporalKeywordList01, TemporalKeywordList02
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.TemporalPauseInfo,
    old.TemporalReportedProblems, old.TemporalUsedWorkerDeploymentVersions, old.KeywordList01, old.KeywordList02,
    old.KeywordList03, old.TemporalKeywordList01, old.TemporalKeywordList02
  );
  INSERT INTO executions_visibility_fts_keyword_list (
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, TemporalPauseInfo, TemporalReportedProblems,
    TemporalUsedWorkerDeploymentVersions, KeywordList01, KeywordList02, KeywordList03, TemporalKeywordList01,
    TemporalKeywordList02
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.TemporalPauseInfo,
    new.TemporalReportedProblems, new.TemporalUsedWorkerDeploymentVersions, new.KeywordList01, new.KeywordList02,
    new.KeywordList03, new.TemporalKeywordList01, new.TemporalKeywordList02
  );
END;
