"""The backend of Elasticsearch and OpenSearch. An index has no version tables, lock or statements."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tschema.backends.base.backend import Backend

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tschema.backends.base.client.connection import Connection, Server
    from tschema.backends.base.client.target import Target
    from tschema.backends.base.comparer import Comparer
    from tschema.backends.base.health import Health
    from tschema.model.difference import Difference, Repair
    from tschema.model.schema import Schema
    from tschema.model.table import Size


class Elasticsearch(Backend):
    name = "elasticsearch"
    title = "Elasticsearch"
    container = "index"
    suffix = ".json"
    has_statements = False
    ordered_columns = False

    def connect(self, target: Target, *, writable: bool = False) -> Connection:
        from tschema.backends.elasticsearch.client.connect import connect

        return connect(target, writable=writable)

    def check_server(self, target: Target) -> Server:
        from tschema.backends.elasticsearch.client.connect import check_server

        return check_server(target)

    def inspect(self, connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
        from tschema.backends.elasticsearch.catalog.inspect import inspect

        return inspect(connection, namespaces)

    def sizes(self, connection: Connection) -> dict[str, Size]:
        from tschema.backends.elasticsearch.catalog.inspect import sizes

        return sizes(connection)

    def health(self, connection: Connection) -> Health:
        from tschema.backends.elasticsearch.catalog.health import ElasticsearchHealth
        from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection

        assert isinstance(connection, ElasticsearchConnection)
        return ElasticsearchHealth(connection)

    def read_document(self, text: str, file: str) -> Schema:
        from tschema.backends.elasticsearch.parser.parse import read_document

        return read_document(text, file)

    def comparer(self, expected: Schema, actual: Schema) -> Comparer:
        from tschema.backends.elasticsearch.compare import make_comparer

        return make_comparer(expected, actual)

    def repair(self, differences: Sequence[Difference], expected: Schema, actual: Schema) -> list[Repair]:
        from tschema.backends.elasticsearch.ddl import repair

        return repair(differences, expected, actual)
