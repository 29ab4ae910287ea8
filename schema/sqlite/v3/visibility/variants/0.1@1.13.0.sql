-- The visibility store as it was created by Temporal 1.13.0 to 1.19.1.
-- A description of that whole shape. It is not a migration.

-- One row for each run, open or closed, from which list and count queries are answered.
CREATE TABLE executions_visibility (
  namespace_id        CHAR(64)      NOT NULL,
  run_id              CHAR(64)      NOT NULL,
  start_time          TIMESTAMP     NOT NULL,
  execution_time      TIMESTAMP     NOT NULL,  -- start time plus any cron delay or retry backoff
  workflow_id         VARCHAR(255)  NOT NULL,
  workflow_type_name  VARCHAR(255)  NOT NULL,
  status              INT           NOT NULL,  -- as users see it: running, completed, failed and so on
  close_time          TIMESTAMP,               -- null while the run is open
  history_length      BIGINT,                  -- number of events
  memo                BLOB,
  encoding            VARCHAR(64)   NOT NULL,  -- encoding of memo
  task_queue          VARCHAR(255)  NOT NULL DEFAULT '',
  PRIMARY KEY (namespace_id, run_id)
);

CREATE INDEX by_workflow_id_close_time ON executions_visibility
  (namespace_id, workflow_id, status, close_time DESC, run_id);
CREATE INDEX by_workflow_id_start_time ON executions_visibility
  (namespace_id, workflow_id, status, start_time DESC, run_id);
CREATE INDEX by_type_close_time ON executions_visibility
  (namespace_id, workflow_type_name, status, close_time DESC, run_id);
CREATE INDEX by_type_start_time ON executions_visibility
  (namespace_id, workflow_type_name, status, start_time DESC, run_id);
CREATE INDEX by_status_by_close_time ON executions_visibility
  (namespace_id, status, close_time DESC, run_id);
CREATE INDEX by_status_by_start_time ON executions_visibility
  (namespace_id, status, start_time DESC, run_id);
CREATE INDEX by_close_time_by_status ON executions_visibility
  (namespace_id, close_time DESC, run_id, status);
