-- A keyspace for development on one node, to be run with cqlsh. Production needs more replicas.
CREATE KEYSPACE IF NOT EXISTS temporal
  WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
