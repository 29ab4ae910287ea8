-- Clients choose their request ids, which can be longer than 64 characters.
-- create_request_id becomes nullable, as in every database that Temporal has upgraded past this version.
ALTER TABLE current_executions MODIFY COLUMN create_request_id VARCHAR(255);
ALTER TABLE signals_requested_sets MODIFY COLUMN signal_id VARCHAR(255) NOT NULL;
