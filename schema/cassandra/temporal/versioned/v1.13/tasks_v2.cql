-- The backlog and lease of each task queue partition with fair scheduling, in order of pass and then task id.
CREATE TABLE tasks_v2 (
  namespace_id         uuid,
  task_queue_name      text,
  task_queue_type      int,     -- workflow or activity
  type                 int,     -- a task, or the lease row
  pass                 bigint,  -- position in the fair order, lowest first
  task_id              bigint,
  ack_level            bigint,
  range_id             bigint,  -- raised by each new owner, which fences off the last one
  task                 blob,
  task_encoding        text,
  task_queue           blob,
  task_queue_encoding  text,
  PRIMARY KEY ((namespace_id, task_queue_name, task_queue_type), type, pass, task_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
