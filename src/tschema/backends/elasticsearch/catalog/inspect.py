"""Reads a live index, or every index behind an alias, in one request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from tschema.backends.base.client.connection import Connection
from tschema.backends.elasticsearch.client.connect import (
    ElasticsearchConnection,
    RequestRefused,
    missing_index,
    other_service,
)
from tschema.backends.elasticsearch.parser.documents import Origin
from tschema.backends.elasticsearch.parser.parse import Definition, definitions_in
from tschema.errors import TschemaError
from tschema.model.schema import Schema
from tschema.model.table import Size


def read_indices(connection: ElasticsearchConnection) -> list[Definition] | None:
    """Reads each index that the target's name stands for; None if there is no such name."""
    answer = connection.find(connection.index_path)
    if answer is None:
        return None
    if not answer:
        raise TschemaError(f"{connection.index} stands for no index that this user may see")
    if not all(isinstance(body, dict) and "mappings" in body for body in answer.values()):
        raise other_service(connection)
    # One at a time, since an index may be called `settings` or `template`.
    origin = Origin(str(connection.target))
    found = {name: definitions_in(answer[name], origin)[0] for name in sorted(answer)}
    return [replace(each, name=name, table=replace(each.table, name=name)) for name, each in found.items()]


def inspect(connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
    """Reads the target into the model, with a table for each index that it stands for."""
    client = cast(ElasticsearchConnection, connection)
    indices = read_indices(client)
    if indices is None:
        raise missing_index(client)
    tables = {index.name: index.table for index in indices}
    schema = Schema("elasticsearch", tables, default_namespace=client.index, live=True)
    # Asking for the version needs a cluster privilege, which a role that only reads the index lacks.
    with suppress(RequestRefused):
        schema.options["server_version"] = client.server().version
    return schema


def sizes(connection: Connection) -> dict[str, Size]:
    """Returns the documents and bytes of each index, counted on its primary shards."""
    client = cast(ElasticsearchConnection, connection)
    indices = client.request("GET", f"{client.index_path}/_stats/docs,store").get("indices", {})
    primaries = {name: statistics.get("primaries", {}) for name, statistics in indices.items()}
    return {
        name: Size(own.get("docs", {}).get("count"), own.get("store", {}).get("size_in_bytes"))
        for name, own in primaries.items()
    }


def idle_primaries(connection: ElasticsearchConnection) -> list[str]:
    """Returns the state of each primary shard that is not active.

    Unlike the cluster's health, this needs only index rights.
    """
    path = connection.index_path
    try:
        marks = connection.request("GET", f"{path}/_settings/index.verified_before_close")
        if any(index.get("settings") for index in marks.values()):
            return ["CLOSED"]
        shards = connection.request("GET", f"{path}/_search_shards").get("shards", ())
    except RequestRefused as error:
        # Serverless offerings have no shards to show, and a role may lack the right.
        if error.code not in ("400", "403", "404", "405", "410"):
            raise
        return []
    states = (next((copy["state"] for copy in copies if copy["primary"]), "UNASSIGNED") for copies in shards)
    return [state for state in states if state not in ("STARTED", "RELOCATING")]


def has_documents(connection: ElasticsearchConnection) -> bool:
    """Tells whether an index may hold documents, which it may if no shard can say.

    A document that no refresh has made searchable shows only among the writes.
    """
    statistics = connection.request("GET", f"{connection.index_path}/_stats/docs,indexing")["_all"]["primaries"]
    return bool(statistics.get("docs", {}).get("count", True) or statistics.get("indexing", {}).get("index_total"))
