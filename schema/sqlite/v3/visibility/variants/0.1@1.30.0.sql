-- The visibility store as it was created by Temporal 1.30.0 to 1.30.6.
-- A description of that shape, to be replayed on 0.1 with no rows in it. It is not a migration.

ALTER TABLE executions_visibility DROP COLUMN TemporalExternalPayloadSizeBytes;
ALTER TABLE executions_visibility DROP COLUMN TemporalExternalPayloadCount;
