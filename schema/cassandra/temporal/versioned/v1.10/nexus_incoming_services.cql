-- The Nexus services that this cluster accepts requests for, and one more row that counts changes.
CREATE TABLE nexus_incoming_services (
  partition      int,     -- always 0
  type           int,     -- a service, or the change counter
  service_id     uuid,
  data           blob,
  data_encoding  text,
  version        bigint,  -- checked and raised by every update
  PRIMARY KEY ((partition), type, service_id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
