-- One row for this cluster and for each that it replicates with: address, shard count and failover version.
CREATE TABLE cluster_metadata_info (
  metadata_partition  int,     -- always 0
  cluster_name        text,
  data                blob,
  data_encoding       text,
  version             bigint,  -- checked and raised by every update
  PRIMARY KEY ((metadata_partition), cluster_name)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
