-- The server cannot read a null encoding. The column is created anew rather than altered, so every existing row ends
-- up with the empty string.
ALTER TABLE current_executions DROP COLUMN data_encoding;
ALTER TABLE current_executions ADD COLUMN data_encoding VARCHAR(16) NOT NULL DEFAULT '';
