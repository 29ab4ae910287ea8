-- One row for this cluster and for each that it replicates with: address, shard count and failover version.
CREATE TABLE cluster_metadata_info (
  metadata_partition  INT           NOT NULL,  -- always 0
  cluster_name        VARCHAR(255)  NOT NULL,
  data                MEDIUMBLOB    NOT NULL,
  data_encoding       VARCHAR(16)   NOT NULL,
  version             BIGINT        NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (metadata_partition, cluster_name)
);
