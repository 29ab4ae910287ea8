"""The five backends, by name. `base/backend.py` has the interface that they share."""

from tschema.backends.base.backend import Backend
from tschema.backends.cassandra.backend import Cassandra
from tschema.backends.elasticsearch.backend import Elasticsearch
from tschema.backends.mysql.backend import Mysql
from tschema.backends.postgresql.backend import Postgresql
from tschema.backends.sqlite.backend import Sqlite
from tschema.errors import UsageError

BACKENDS = {backend.name: backend for backend in (Postgresql(), Mysql(), Sqlite(), Cassandra(), Elasticsearch())}

_OTHER_NAMES = {"postgres": "postgresql", "sqlite3": "sqlite", "cql": "cassandra", "opensearch": "elasticsearch"}


def get_backend(name: str) -> Backend:
    if backend := BACKENDS.get(_OTHER_NAMES.get(name.lower(), name.lower())):
        return backend
    raise UsageError(f"there is no dialect {name!r}: choose from {', '.join(BACKENDS)}")
