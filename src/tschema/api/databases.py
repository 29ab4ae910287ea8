"""Creating and dropping a database or a keyspace, and checking that a server answers."""

from tschema.api.common import as_target, is_index
from tschema.backends import get_backend
from tschema.backends.base.client.target import Target
from tschema.errors import UsageError
from tschema.migration.results import Health
from tschema.sources.database import require_name


def create_database(
    url: str | Target,
    *,
    default_database: str | None = None,
    replication: str | None = None,
    datacenter: str | None = None,
) -> bool:
    """Creates the database or keyspace that the URL names. False if it was there already.

    `default_database` is where to connect meanwhile. `replication` is a factor, or one for each datacenter, as in
    `dc1:3,dc2:2`; a plain factor applies to `datacenter` if that is given.
    """
    target = database_target(url, "create")
    return get_backend(target.backend).create_database(
        target, default_database=default_database, replication=replication, datacenter=datacenter
    )


def drop_database(url: str | Target, *, default_database: str | None = None) -> bool:
    """Drops the database or keyspace that the URL names, without asking. False if it was not there."""
    target = database_target(url, "drop")
    return get_backend(target.backend).drop_database(target, default_database=default_database)


def validate_health(url: str | Target) -> Health:
    """Logs in to the server, whether or not the database exists yet. It raises if that fails."""
    target = as_target(url)
    return Health(str(target), str(get_backend(target.backend).check_server(target)))


def database_target(url: str | Target, verb: str) -> Target:
    """Returns the URL's target, and refuses one that names no database or keyspace."""
    target = as_target(url)
    if is_index(target, None):
        raise UsageError(f"the target is an index: use {verb}-index")
    require_name(target)
    return target
