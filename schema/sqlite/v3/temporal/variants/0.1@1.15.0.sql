-- The main store as it was created by Temporal 1.15.0 to 1.15.2.
-- A description of that shape, to be replayed on 0.1@1.16.0 with no rows in it. It is not a migration.

DROP TABLE current_executions;
DROP TABLE signals_requested_sets;

-- Points from a workflow id to its latest run, which keeps two runs of one id from being open at once.
CREATE TABLE current_executions (
  shard_id            INT           NOT NULL,
  namespace_id        BINARY(16)    NOT NULL,
  workflow_id         VARCHAR(255)  NOT NULL,
  run_id              BINARY(16)    NOT NULL,
  create_request_id   VARCHAR(64)   NOT NULL,  -- recognises a retried start request
  state               INT           NOT NULL,  -- internal life cycle: created, running, completed and so on
  status              INT           NOT NULL,  -- as users see it: running, completed, failed and so on
  last_write_version  BIGINT        NOT NULL,  -- failover version of the cluster that wrote last
  PRIMARY KEY (shard_id, namespace_id, workflow_id)
);

-- The request ids of signals that a run has received, so that a retried signal counts once.
CREATE TABLE signals_requested_sets (
  shard_id      INT           NOT NULL,
  namespace_id  BINARY(16)    NOT NULL,
  workflow_id   VARCHAR(255)  NOT NULL,
  run_id        BINARY(16)    NOT NULL,
  signal_id     VARCHAR(64)   NOT NULL,  -- request id of the signal
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, signal_id)
);

-- Tasks for moving executions to another storage tier.
CREATE TABLE tiered_storage_tasks (
  shard_id       INT          NOT NULL,
  task_id        BIGINT       NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, task_id)
);
