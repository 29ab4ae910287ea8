-- Endpoints take the place of incoming services. The old rows are not carried over.
DROP TABLE nexus_incoming_services;

-- The registry of Nexus endpoints, and one more row that counts changes to it.
CREATE TABLE nexus_endpoints (
  partition      int,     -- always 0
  type           int,     -- an endpoint, or the change counter
  id             uuid,
  data           blob,
  data_encoding  text,
  version        bigint,  -- checked and raised by every update
  PRIMARY KEY ((partition), type, id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
