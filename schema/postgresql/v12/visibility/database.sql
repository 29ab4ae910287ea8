-- The database for the visibility store, under the name that Temporal uses by default.
CREATE DATABASE temporal_visibility;
