-- The data column has taken their place.
ALTER TABLE cluster_metadata DROP COLUMN immutable_data;
ALTER TABLE cluster_metadata DROP COLUMN immutable_data_encoding;
