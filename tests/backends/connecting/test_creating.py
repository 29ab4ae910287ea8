"""Creating a database while others do."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tschema.api.databases import create_database

RACERS = 6


@pytest.mark.parametrize("backend", ["postgresql", "mysql", "cassandra", "sqlite"])
def test_racing_calls_all_succeed(new_database, backend):
    database, start = new_database(backend, create=False), threading.Barrier(RACERS)

    def create(_):
        start.wait()
        return create_database(database.url)

    with ThreadPoolExecutor(RACERS) as pool:
        assert any(list(pool.map(create, range(RACERS))))
    assert database.exists()
