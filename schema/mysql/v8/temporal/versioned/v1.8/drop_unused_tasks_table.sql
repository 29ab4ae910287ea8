-- The server does not use this table. Any rows in it are lost.
DROP TABLE tiered_storage_tasks;
