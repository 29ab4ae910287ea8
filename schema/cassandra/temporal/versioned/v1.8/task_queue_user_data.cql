-- What users have configured on each task queue, and which task queues use each worker build id.
CREATE TABLE task_queue_user_data (
  namespace_id     uuid,
  build_id         text,    -- empty in the rows that hold user data
  task_queue_name  text,
  data             blob,
  data_encoding    text,
  version          bigint,  -- checked and raised by every update
  PRIMARY KEY ((namespace_id), build_id, task_queue_name)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
