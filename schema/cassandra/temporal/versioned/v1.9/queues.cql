-- One row for each named queue, such as the dead-letter queues of history tasks.
CREATE TABLE queues (
  queue_type         int,
  queue_name         text,
  metadata_payload   blob,
  metadata_encoding  text,
  version            bigint,  -- checked and raised by every update
  PRIMARY KEY ((queue_type, queue_name))
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- The messages of the named queues.
CREATE TABLE queue_messages (
  queue_type        int,
  queue_name        text,
  queue_partition   int,
  message_id        bigint,
  message_payload   blob,
  message_encoding  text,
  PRIMARY KEY ((queue_type, queue_name, queue_partition), message_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
