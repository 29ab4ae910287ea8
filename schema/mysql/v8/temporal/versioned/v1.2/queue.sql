-- Payloads written before this version are JSON, hence the default.
ALTER TABLE queue ADD COLUMN message_encoding VARCHAR(16) NOT NULL DEFAULT 'Json';
ALTER TABLE queue_metadata ADD COLUMN data_encoding VARCHAR(16) NOT NULL DEFAULT 'Json';
