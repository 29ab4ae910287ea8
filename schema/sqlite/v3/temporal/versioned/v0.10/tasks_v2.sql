-- The backlog of task queues with fair scheduling, read in order of pass and then task id.
CREATE TABLE tasks_v2 (
  range_hash     INT UNSIGNED    NOT NULL,  -- hash of task_queue_id, to spread the queues
  task_queue_id  VARBINARY(272)  NOT NULL,  -- namespace id, queue name and task type
  pass           BIGINT          NOT NULL,  -- position in the fair order, lowest first
  task_id        BIGINT          NOT NULL,
  data           MEDIUMBLOB      NOT NULL,
  data_encoding  VARCHAR(16)     NOT NULL,
  PRIMARY KEY (range_hash, task_queue_id, pass, task_id)
);

-- Leases and acknowledgement levels of the task queue partitions whose backlog is in tasks_v2.
CREATE TABLE task_queues_v2 (
  range_hash     INT UNSIGNED    NOT NULL,  -- hash of task_queue_id, to spread the queues
  task_queue_id  VARBINARY(272)  NOT NULL,  -- namespace id, queue name and task type
  range_id       BIGINT          NOT NULL,  -- raised by each new owner, which fences off the last one
  data           MEDIUMBLOB      NOT NULL,
  data_encoding  VARCHAR(16)     NOT NULL,
  PRIMARY KEY (range_hash, task_queue_id)
);
