-- The nodes of the CHASM component tree of an execution, one row for each node.
CREATE TABLE chasm_node_maps (
  shard_id           INTEGER       NOT NULL,
  namespace_id       BYTEA         NOT NULL,
  workflow_id        VARCHAR(255)  NOT NULL,
  run_id             BYTEA         NOT NULL,
  chasm_path         BYTEA         NOT NULL,  -- encoded path from the root of the tree
  metadata           BYTEA         NOT NULL,
  metadata_encoding  VARCHAR(16),
  data               BYTEA,
  data_encoding      VARCHAR(16),
  PRIMARY KEY (shard_id, namespace_id, workflow_id, run_id, chasm_path)
);
