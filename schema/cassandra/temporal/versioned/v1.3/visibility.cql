-- A change to an execution that waits to be written to the visibility store.
ALTER TABLE executions ADD visibility_task_data blob;
ALTER TABLE executions ADD visibility_task_encoding text;
