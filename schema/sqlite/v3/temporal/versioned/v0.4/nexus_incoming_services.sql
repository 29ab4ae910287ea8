-- The Nexus services that this cluster accepts requests for.
CREATE TABLE nexus_incoming_services (
  service_id     BINARY(16)   NOT NULL,
  data           MEDIUMBLOB   NOT NULL,
  data_encoding  VARCHAR(16)  NOT NULL,
  version        BIGINT       NOT NULL,  -- checked and raised by every update
  PRIMARY KEY (service_id)
);

-- A single counter that rises with every change to nexus_incoming_services.
CREATE TABLE nexus_incoming_services_partition_status (
  id       INT     NOT NULL DEFAULT 0,
  version  BIGINT  NOT NULL,
  PRIMARY KEY (id),
  CHECK (id = 0)
);
