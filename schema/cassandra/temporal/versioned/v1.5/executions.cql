-- A version that every update checks and raises.
ALTER TABLE executions ADD db_record_version bigint;
