"""`create-index` and `drop-index`."""

from dataclasses import replace

from tschema.api.common import as_target
from tschema.backends import get_backend
from tschema.backends.base.client.target import Target
from tschema.errors import UsageError
from tschema.migration import index as indices


def create_index(url: str | Target, index: str | None = None) -> bool:
    """Creates Temporal's visibility index, and its template if there is none. False if the index was there already.

    `index` names it, where the URL does not.
    """
    return indices.create_index(index_target(url, index))


def drop_index(url: str | Target, index: str | None = None) -> None:
    """Deletes one index and its documents, without asking. A wildcard, an alias or a missing index is an error."""
    indices.drop_index(index_target(url, index))


def index_target(url: str | Target, index: str | None) -> Target:
    """Returns the URL's target with the index in it. A target of any other backend is refused."""
    target = as_target(url)
    backend = get_backend(target.backend)
    if backend.has_statements:
        raise UsageError(
            f"this command is for an Elasticsearch index, and the target is {backend.title}: "
            f"use create-{backend.container} or drop-{backend.container}"
        )
    if index is None:
        return target
    if not index or "/" in index:
        raise UsageError(f"{index!r} cannot be the name of an index")
    named = target.database.rpartition("/")[2]
    if named not in ("", index):
        raise UsageError(
            f"the URL names the index {named}, and --index names {index}: give only one. "
            f"If {named} is a proxy's path, write it as ?path_prefix={target.database}"
        )
    return replace(target, database=target.database if named else target.database + index)
