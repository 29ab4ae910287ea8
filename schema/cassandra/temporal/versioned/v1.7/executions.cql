-- The server does not use these columns. Any values in them are lost.
ALTER TABLE executions DROP tiered_storage_task_data;
ALTER TABLE executions DROP tiered_storage_task_encoding;

-- A task of any category that has no column of its own.
ALTER TABLE executions ADD task_data blob;
ALTER TABLE executions ADD task_encoding text;
