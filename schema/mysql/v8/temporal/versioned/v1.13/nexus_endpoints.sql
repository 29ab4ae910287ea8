-- Endpoints take the place of incoming services. The old rows are not carried over.
DROP TABLE nexus_incoming_services;
DROP TABLE nexus_incoming_services_partition_status;

-- The registry of Nexus endpoints, each of which routes to a task queue or an external URL.
CREATE TABLE nexus_endpoints (
  id             BINARY(16)   NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  version        BIGINT       NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (id)
);

-- A single counter that rises with every change to nexus_endpoints, so that readers see a consistent list.
CREATE TABLE nexus_endpoints_partition_status (
  id       INT     NOT NULL DEFAULT 0,
  version  BIGINT  NOT NULL,
  PRIMARY KEY (id),
  CHECK (id = 0)
);
