-- The main store as it was created by Temporal 1.14.0 to 1.14.6.
-- A description of that shape, to be replayed on 0.1@1.15.0 with no rows in it. It is not a migration.

-- The identity of this cluster and the settings that it was created with.
CREATE TABLE cluster_metadata (
  metadata_partition  INT          NOT NULL,  -- always 0
  data                MEDIUMBLOB   NOT NULL,
  data_encoding       VARCHAR(16)  NOT NULL,
  version             BIGINT       NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (metadata_partition)
);
