# Where Temporal's versions do not add up to its full schema files. Databases exist in both shapes, so neither side can
# be corrected. `tschema verify` accepts these in any copy of Temporal's schemas, and `new-version` leaves them be.
verify:
  accepted:
    - name: cluster_metadata:extra
      backends: [postgresql, mysql, cassandra]
      reason: The table fell out of use and left the full file, but no version drops it.

    - &added_with_default
      name: queue.message_encoding:default
      backends: [postgresql, mysql]
      reason: The version that adds the column gives it a default for the rows that exist.
    - {<<: *added_with_default, name: "queue_metadata.data_encoding:default"}
    - {<<: *added_with_default, name: "queue_metadata.version:default"}

    - name: current_executions.data:nullable
      backends: [sqlite]
      reason: Version 0.7 adds the column to a table that may have rows, so without NOT NULL.

    - &widened
      name: cluster_membership.rpc_address:nullable
      backends: [mysql]
      reason: A version widens the column with MODIFY and does not repeat its NOT NULL.
    - {<<: *widened, name: "current_executions.create_request_id:nullable"}
    - {<<: *widened, name: "activity_info_maps.data:nullable"}
    - {<<: *widened, name: "child_execution_info_maps.data:nullable"}
    - {<<: *widened, name: "executions.data:nullable"}
    - {<<: *widened, name: "executions.state:nullable"}
    - {<<: *widened, name: "history_tree.data:nullable"}
    - {<<: *widened, name: "namespaces.data:nullable"}
    - {<<: *widened, name: "queue.message_payload:nullable"}
    - {<<: *widened, name: "queue_metadata.data:nullable"}
    - {<<: *widened, name: "replication_tasks.data:nullable"}
    - {<<: *widened, name: "replication_tasks_dlq.data:nullable"}
    - {<<: *widened, name: "request_cancel_info_maps.data:nullable"}
    - {<<: *widened, name: "shards.data:nullable"}
    - {<<: *widened, name: "signal_info_maps.data:nullable"}
    - {<<: *widened, name: "task_queues.data:nullable"}
    - {<<: *widened, name: "tasks.data:nullable"}
    - {<<: *widened, name: "timer_info_maps.data:nullable"}
    - {<<: *widened, name: "timer_tasks.data:nullable"}
    - {<<: *widened, name: "transfer_tasks.data:nullable"}

    - name: statement:v1/index_template_v7.json
      backends: [elasticsearch]
      reason: Version 1 is a new layout, which Temporal moved to by reindexing.
