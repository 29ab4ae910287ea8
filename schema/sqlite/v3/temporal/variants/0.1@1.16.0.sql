-- The main store as it was created by Temporal 1.16.0 to 1.18.5.
-- A description of that shape, to be replayed on 0.1 with no rows in it. It is not a migration.

DROP TABLE history_immediate_tasks;
DROP TABLE history_scheduled_tasks;
