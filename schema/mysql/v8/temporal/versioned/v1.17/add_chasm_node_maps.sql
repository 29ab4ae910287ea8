-- The nodes of the CHASM component tree of an execution, one row for each node.
CREATE TABLE chasm_node_maps (
  shard_id           INT              NOT NULL,
  namespace_id       BINARY(16)       NOT NULL,
  workflow_id        VARCHAR(255)     NOT NULL,
  run_id             BINARY(16)       NOT NULL,
  chasm_path         VARBINARY(1536)  NOT NULL,  -- encoded path from the root of the tree
  metadata           MEDIUMBLOB       NOT NULL,
  metadata_encoding  VARCHAR(16),
  data               MEDIUMBLOB,
  data_encoding      VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, chasm_path)
);
