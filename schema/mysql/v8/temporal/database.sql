-- The database for the main store, under the name that Temporal uses by default.
CREATE DATABASE temporal CHARACTER SET utf8mb4;
