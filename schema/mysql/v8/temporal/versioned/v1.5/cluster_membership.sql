-- Make room for IPv6 addresses. The column becomes nullable, as in every database that Temporal has upgraded.
ALTER TABLE cluster_membership MODIFY COLUMN rpc_address VARCHAR(128);
