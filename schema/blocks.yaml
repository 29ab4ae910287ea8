# What the DO blocks in Temporal's PostgreSQL visibility schema do. Each key is a hash of the block's tokens.
blocks:
  # Installs btree_gin, in schema.sql and 1.2: first as written here, then as Temporal writes it.
  block-1032a1d4326857d6: &installs_btree_gin
    effect: CREATE EXTENSION IF NOT EXISTS btree_gin
    repeatable: true
  block-652096be8c813726: *installs_btree_gin

  # Drops the invalid indexes that an interrupted build left, which a healthy schema does not have: 1.13 as written
  # here, Temporal's 1.13, and Temporal's 1.14 after release 1.31.
  block-e8eed48c47a63ccf: &drops_invalid_indexes
    effect: none
    repeatable: true
  block-19e138dba881a1b1: *drops_invalid_indexes
  block-112edcce592f8fdb: *drops_invalid_indexes
