"""Bookkeeping on Cassandra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tschema.backends.base.client.connection import Row
from tschema.backends.base.client.records import STATE_TABLE, Records
from tschema.backends.cassandra.client.connect import CassandraConnection, once_loaded, quote


class CassandraRecords(Records):
    connection: CassandraConnection
    name_column = "keyspace_name"
    constant_key = ()
    filtering = " ALLOW FILTERING"

    _batch: list[tuple[str, Sequence[object]]] | None = None
    _shared = False
    _has_other_datacenters = False

    def share(self) -> None:
        """From now on, what is read and written is the same to the lock's holders in every datacenter."""
        self._shared = True
        self._has_other_datacenters = len(self.connection.nodes_by_datacenter()) > 1

    def tables(self) -> set[str]:
        rows = self.connection.query(
            "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s", [self.connection.keyspace]
        )
        return {name for (name,) in rows}

    def qualified(self, table: str) -> str:
        return f"{quote(self.connection.keyspace)}.{quote(table)}"

    def own_name(self, names: list[str]) -> str:
        """`Temporal` and `temporal` can both stand for one keyspace."""
        alike = [name for name in names if name.lower() == self.connection.keyspace]
        return self.name if self.name in names or not alike else alike[0]

    def definitions(self) -> dict[str, str]:
        return {
            "schema_version": (
                "keyspace_name text PRIMARY KEY, creation_time timestamp, curr_version text, "
                "min_compatible_version text"
            ),
            "schema_update_history": (
                "year int, month int, update_time timestamp, description text, manifest_md5 text, new_version text, "
                "old_version text, PRIMARY KEY ((year, month), update_time)"
            ),
            STATE_TABLE: "name text PRIMARY KEY, format int, value text",
        }

    def upsert(self, table: str, key: dict[str, object], values: dict[str, object]) -> None:
        self.insert(table, key | values)

    def has_rows(self, table: str) -> bool:
        return bool(self.select(f"SELECT * FROM {self.qualified(table)} LIMIT 1"))

    def select(self, sql: str) -> list[Row]:
        return once_loaded(lambda: self.connection.query(sql, everywhere=self._shared))

    def write(self, sql: str, parameters: Sequence[object] = ()) -> None:
        if self._batch is None:
            # Each of these writes can be repeated.
            once_loaded(lambda: self.connection.query(sql, parameters, everywhere=self._shared))
            if self._has_other_datacenters:
                # A majority of all replicas need not hold a majority of the local ones, which the application reads.
                once_loaded(lambda: self.connection.query(sql, parameters))
        else:
            self._batch.append((sql, parameters))

    @contextmanager
    def batch(self, logged: bool) -> Iterator[None]:
        """Sends the enclosed writes as one batch. If it is logged, all of them happen or none."""
        writes: list[tuple[str, Sequence[object]]] = []
        self._batch = writes
        try:
            yield
        finally:
            self._batch = None
        if writes:
            body = "; ".join(sql for sql, _ in writes)
            values = [value for _, parameters in writes for value in parameters]
            self.write(f"BEGIN {'' if logged else 'UNLOGGED '}BATCH {body}; APPLY BATCH", values)
