"""Which database a target leads to, and which of its schemas, as far as that shows without a connection."""

import os
import re
from collections.abc import Hashable
from itertools import cycle
from pathlib import Path

from tschema.backends.base.client.target import Target

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PLACING_OPTIONS = ("socket", "hostaddr", "service", "path_prefix")
_FIRST_SCHEMA = re.compile(r'\s*(?:"(?P<quoted>(?:[^"]|"")+)"|(?P<plain>[^\s,"]+))')


def addresses_of(target: Target) -> set[Hashable]:
    """Two spellings of one database have one of these in common."""
    if target.backend == "sqlite":
        try:
            file = Path(target.database).stat()
        except (OSError, ValueError):
            return {os.path.realpath(target.database)}
        return {(file.st_dev, file.st_ino)}
    hosts = [host.lower().removesuffix(".") for host in target.hosts] or [""]
    rest = (target.backend, target.database, *map(target.options.get, _PLACING_OPTIONS))
    return {
        ("localhost" if host in _LOOPBACK else host, port, *rest)
        for host, port in zip(hosts, cycle(target.ports or (None,)))
    }


def search_path_of(target: Target) -> str:
    """Returns the search path that the URL asks for, if it does."""
    if target.backend != "postgresql" or not target.options:
        return ""
    from tschema.backends.postgresql.client.parameters import settings_for

    return settings_for(target).get("search_path", "")


def schema_of(target: Target) -> str:
    """Returns the schema of a PostgreSQL database that the target starts in, unless its role's own path differs."""
    if target.namespaces:
        return target.namespaces[0]
    first = _FIRST_SCHEMA.match(search_path_of(target))
    return (first["quoted"].replace('""', '"') if first["quoted"] else first["plain"].lower()) if first else "public"


def is_same_store(one: Target, other: Target) -> bool:
    """Says whether two datastores of one Temporal cluster see the same tables.

    On PostgreSQL they may share a database, where each one's role has a search path of its own.
    """
    if one.backend == "postgresql" and one.user != other.user:
        return False
    return bool(addresses_of(one) & addresses_of(other)) and schema_of(one) == schema_of(other)
