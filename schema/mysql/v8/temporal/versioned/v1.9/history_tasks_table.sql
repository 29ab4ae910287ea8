-- History service tasks that are due at once, for categories with no table of their own.
CREATE TABLE history_immediate_tasks (
  shard_id       INT          NOT NULL,
  category_id    INT          NOT NULL,  -- the kind of task, such as outbound
  task_id        BIGINT       NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, category_id, task_id)
);

-- History service tasks that are due at a set time, for categories with no table of their own.
CREATE TABLE history_scheduled_tasks (
  shard_id              INT          NOT NULL,
  category_id           INT          NOT NULL,  -- the kind of task, such as archival
  visibility_timestamp  DATETIME(6)  NOT NULL,  -- when the task is due, in UTC
  task_id               BIGINT       NOT NULL,
  data                  MEDIUMBLOB   NOT NULL,
  data_encoding         VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, category_id, visibility_timestamp, task_id)
);
