-- The main store as it was created by Temporal 1.27.0.
-- A description of that shape, to be replayed on 0.7 with no rows in it. It is not a migration.

DROP TABLE current_executions;

-- Points from a workflow id to its latest run, which keeps two runs of one id from being open at once.
CREATE TABLE current_executions (
  shard_id            INT           NOT NULL,
  namespace_id        BINARY(16)    NOT NULL,
  workflow_id         VARCHAR(255)  NOT NULL,
  run_id              BINARY(16)    NOT NULL,
  create_request_id   VARCHAR(255)  NOT NULL,  -- recognises a retried start request
  state               INT           NOT NULL,  -- internal life cycle: created, running, completed and so on
  status              INT           NOT NULL,  -- as users see it: running, completed, failed and so on
  start_time          TIMESTAMP,
  last_write_version  BIGINT        NOT NULL,  -- failover version of the cluster that wrote last
  data                MEDIUMBLOB    NOT NULL,
  data_encoding       VARCHAR(16)   NOT NULL,
  PRIMARY KEY (shard_id, namespace_id, workflow_id)
);
