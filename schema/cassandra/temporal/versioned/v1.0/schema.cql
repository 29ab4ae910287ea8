-- Temporal's main store on Cassandra, as it was at version 1.0.

-- A batch of history events with the encoding that it was written in.
CREATE TYPE serialized_event_batch (
  encoding_type  text,
  version        int,
  data           blob
);

-- One row for each namespace, by name, and one more that counts changes so that caches know when to refresh.
CREATE TABLE namespaces (
  namespaces_partition  int,      -- always 0, so that all namespaces can be listed together
  name                  text,
  id                    uuid,
  detail                blob,
  detail_encoding       text,
  is_global_namespace   boolean,  -- replicated to other clusters
  notification_version  bigint,   -- the value of the change counter when this row last changed
  PRIMARY KEY ((namespaces_partition), name)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Finds the name of a namespace from its id.
CREATE TABLE namespaces_by_id (
  id    uuid,
  name  text,
  PRIMARY KEY (id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Everything that a history shard owns: its lease, mutable state, current-run pointers and tasks.
-- They share one partition so that a single conditional batch can change them together.
CREATE TABLE executions (
  shard_id                       int,
  type                           int,                                   -- the kind of row, and so which columns it uses
  namespace_id                   uuid,
  workflow_id                    text,
  run_id                         uuid,
  visibility_ts                  timestamp,                             -- when a scheduled task is due
  task_id                        bigint,
  shard                          blob,                                  -- in the shard row, its owner and queue positions
  shard_encoding                 text,
  range_id                       bigint,                                -- raised by each new owner to fence off the last
  current_run_id                 uuid,                                  -- in a current-run row, the latest run
  workflow_last_write_version    bigint,                                -- failover version of the last writer
  workflow_state                 int,
  execution                      blob,
  execution_encoding             text,
  execution_state                blob,
  execution_state_encoding       text,
  next_event_id                  bigint,                                -- the id that the next history event will get
  replication_metadata           blob,
  replication_metadata_encoding  text,
  activity_map                   map<bigint, blob>,                     -- pending activities, by scheduling event id
  activity_map_encoding          text,
  timer_map                      map<text, blob>,                       -- pending timers, by timer id
  timer_map_encoding             text,
  child_executions_map           map<bigint, blob>,                     -- pending children, by initiating event id
  child_executions_map_encoding  text,
  request_cancel_map             map<bigint, blob>,                     -- outgoing cancellations, by initiating event id
  request_cancel_map_encoding    text,
  signal_map                     map<bigint, blob>,                     -- outgoing signals, by initiating event id
  signal_map_encoding            text,
  signal_requested               set<uuid>,                             -- request ids of the signals received
  buffered_events_list           list<frozen<serialized_event_batch>>,  -- events not yet part of the history
  checksum                       blob,                                  -- detects corrupt mutable state
  checksum_encoding              text,
  transfer                       blob,
  transfer_encoding              text,
  timer                          blob,
  timer_encoding                 text,
  replication                    blob,
  replication_encoding           text,
  PRIMARY KEY ((shard_id), type, namespace_id, workflow_id, run_id, visibility_ts, task_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- The backlog of each task queue partition, and one more row that holds the lease on it.
CREATE TABLE tasks (
  namespace_id         uuid,
  task_queue_name      text,
  task_queue_type      int,     -- workflow or activity
  type                 int,     -- a task, or the lease row
  task_id              bigint,
  range_id             bigint,  -- raised by each new owner, which fences off the last one
  task                 blob,
  task_encoding        text,
  task_queue           blob,
  task_queue_encoding  text,
  PRIMARY KEY ((namespace_id, task_queue_name, task_queue_type), type, task_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- The event history of every run, appended one batch of events at a time.
CREATE TABLE history_node (
  tree_id        uuid,
  branch_id      uuid,
  node_id        bigint,  -- id of the first event in the batch
  txn_id         bigint,  -- settles which of several writes of one node counts
  data           blob,
  data_encoding  text,
  PRIMARY KEY ((tree_id), branch_id, node_id, txn_id)
) WITH CLUSTERING ORDER BY (branch_id ASC, node_id ASC, txn_id DESC)
  AND compaction = {'class': 'LeveledCompactionStrategy'};

-- The branches of each event history. A reset or a conflict between clusters starts a new branch.
CREATE TABLE history_tree (
  tree_id          uuid,
  branch_id        uuid,
  branch           blob,
  branch_encoding  text,
  PRIMARY KEY ((tree_id), branch_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Messages of the cluster-wide queues: namespace replication and its dead letters.
CREATE TABLE queue (
  queue_type       int,  -- negative for the dead letters of a queue
  message_id       bigint,
  message_payload  blob,
  PRIMARY KEY ((queue_type), message_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- How far each cluster has read each of the queues in the queue table.
CREATE TABLE queue_metadata (
  queue_type         int,
  cluster_ack_level  map<text, bigint>,  -- last message id read, by cluster name
  version            bigint,             -- checked and raised by every update
  PRIMARY KEY (queue_type)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- The identity of this cluster and the settings that it was created with.
CREATE TABLE cluster_metadata (
  metadata_partition       int,  -- always 0
  immutable_data           blob,
  immutable_data_encoding  text,
  PRIMARY KEY (metadata_partition)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Heartbeats of the running server processes, through which a new one finds its peers.
CREATE TABLE cluster_membership (
  membership_partition  tinyint,  -- always 0
  role                  tinyint,  -- frontend, history, matching or worker
  host_id               uuid,
  rpc_address           inet,
  rpc_port              smallint,
  session_start         timestamp,
  last_heartbeat        timestamp,
  PRIMARY KEY ((membership_partition), role, host_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

CREATE INDEX cm_lastheartbeat_idx ON cluster_membership (last_heartbeat);
CREATE INDEX cm_sessionstart_idx ON cluster_membership (session_start);
