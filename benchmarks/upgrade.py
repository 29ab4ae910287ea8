"""Upgrades a visibility store that has rows: merged, against the files run one statement after another."""

import sys
import threading
import time
from contextlib import closing, contextmanager

from benchmarks.harness import TSCHEMA, measure, temporal_tree, version_files
from tests.servers.database import fetch
from tests.servers.mysql import MySQL
from tests.servers.postgresql import PostgreSQL, programs
from tschema.sources.files import read_statements

COLUMNS = (
    "namespace_id, run_id, start_time, execution_time, workflow_id, workflow_type_name, status, encoding, "
    "search_attributes"
)
ROWS = {
    "postgresql": f"""
        INSERT INTO executions_visibility ({COLUMNS})
        SELECT md5((n % 10)::text), md5(n::text), now() - n * interval '1 s', now(), 'order-' || n, 'Order', 1 + n % 6,
            'Proto3', jsonb_build_object('Keyword01', 'k' || n % 1000, 'Int01', n, 'BuildIds', jsonb_build_array('b1'))
        FROM generate_series(1, 60000) n""",
    "mysql": f"""
        INSERT INTO executions_visibility ({COLUMNS})
        WITH RECURSIVE d(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 99),
            numbers AS (SELECT a.i * 100 + b.i AS n FROM d a, d b)
        SELECT md5(n % 10), md5(n), now() - INTERVAL n SECOND, now(), concat('order-', n), 'Order', 1 + n % 6, 'Proto3',
            json_object('Keyword01', concat('k', n % 1000), 'Int01', n, 'BuildIds', json_array('b1'))
        FROM numbers""",
}
#: Otherwise the server catches up on the load in the middle of whichever upgrade comes first.
SETTLE = {"postgresql": ["VACUUM ANALYZE", "CHECKPOINT"], "mysql": ["ANALYZE TABLE executions_visibility"]}
STORAGE = {
    "postgresql": "SELECT relfilenode FROM pg_class WHERE relname = 'executions_visibility'",
    "mysql": """
        SELECT space FROM information_schema.innodb_tables WHERE name = concat(database(), '/executions_visibility')""",
}
WRITE = "UPDATE executions_visibility SET status = status WHERE namespace_id = md5('1') AND run_id = md5('1')"
#: A write that takes longer than this has waited for a lock.
BLOCKED_SECONDS = 0.1


@contextmanager
def application(database):
    """Writes a row again and again. Gives how long each write took, and each storage that the table has had."""
    waits, storages, stop = [], set(), threading.Event()

    def write():
        with closing(database.connect()) as connection:
            while True:
                last = stop.wait(0.02)
                start = time.perf_counter()
                fetch(connection, WRITE)
                waits.append(time.perf_counter() - start)
                storages.update(fetch(connection, STORAGE[database.backend]))
                if last:
                    return

    storages.update(database.query(STORAGE[database.backend]))
    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits, storages
    finally:
        stop.set()
        thread.join()


def timed_upgrade(server, store, start, upgrade):
    with server.database() as database:
        measure(TSCHEMA, "migrate", "--url", database.url, "-d", store, "-v", start)
        database.execute(ROWS[server.backend], *SETTLE[server.backend])
        with application(database) as (waits, storages):
            began = time.perf_counter()
            upgrade(database)
            seconds = time.perf_counter() - began
    return seconds, sum(wait for wait in waits if wait > BLOCKED_SECONDS), len(storages) - 1


def compare(server, store, start):
    files = [file for files in version_files(store, after=start).values() for file in files]

    def stepwise(database):
        if server.backend == "postgresql":
            measure(programs() / "psql", database.url, "-Xq", "-vON_ERROR_STOP=1", *(f"--file={f}" for f in files))
        else:
            database.execute(*(statement.sql for file in files for statement in read_statements(file, "mysql")))

    def merged(database):
        measure(TSCHEMA, "migrate", "--url", database.url, "--release", "1.31")

    theirs, ours = (timed_upgrade(server, store, start, upgrade) for upgrade in (stepwise, merged))
    print(f"{server.backend} visibility, {start} to 1.14")
    for name, (seconds, blocked, rewrites) in (("stepwise", theirs), ("tschema", ours)):
        print(f"  {name}: {seconds:.1f} s, writes blocked for {blocked:.1f} s, {rewrites} rewrites")
    print(f"  {theirs[0] / ours[0]:.1f} times faster, with writes blocked for {ours[1] / theirs[1]:.2f} of the time")
    sys.stdout.flush()


def main(*backends):
    tree = temporal_tree()
    for server_class, store in ((PostgreSQL, "postgresql/v12/visibility"), (MySQL, "mysql/v8/visibility")):
        if server_class.backend in backends or not backends:
            with server_class() as server:
                for start in ("1.9", "1.3"):
                    compare(server, tree / store, start)


if __name__ == "__main__":
    main(*sys.argv[1:])
