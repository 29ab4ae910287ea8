"""The migration lock on Cassandra, as far as one node can show it. `test_datacenters.py` has a real cluster."""

from tschema.backends import get_backend
from tschema.backends.cassandra.lock import holder_of
from tschema.backends.lock import this_run
from tschema.backends.session import Limits
from tschema.backends.url import parse_url

BACKEND = get_backend("cassandra")


def test_the_holder_of_the_lock_can_be_read_without_a_write(cassandra):
    with BACKEND.connect(parse_url(cassandra.url)) as connection:
        records = BACKEND.records(connection)
        assert holder_of(records) is None
        assert cassandra.tables() == set()
        with BACKEND.lock(BACKEND.session(records, Limits())):
            assert this_run() in holder_of(records)
        assert holder_of(records) is None
