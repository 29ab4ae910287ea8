-- Cluster metadata can now change after the cluster is created. The version guards concurrent updates.
ALTER TABLE cluster_metadata ADD data blob;
ALTER TABLE cluster_metadata ADD data_encoding text;
ALTER TABLE cluster_metadata ADD version bigint;
