-- Each batch of events names the transaction of the one before, so that a reader can skip stale writes.
ALTER TABLE history_node ADD COLUMN prev_txn_id BIGINT NOT NULL DEFAULT 0;
