-- The execution state of the current run. Null in rows written before this version.
ALTER TABLE current_executions
  ADD COLUMN data           BYTEA,
  ADD COLUMN data_encoding  VARCHAR(16);
