-- Changes to executions that wait to be written to the visibility store.
CREATE TABLE visibility_tasks (
  shard_id       INTEGER      NOT NULL,
  task_id        BIGINT       NOT NULL,
  data           BYTEA        NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, task_id)
);
