-- What users have configured on a task queue, such as worker versioning rules.
CREATE TABLE task_queue_user_data (
  namespace_id     BINARY(16)    NOT NULL,
  task_queue_name  VARCHAR(255)  NOT NULL,
  data             MEDIUMBLOB    NOT NULL,
  data_encoding    VARCHAR(16)   NOT NULL,
  version          BIGINT        NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (namespace_id, task_queue_name)
);

-- Finds the task queues that use a worker build id.
CREATE TABLE build_id_to_task_queue (
  namespace_id     BINARY(16)    NOT NULL,
  build_id         VARCHAR(255)  NOT NULL,
  task_queue_name  VARCHAR(255)  NOT NULL,
  PRIMARY KEY (namespace_id, build_id, task_queue_name)
);
