-- The server no longer reads these columns.
ALTER TABLE executions DROP replication_metadata;
ALTER TABLE executions DROP replication_metadata_encoding;
