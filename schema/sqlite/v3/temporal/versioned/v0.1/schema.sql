-- Temporal's main store on SQLite, as it was at version 0.1 (releases 1.19 and 1.20).

-- One row for each namespace, with its configuration and replication settings.
CREATE TABLE namespaces (
  partition_id          INT           NOT NULL,  -- always 54321
  id                    BINARY(16)    NOT NULL,
  name                  VARCHAR(255)  NOT NULL UNIQUE,
  notification_version  BIGINT        NOT NULL,  -- the value of the change counter when this row last changed
  data                  MEDIUMBLOB    NOT NULL,
  data_encoding         VARCHAR(16)   NOT NULL,
  is_global             TINYINT(1)    NOT NULL,  -- replicated to other clusters
  PRIMARY KEY (partition_id, id)
);

-- A single counter that rises with every namespace change, so that caches know when to refresh.
CREATE TABLE namespace_metadata (
  partition_id          INT     NOT NULL,  -- always 54321
  notification_version  BIGINT  NOT NULL,
  PRIMARY KEY (partition_id)
);

-- The server reads and updates this row, but never creates it.
INSERT INTO namespace_metadata (partition_id, notification_version) VALUES (54321, 1);

-- One row for each history shard: which host owns it and how far its task queues have been processed.
CREATE TABLE shards (
  shard_id       INT          NOT NULL,
  range_id       BIGINT       NOT NULL,  -- raised by each new owner, which fences off the last one
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id)
);

-- The mutable state of every run, open or closed, until its retention period has passed.
CREATE TABLE executions (
  shard_id            INT           NOT NULL,
  namespace_id        BINARY(16)    NOT NULL,
  workflow_id         VARCHAR(255)  NOT NULL,
  run_id              BINARY(16)    NOT NULL,
  next_event_id       BIGINT        NOT NULL,            -- the id that the next history event will get
  last_write_version  BIGINT        NOT NULL,            -- failover version of the cluster that wrote last
  data                MEDIUMBLOB    NOT NULL,            -- execution info
  data_encoding       VARCHAR(16)   NOT NULL,
  state               MEDIUMBLOB    NOT NULL,            -- execution state and status
  state_encoding      VARCHAR(16)   NOT NULL,
  db_record_version   BIGINT        NOT NULL DEFAULT 0,  -- checked and raised by every update
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id)
);

-- Points from a workflow id to its latest run, which keeps two runs of one id from being open at once.
CREATE TABLE current_executions (
  shard_id            INT           NOT NULL,
  namespace_id        BINARY(16)    NOT NULL,
  workflow_id         VARCHAR(255)  NOT NULL,
  run_id              BINARY(16)    NOT NULL,
  create_request_id   VARCHAR(255)  NOT NULL,  -- recognises a retried start request
  state               INT           NOT NULL,  -- internal life cycle: created, running, completed and so on
  status              INT           NOT NULL,  -- as users see it: running, completed, failed and so on
  last_write_version  BIGINT        NOT NULL,  -- failover version of the cluster that wrote last
  PRIMARY KEY (shard_id, namespace_id, workflow_id)
);

-- Events that arrived while a workflow task was running and are not yet part of the history.
CREATE TABLE buffered_events (
  shard_id       INT                    NOT NULL,
  namespace_id   BINARY(16)             NOT NULL,
  workflow_id    VARCHAR(255)           NOT NULL,
  run_id         BINARY(16)             NOT NULL,
  id             BIGINT AUTO_INCREMENT  UNIQUE,  -- stays null: SQLite reads AUTO_INCREMENT as part of the type name
  data           MEDIUMBLOB             NOT NULL,
  data_encoding  VARCHAR(16)            NOT NULL,
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, id)
);

-- The backlog of workflow and activity tasks that wait for a worker to poll.
CREATE TABLE tasks (
  range_hash     INT UNSIGNED    NOT NULL,  -- hash of task_queue_id, to spread the queues
  task_queue_id  VARBINARY(272)  NOT NULL,  -- namespace id, queue name and task type
  task_id        BIGINT          NOT NULL,
  data           MEDIUMBLOB      NOT NULL,
  data_encoding  VARCHAR(16)     NOT NULL,
  PRIMARY KEY (range_hash, task_queue_id, task_id)
);

-- One row for each task queue partition: the lease on it and how far its backlog has been acknowledged.
CREATE TABLE task_queues (
  range_hash     INT UNSIGNED    NOT NULL,  -- hash of task_queue_id, to spread the queues
  task_queue_id  VARBINARY(272)  NOT NULL,  -- namespace id, queue name and task type
  range_id       BIGINT          NOT NULL,  -- raised by each new owner, which fences off the last one
  data           MEDIUMBLOB      NOT NULL,
  data_encoding  VARCHAR(16)     NOT NULL,
  PRIMARY KEY (range_hash, task_queue_id)
);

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
  visibility_timestamp  TIMESTAMP    NOT NULL,  -- when the task is due, in UTC
  task_id               BIGINT       NOT NULL,
  data                  MEDIUMBLOB   NOT NULL,
  data_encoding         VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, category_id, visibility_timestamp, task_id)
);

-- Work that a shard must hand on at once, such as sending a task to a task queue or starting a child.
CREATE TABLE transfer_tasks (
  shard_id       INT          NOT NULL,
  task_id        BIGINT       NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, task_id)
);

-- Work that a shard must do at a set time: user timers, timeouts, retries and retention.
CREATE TABLE timer_tasks (
  shard_id              INT          NOT NULL,
  visibility_timestamp  TIMESTAMP    NOT NULL,  -- when the task is due, in UTC
  task_id               BIGINT       NOT NULL,
  data                  MEDIUMBLOB   NOT NULL,
  data_encoding         VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, visibility_timestamp, task_id)
);

-- Changes to executions that wait to be sent to other clusters.
CREATE TABLE replication_tasks (
  shard_id       INT          NOT NULL,
  task_id        BIGINT       NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, task_id)
);

-- Replication tasks from other clusters that could not be applied, kept for an operator to retry.
CREATE TABLE replication_tasks_dlq (
  source_cluster_name  VARCHAR(255)  NOT NULL,
  shard_id             INT           NOT NULL,
  task_id              BIGINT        NOT NULL,
  data                 MEDIUMBLOB    NOT NULL,
  data_encoding        VARCHAR(16)   NOT NULL,
  PRIMARY KEY (source_cluster_name, shard_id, task_id)
);

-- Changes to executions that wait to be written to the visibility store.
CREATE TABLE visibility_tasks (
  shard_id       INT          NOT NULL,
  task_id        BIGINT       NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, task_id)
);

-- The activities of a run that are scheduled or running.
CREATE TABLE activity_info_maps (
  shard_id       INT           NOT NULL,
  namespace_id   BINARY(16)    NOT NULL,
  workflow_id    VARCHAR(255)  NOT NULL,
  run_id         BINARY(16)    NOT NULL,
  schedule_id    BIGINT        NOT NULL,  -- id of the event that scheduled the activity
  data           MEDIUMBLOB    NOT NULL,
  data_encoding  VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, schedule_id)
);

-- The timers of a run that have not fired yet.
CREATE TABLE timer_info_maps (
  shard_id       INT           NOT NULL,
  namespace_id   BINARY(16)    NOT NULL,
  workflow_id    VARCHAR(255)  NOT NULL,
  run_id         BINARY(16)    NOT NULL,
  timer_id       VARCHAR(255)  NOT NULL,  -- chosen by the workflow
  data           MEDIUMBLOB    NOT NULL,
  data_encoding  VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, timer_id)
);

-- The child workflows of a run that have not closed yet.
CREATE TABLE child_execution_info_maps (
  shard_id       INT           NOT NULL,
  namespace_id   BINARY(16)    NOT NULL,
  workflow_id    VARCHAR(255)  NOT NULL,
  run_id         BINARY(16)    NOT NULL,
  initiated_id   BIGINT        NOT NULL,  -- id of the event that made the request
  data           MEDIUMBLOB    NOT NULL,
  data_encoding  VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, initiated_id)
);

-- Requests from a run to cancel other workflows that are still being delivered.
CREATE TABLE request_cancel_info_maps (
  shard_id       INT           NOT NULL,
  namespace_id   BINARY(16)    NOT NULL,
  workflow_id    VARCHAR(255)  NOT NULL,
  run_id         BINARY(16)    NOT NULL,
  initiated_id   BIGINT        NOT NULL,  -- id of the event that made the request
  data           MEDIUMBLOB    NOT NULL,
  data_encoding  VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, initiated_id)
);

-- Signals from a run to other workflows that are still being delivered.
CREATE TABLE signal_info_maps (
  shard_id       INT           NOT NULL,
  namespace_id   BINARY(16)    NOT NULL,
  workflow_id    VARCHAR(255)  NOT NULL,
  run_id         BINARY(16)    NOT NULL,
  initiated_id   BIGINT        NOT NULL,  -- id of the event that made the request
  data           MEDIUMBLOB    NOT NULL,
  data_encoding  VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, initiated_id)
);

-- The request ids of signals that a run has received, so that a retried signal counts once.
CREATE TABLE signals_requested_sets (
  shard_id      INT           NOT NULL,
  namespace_id  BINARY(16)    NOT NULL,
  workflow_id   VARCHAR(255)  NOT NULL,
  run_id        BINARY(16)    NOT NULL,
  signal_id     VARCHAR(255)  NOT NULL,  -- request id of the signal
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, signal_id)
);

-- The event history of every run, appended one batch of events at a time.
CREATE TABLE history_node (
  shard_id       INT          NOT NULL,
  tree_id        BINARY(16)   NOT NULL,
  branch_id      BINARY(16)   NOT NULL,
  node_id        BIGINT       NOT NULL,            -- id of the first event in the batch
  txn_id         BIGINT       NOT NULL,            -- settles which of several writes of one node counts
  prev_txn_id    BIGINT       NOT NULL DEFAULT 0,  -- txn_id of the batch before this one
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, tree_id, branch_id, node_id, txn_id)
);

-- The branches of each event history. A reset or a conflict between clusters starts a new branch.
CREATE TABLE history_tree (
  shard_id       INT          NOT NULL,
  tree_id        BINARY(16)   NOT NULL,
  branch_id      BINARY(16)   NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (shard_id, tree_id, branch_id)
);

-- Messages of the cluster-wide queues: namespace replication and its dead letters.
CREATE TABLE queue (
  queue_type        INT          NOT NULL,  -- negative for the dead letters of a queue
  message_id        BIGINT       NOT NULL,
  message_payload   MEDIUMBLOB   NOT NULL,
  message_encoding  VARCHAR(16)  NOT NULL,
  PRIMARY KEY (queue_type, message_id)
);

-- How far each cluster has read each of the queues in the queue table.
CREATE TABLE queue_metadata (
  queue_type     INT          NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  version        BIGINT       NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (queue_type)
);

-- One row for this cluster and for each that it replicates with: address, shard count and failover version.
CREATE TABLE cluster_metadata_info (
  metadata_partition  INT           NOT NULL,  -- always 0
  cluster_name        VARCHAR(255)  NOT NULL,
  data                MEDIUMBLOB    NOT NULL,
  data_encoding       VARCHAR(16)   NOT NULL,
  version             BIGINT        NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (metadata_partition, cluster_name)
);

-- Heartbeats of the running server processes, through which a new one finds its peers.
CREATE TABLE cluster_membership (
  membership_partition  INT           NOT NULL,                       -- always 0
  host_id               BINARY(16)    NOT NULL,
  rpc_address           VARCHAR(128)  NOT NULL,
  rpc_port              SMALLINT      NOT NULL,
  role                  TINYINT       NOT NULL,                       -- frontend, history, matching or worker
  session_start         TIMESTAMP     DEFAULT '1970-01-01 00:00:01',
  last_heartbeat        TIMESTAMP     DEFAULT '1970-01-01 00:00:01',
  record_expiry         TIMESTAMP     DEFAULT '1970-01-01 00:00:01',  -- the row may be pruned after this
  PRIMARY KEY (membership_partition, host_id)
);
