"""The migration lock on Cassandra, as far as one node can show it. `test_datacenters.py` has a real cluster."""

import pytest
from cassandra import ConsistencyLevel

from tests.migration.support import recorded, write_versions
from tschema.backends import get_backend
from tschema.backends.base.client.connection import Server
from tschema.backends.base.client.lock import this_run
from tschema.backends.base.client.session import Limits
from tschema.backends.cassandra.client.connect import AMAZON
from tschema.backends.cassandra.client.lock import holder_of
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


@pytest.mark.parametrize("has_table", [False, True])
def test_on_amazon_keyspaces_the_table_has_ttl_and_requests_stay_local(has_table, cassandra, monkeypatch):
    """Cassandra stands in for the service, so this shows only what is sent."""
    if has_table:
        cassandra.execute("CREATE TABLE tschema_lock (name text PRIMARY KEY, format int, holder text)")
    with BACKEND.connect(parse_url(cassandra.url)) as connection:
        session, sent = BACKEND.session(BACKEND.records(connection), Limits()), []
        monkeypatch.setattr(connection, "server", lambda: Server(AMAZON, "3.11.2", lookalike=True))
        monkeypatch.setattr(session, "_wait_until_active", lambda: None)
        connection.driver.add_request_init_listener(lambda future: sent.append(future.message))
        with BACKEND.lock(session):
            pass
    sql = "SELECT default_time_to_live FROM system_schema.tables WHERE keyspace_name = %s"
    assert cassandra.server.query(sql, cassandra.name) == [(30,)]
    levels = {(message.consistency_level, message.serial_consistency_level) for message in sent}
    assert levels == {(ConsistencyLevel.LOCAL_QUORUM, ConsistencyLevel.LOCAL_SERIAL)}


def test_too_few_replicas_for_the_lock_name_the_way_round(cassandra, cli, tmp_path):
    replication = {"class": "SimpleStrategy", "replication_factor": 3}
    cassandra.execute(f"ALTER KEYSPACE {cassandra.name} WITH replication = {replication}")
    files = write_versions(tmp_path, {"1.0": ["CREATE TABLE t (k int PRIMARY KEY)"]})
    command = ["migrate", "--url", f"{cassandra.url}?consistency=ONE", "-d", files]
    refused = cli(*command)
    assert (refused.code, "--no-lock" in refused.err, "t" in cassandra.tables()) == (1, True, False), refused
    assert (cli(*command, "--no-lock").code, recorded(cassandra)) == (0, "1.0")
