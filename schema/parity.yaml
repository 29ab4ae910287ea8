# Where each of Temporal's SQL tables lives in the canonical Cassandra schema, at every release. The classes in
# tschema/temporal/parity/mapping.py explain the keys. It follows the server's own queries, so it changes when they do.
format: 1

cassandra:
  namespaces: {key: [namespaces_partition, name]}
  namespaces_by_id:
    key: [id]
    unmirrored: SQL needs no lookup table, as its namespaces table is keyed by id.
  executions:
    key: [shard_id, type, namespace_id, workflow_id, run_id, visibility_ts, task_id]
    unmirrored_columns:
      - columns: [type]
        why: It tells the kinds of row apart, and in SQL each kind has a table of its own.
      - columns: [checksum, checksum_encoding]
        why: Only the Cassandra store keeps a checksum of mutable state.
      - columns: [replication_metadata, replication_metadata_encoding]
        why: SQL never had these, and Cassandra drops them in its version 1.4.
  history_node: {key: [tree_id, branch_id, node_id, txn_id]}
  history_tree: {key: [tree_id, branch_id]}
  tasks: {key: [namespace_id, task_queue_name, task_queue_type, type, task_id]}
  tasks_v2:
    key: [namespace_id, task_queue_name, task_queue_type, type, pass, task_id]
    unmirrored_columns:
      - {columns: [ack_level], why: The server neither reads nor writes it.}
  task_queue_user_data: {key: [namespace_id, build_id, task_queue_name]}
  queue: {key: [queue_type, message_id]}
  queue_metadata: {key: [queue_type]}
  queues:
    key: [queue_type, queue_name]
    unmirrored_columns:
      - {columns: [version], why: "SQL locks the row while it changes, where Cassandra compares this number."}
  queue_messages: {key: [queue_type, queue_name, queue_partition, message_id]}
  cluster_metadata: {key: [metadata_partition]}
  cluster_metadata_info: {key: [metadata_partition, cluster_name]}
  cluster_membership: {key: [membership_partition, role, host_id]}
  nexus_endpoints:
    key: [partition, type, id]
    unmirrored_columns: &row_kind
      - {columns: [type], why: It sets the change counter apart; in SQL that has a table of its own.}
  nexus_incoming_services:
    key: [partition, type, service_id]
    unmirrored_columns: *row_kind

sql:
  namespaces:
    table: namespaces
    rows: all but the one named temporal-namespace-metadata
    note: Cassandra keys a namespace by name, and finds the name for an id in namespaces_by_id.
    key: [partition_id, id]
    same: [id, name, notification_version]
    columns:
      partition_id: namespaces_partition
      data: detail
      data_encoding: detail_encoding
      is_global: is_global_namespace
  namespace_metadata:
    table: namespaces
    rows: the one named temporal-namespace-metadata
    note: On Cassandra the server writes this row itself. In SQL the schema inserts it.
    key: [partition_id]
    same: [notification_version]
    columns: {partition_id: namespaces_partition}

  shards:
    table: executions
    rows: type 0
    key: [shard_id]
    same: [shard_id, range_id]
    columns: {data: shard, data_encoding: shard_encoding}
  executions:
    table: executions
    rows: type 1, under the run's own id
    key: &run [shard_id, namespace_id, workflow_id, run_id]
    same: [shard_id, namespace_id, workflow_id, run_id, next_event_id, db_record_version]
    columns:
      data: execution
      data_encoding: execution_encoding
      state: execution_state
      state_encoding: execution_state_encoding
    intended:
      - {columns: [last_write_version], why: Cassandra has this column only in the row for the current run.}
  current_executions:
    table: executions
    rows: type 1, under the fixed run id 30000000-0000-f000-f000-000000000001
    key: [shard_id, namespace_id, workflow_id]
    same: [shard_id, namespace_id, workflow_id]
    columns: &current_run
      run_id: current_run_id
      state: workflow_state
      last_write_version: workflow_last_write_version
      data: execution_state
      data_encoding: execution_state_encoding
    columns_since: {data: 1.27.0, data_encoding: 1.27.0}
    intended:
      - &inside_state
        columns: [create_request_id, status, start_time]
        why: Cassandra keeps these inside the serialized execution_state.
      - &start_version {columns: [start_version], why: "Cassandra has no such column, and neither has SQLite."}
  current_chasm_executions:
    table: executions
    rows: type 1, under a run id made from the archetype's id
    since: 1.31.0
    key: [shard_id, namespace_id, business_id, archetype_id]
    same: [shard_id, namespace_id]
    columns: {<<: *current_run, business_id: workflow_id}
    intended:
      - {columns: [archetype_id], to: [run_id], holds: integer, why: Cassandra turns the number into a uuid.}
      - *inside_state
      - *start_version

  activity_info_maps:
    table: executions
    rows: type 1, one entry of activity_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, schedule_id]
    same: *run
    columns: {schedule_id: activity_map.key, data: activity_map.value, data_encoding: activity_map_encoding}
  timer_info_maps:
    table: executions
    rows: type 1, one entry of timer_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, timer_id]
    same: *run
    columns: {timer_id: timer_map.key, data: timer_map.value, data_encoding: timer_map_encoding}
  child_execution_info_maps:
    table: executions
    rows: type 1, one entry of child_executions_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, initiated_id]
    same: *run
    columns:
      initiated_id: child_executions_map.key
      data: child_executions_map.value
      data_encoding: child_executions_map_encoding
  request_cancel_info_maps:
    table: executions
    rows: type 1, one entry of request_cancel_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, initiated_id]
    same: *run
    columns:
      initiated_id: request_cancel_map.key
      data: request_cancel_map.value
      data_encoding: request_cancel_map_encoding
  signal_info_maps:
    table: executions
    rows: type 1, one entry of signal_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, initiated_id]
    same: *run
    columns: {initiated_id: signal_map.key, data: signal_map.value, data_encoding: signal_map_encoding}
  signals_requested_sets:
    table: executions
    rows: type 1, one member of signal_requested for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, signal_id]
    same: *run
    intended:
      - {columns: [signal_id], to: [signal_requested.element], holds: text, why: SQL keeps the uuid as text.}
  chasm_node_maps:
    table: executions
    rows: type 1, one entry of chasm_node_map for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, chasm_path]
    same: *run
    columns:
      metadata: chasm_node_map.value
      metadata_encoding: chasm_node_map_encoding
      data: chasm_node_map.value
      data_encoding: chasm_node_map_encoding
    note: Cassandra serializes a node's metadata and its data together.
    intended:
      - {columns: [chasm_path], to: [chasm_node_map.key], holds: binary, why: SQL keeps the path as bytes.}
  buffered_events:
    table: executions
    rows: type 1, one element of buffered_events_list for each SQL row
    key: [shard_id, namespace_id, workflow_id, run_id, id]
    same: *run
    columns: {data: buffered_events_list.element.data, data_encoding: buffered_events_list.element.encoding_type}
    intended:
      - {columns: [id], why: "It puts the batches in order, which a list does by itself."}

  transfer_tasks:
    table: executions
    rows: type 2
    key: &task [shard_id, task_id]
    same: *task
    columns: {data: transfer, data_encoding: transfer_encoding}
  timer_tasks:
    table: executions
    rows: type 3
    key: [shard_id, visibility_timestamp, task_id]
    same: *task
    columns: {visibility_timestamp: visibility_ts, data: timer, data_encoding: timer_encoding}
  replication_tasks:
    table: executions
    rows: type 4
    key: *task
    same: *task
    columns: {data: replication, data_encoding: replication_encoding}
  replication_tasks_dlq:
    table: executions
    rows: type 5, with the source cluster's name in workflow_id
    key: [source_cluster_name, shard_id, task_id]
    same: *task
    columns: {source_cluster_name: workflow_id, data: replication, data_encoding: replication_encoding}
  visibility_tasks:
    table: executions
    rows: type 6
    key: *task
    same: *task
    columns: {data: visibility_task_data, data_encoding: visibility_task_encoding}
  tiered_storage_tasks:
    table: executions
    rows: type 7
    note: Only Temporal 1.14 and 1.15 had it.
    key: *task
    same: *task
    columns: {data: tiered_storage_task_data, data_encoding: tiered_storage_task_encoding}
  history_immediate_tasks:
    table: executions
    rows: those whose type is the task's category, under namespace 10000000-8000-f000-f000-000000000000
    since: 1.19.0
    key: [shard_id, category_id, task_id]
    same: *task
    columns: &categorised {category_id: type, data: task_data, data_encoding: task_encoding}
  history_scheduled_tasks:
    table: executions
    rows: those whose type is the task's category, under namespace 10000000-8000-f000-f000-000000000000
    since: 1.19.0
    key: [shard_id, category_id, visibility_timestamp, task_id]
    same: *task
    columns: {<<: *categorised, visibility_timestamp: visibility_ts}

  history_node:
    table: history_node
    rows: all
    key: [shard_id, tree_id, branch_id, node_id, txn_id]
    same: [tree_id, branch_id, node_id, txn_id, prev_txn_id, data, data_encoding]
    intended: &by_shard
      - {columns: [shard_id], why: "Cassandra spreads history by tree, not by shard."}
  history_tree:
    table: history_tree
    rows: all
    key: [shard_id, tree_id, branch_id]
    same: [tree_id, branch_id]
    columns: {data: branch, data_encoding: branch_encoding}
    intended: *by_shard

  tasks:
    table: tasks
    rows: those whose type is four times the number of the subqueue
    note: On Cassandra a task expires by its time to live.
    key: [range_hash, task_queue_id, task_id]
    same: [task_id]
    columns: &backlog {data: task, data_encoding: task_encoding}
    intended: &queue_id
      - columns: [task_queue_id]
        to: [namespace_id, task_queue_name, task_queue_type, type]
        holds: binary
        why: SQL packs the namespace, the queue's name, its type and the subqueue into one value.
      - {columns: [range_hash], why: "It spreads the queues over a range, as Cassandra's partitioner does."}
  task_queues:
    table: tasks
    rows: type 1, with task_id -12345
    key: [range_hash, task_queue_id]
    same: [range_id]
    columns: &lease {data: task_queue, data_encoding: task_queue_encoding}
    intended: *queue_id
  tasks_v2:
    table: tasks_v2
    rows: those whose type is four times the number of the subqueue
    key: [range_hash, task_queue_id, pass, task_id]
    same: [pass, task_id]
    columns: *backlog
    intended: *queue_id
  task_queues_v2:
    table: tasks_v2
    rows: type 1, with pass 0 and task_id -12345
    key: [range_hash, task_queue_id]
    same: [range_id]
    columns: *lease
    intended: *queue_id
  task_queue_user_data:
    table: task_queue_user_data
    rows: those with an empty build_id
    key: [namespace_id, task_queue_name]
    same: [namespace_id, task_queue_name, data, data_encoding, version]
  build_id_to_task_queue:
    table: task_queue_user_data
    rows: those with a build_id
    key: [namespace_id, build_id, task_queue_name]
    same: [namespace_id, build_id, task_queue_name]

  queue:
    table: queue
    rows: all
    key: [queue_type, message_id]
    same: [queue_type, message_id, message_payload, message_encoding]
  queue_metadata:
    table: queue_metadata
    rows: all
    key: [queue_type]
    same: [queue_type, data_encoding, version]
    columns_since: {version: 1.11.0}
    intended:
      - columns: [data]
        to: [data, cluster_ack_level]
        holds: binary
        why: SQL has the clusters' read positions only inside this value. Cassandra has them as a map too.
  queues:
    table: queues
    rows: all
    key: [queue_type, queue_name]
    same: [queue_type, queue_name, metadata_payload, metadata_encoding]
  queue_messages:
    table: queue_messages
    rows: all
    key: [queue_type, queue_name, queue_partition, message_id]
    same: [queue_type, queue_name, queue_partition, message_id, message_payload, message_encoding]

  cluster_metadata:
    table: cluster_metadata
    rows: all
    optional: cluster_metadata_info has replaced it, so the whole-schema files and SQLite leave it out.
    key: [metadata_partition]
    same: [metadata_partition, immutable_data, immutable_data_encoding, data, data_encoding, version]
  cluster_metadata_info:
    table: cluster_metadata_info
    rows: all
    key: [metadata_partition, cluster_name]
    same: [metadata_partition, cluster_name, data, data_encoding, version]
  cluster_membership:
    table: cluster_membership
    rows: all
    note: Cassandra has the role in the key as well.
    key: [membership_partition, host_id]
    same: [membership_partition, host_id, role, rpc_address, rpc_port, session_start, last_heartbeat]
    intended:
      - {columns: [record_expiry], why: On Cassandra the row expires by its time to live.}

  nexus_endpoints:
    table: nexus_endpoints
    rows: type 1
    key: [id]
    same: [id, data, data_encoding, version]
  nexus_endpoints_partition_status:
    table: nexus_endpoints
    rows: type 0, with an id of all zeros
    key: [id]
    same: [version]
    columns: {id: partition}
  nexus_incoming_services:
    table: nexus_incoming_services
    rows: one for each service
    note: Only Temporal 1.24 had it.
    key: [service_id]
    same: [service_id, data, data_encoding, version]
  nexus_incoming_services_partition_status:
    table: nexus_incoming_services
    rows: the one that counts changes
    note: Only Temporal 1.24 had it.
    key: [id]
    same: [version]
    columns: {id: partition}

  executions_visibility: &visibility
    note: Cassandra has no visibility store. It is paired with Elasticsearch or a SQL database.
  custom_search_attributes: *visibility
  chasm_search_attributes: *visibility

# Names that descriptions of Temporal's data model use, but that are no table's.
other_names:
  outbound_tasks: {sql_table: history_immediate_tasks, sql_rows: category_id 7, table: executions, rows: type 7}
  archival_tasks: {sql_table: history_scheduled_tasks, sql_rows: category_id 5, table: executions, rows: type 5}
  namespace_replication_queue:
    sql_table: queue
    sql_rows: queue_type 1, and -1 for its dead letters
    table: queue
    rows: queue_type 1, and -1 for its dead letters
  task: {sql_table: tasks, sql_rows: all, table: tasks, rows: all but the lease rows}
