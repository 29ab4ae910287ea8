-- Cluster metadata can now change after the cluster is created. The version guards concurrent updates.
ALTER TABLE cluster_metadata ADD COLUMN data BLOB NOT NULL;
ALTER TABLE cluster_metadata ADD COLUMN data_encoding VARCHAR(16) NOT NULL DEFAULT 'Proto3';
ALTER TABLE cluster_metadata ADD COLUMN version BIGINT NOT NULL DEFAULT 1;
