-- History service tasks that are due at once, for categories with no table of their own.
CREATE TABLE history_immediate_tasks (
  shard_id       INTEGER      NOT NULL,
  category_id    INTEGER      NOT NULL,  -- the kind of task, such as outbound
  task_id        BIGINT       NOT NULL,
  data           BYTEA        NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, category_id, task_id)
);

-- History service tasks that are due at a set time, for categories with no table of their own.
CREATE TABLE history_scheduled_tasks (
  shard_id              INTEGER      NOT NULL,
  category_id           INTEGER      NOT NULL,  -- the kind of task, such as archival
  visibility_timestamp  TIMESTAMP    NOT NULL,  -- when the task is due, in UTC
  task_id               BIGINT       NOT NULL,
  data                  BYTEA        NOT NULL,
  data_encoding         VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, category_id, visibility_timestamp, task_id)
);
