-- Points from a business id to its latest run, for CHASM executions that are not workflows.
CREATE TABLE current_chasm_executions (
  shard_id            INT           NOT NULL,
  namespace_id        BINARY(16)    NOT NULL,
  business_id         VARCHAR(255)  NOT NULL,            -- plays the part of the workflow id
  archetype_id        INT UNSIGNED  NOT NULL,            -- the type of the root component
  run_id              BINARY(16)    NOT NULL,
  create_request_id   VARCHAR(255)  NOT NULL,            -- recognises a retried start request
  state               INT           NOT NULL,            -- internal life cycle: created, running, completed and so on
  status              INT           NOT NULL,            -- as users see it: running, completed, failed and so on
  start_version       BIGINT        NOT NULL DEFAULT 0,  -- no longer written
  start_time          DATETIME(6),
  last_write_version  BIGINT        NOT NULL,            -- failover version of the cluster that wrote last
  data                MEDIUMBLOB,
  data_encoding       VARCHAR(16)   NOT NULL DEFAULT '',
  PRIMARY KEY (shard_id, namespace_id, business_id, archetype_id)
);
