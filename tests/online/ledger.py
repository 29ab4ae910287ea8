"""Writers that keep a ledger of what they have committed, and so can tell whether an upgrade has lost any of it.

    with Ledger(database, Shape()) as ledger:
        upgrade()
    ledger.assert_sound()

Each writer has keys of its own, so it knows how many rows each of its statements must find.
"""

import random
import threading
import time
from contextlib import closing, suppress
from itertools import count

from tests.servers.database import fetch

LEVELS = ("READ COMMITTED", "REPEATABLE READ")
#: Values below this are left to the rows that the table starts with.
FIRST_VALUE = 10**8
_PATIENCE = 120


class Shape:
    """A table's statements. Keys and values are integers, and no two rows ever have the same value.

    Another table overrides `row`, `where` and `entries`, or any statement.
    """

    table = "t"
    key_columns = ("id",)

    def row(self, key, value):
        """The SQL for each column that a writer sets."""
        return {"id": key, "v": value, "s": f"'s{value}'"}

    def where(self, key, value):
        """It names the value too, so that a stale row is not found."""
        return f"id = {key} AND v = {value}"

    def entries(self):
        """Selects each row's key and value."""
        return f"SELECT id, CASE WHEN s = concat('s', v) THEN v ELSE -1 END FROM {self.table}"

    def insert(self, key, value):
        row = self.row(key, value)
        return f"INSERT INTO {self.table} ({', '.join(row)}) VALUES ({', '.join(map(str, row.values()))})"

    def upsert(self, key, value, backend):
        clause = "DUPLICATE KEY UPDATE"
        if backend == "postgresql":
            clause = f"CONFLICT ({', '.join(self.key_columns)}) DO UPDATE SET"
        return f"{self.insert(key, value)} ON {clause} {self._assignments(key, value, self.key_columns)}"

    def update(self, key, value, new_key, new_value):
        kept = self.key_columns if key == new_key else ()
        return f"UPDATE {self.table} SET {self._assignments(new_key, new_value, kept)} WHERE {self.where(key, value)}"

    def delete(self, key, value):
        return f"DELETE FROM {self.table} WHERE {self.where(key, value)}"

    def _assignments(self, key, value, kept):
        return ", ".join(f"{column} = {sql}" for column, sql in self.row(key, value).items() if column not in kept)


class Ledger:
    """`with` runs the writers, which take turns at the `levels`.

    `rate` bounds the transactions a second of all of them; None is as fast as they can, and it may be set meanwhile.
    The last two now and then stay in a transaction for up to `long_seconds`, before their first write or after it.
    The share `reads` of the transactions reads the table first, for which MySQL may end them while a lock is awaited.
    """

    def __init__(self, database, shape=None, *, writers=4, rate=60, long_seconds=0.5, levels=LEVELS, seed=0, reads=0):
        self.database, self.shape, self.rate, self.reads = database, shape or Shape(), rate, reads
        #: The server's code and message for each error.
        self.errors = []
        #: The statements that found another number of rows than they had to.
        self.miscounts = []
        #: The time of each commit, by `time.monotonic`.
        self.commits = []
        #: The most seconds that a statement has taken.
        self.longest_wait = 0
        self.stopping = threading.Event()
        rows = self._entries()
        self.writers = [
            _Writer(self, number, writers, rows, levels[number % len(levels)], random.Random(f"{seed} {number}"))
            for number in range(writers)
        ]
        for writer in self.writers[-2:]:
            writer.long_seconds = long_seconds

    def __enter__(self):
        self.stopping.clear()
        self._threads = [threading.Thread(target=writer.run, daemon=True) for writer in self.writers]
        for thread in self._threads:
            thread.start()
        try:
            self.wait_for_commits()
        except BaseException:
            self.stopping.set()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.wait_for_commits()
        finally:
            self.stopping.set()
            for thread in self._threads:
                thread.join(_PATIENCE)

    def wait_for_commits(self, each=3):
        """Returns once every writer has committed so many more transactions, which shows that none is held up."""
        goals, deadline = [writer.committed + each for writer in self.writers], time.monotonic() + _PATIENCE
        while any(writer.committed < goal for writer, goal in zip(self.writers, goals, strict=True)):
            assert all(thread.is_alive() for thread in self._threads), "a writer has died"
            assert time.monotonic() < deadline, f"the writers are stuck. Their last errors: {self.errors[-3:]}"
            time.sleep(0.01)

    def commits_a_second(self, start, end):
        return sum(start <= moment < end for moment in self.commits) / (end - start)

    def wrong_rows(self):
        """For each key where the table is not as the ledger says: the value that it must have, and that it has."""
        wanted, found = {key: value for each in self.writers for key, value in each.rows.items()}, self._entries()
        pairs = ((key, (wanted.get(key), found.get(key))) for key in wanted.keys() | found.keys())
        return {key: pair for key, pair in pairs if pair[0] != pair[1]}

    def assert_sound(self, allowed=()):
        """`allowed` are the codes of the errors that the writers may have met."""
        assert (wrong := self.wrong_rows()) == {}, f"{len(wrong)} wrong rows, such as {list(wrong.items())[:5]}"
        assert self.miscounts == [], self.miscounts[:5]
        assert (errors := [error for error in self.errors if error[0] not in allowed]) == [], errors[:5]

    def _entries(self):
        rows = self.database.query(self.shape.entries())
        assert len(rows) == len(dict(rows)), "a key has two rows"
        return {int(key): int(value) for key, value in rows}


class _Writer:
    long_seconds = 0

    def __init__(self, ledger, number, writers, rows, level, chance):
        self.committed = 0
        self.rows = {key: value for key, value in rows.items() if key % writers == number}
        self._ledger, self._shape, self._level, self._chance = ledger, ledger.shape, level, chance
        self._backend, self._connection = ledger.database.backend, None
        #: Every key that it has ever used, so that inserts fall among the old rows too.
        self._keys = list(self.rows)
        self._new_keys = count((max(rows, default=0) // writers + 1) * writers + number, writers)
        self._values = count((max([FIRST_VALUE, *rows.values()]) // writers + 1) * writers + number, writers)
        #: What the open transaction has done. None stands for a deleted row.
        self._pending = {}
        self._in_doubt = False

    def run(self):
        ledger = self._ledger
        while not ledger.stopping.is_set():
            start = time.monotonic()
            try:
                self._connection = self._connection or self._connect()
                self._transaction()
            except AssertionError:
                raise
            except Exception as error:
                ledger.errors.append((getattr(error, "errno", None) or getattr(error, "sqlstate", None), str(error)))
                self._close()
                time.sleep(0.05)
            if ledger.rate:
                gap = self._chance.uniform(0.5, 1.5) * len(ledger.writers) / ledger.rate
                ledger.stopping.wait(start + gap - time.monotonic())
        self._close()

    def _close(self):
        with suppress(Exception):
            self._connection.close()
        self._connection = None

    def _connect(self):
        """A commit that got no answer must have happened in whole, or not at all."""
        if self._in_doubt:
            found = {int(key): int(value) for key, value in self._ledger.database.query(self._shape.entries())}
            if all(found.get(key) == value for key, value in self._pending.items()):
                self._keep()
            self._in_doubt = False
        connection = self._ledger.database.server.connect(self._ledger.database.name)
        if self._backend == "mysql":
            fetch(connection, f"SET SESSION TRANSACTION ISOLATION LEVEL {self._level}")
        else:
            connection.prepare_threshold = None
        return connection

    def _transaction(self):
        chance, self._pending = self._chance, {}
        is_long = chance.random() < (0.04 if self.long_seconds else 0)
        # With a snapshot that is taken at once, and no lock yet on the table.
        if self._backend == "mysql":
            self._send("START TRANSACTION" + " WITH CONSISTENT SNAPSHOT" * (self._level == LEVELS[1]))
        else:
            self._send(f"BEGIN ISOLATION LEVEL {self._level}; SELECT 1")
        if chance.random() < self._ledger.reads:
            self._send(f"SELECT 1 FROM {self._shape.table} LIMIT 1")
        statements = chance.choice((1, 1, 1, 2, 4)) + is_long
        pause_before = chance.randrange(statements) if is_long else None
        for number in range(statements):
            if number == pause_before:
                self._ledger.stopping.wait(chance.uniform(0.2, 1) * self.long_seconds)
            self._write()
        if chance.random() < 0.1:
            self._send("ROLLBACK")
            return
        self._in_doubt = True
        self._send("COMMIT")
        self._in_doubt = False
        self._keep()

    def _keep(self):
        for key, value in self._pending.items():
            if value is None:
                self.rows.pop(key, None)
            else:
                self.rows[key] = value
        self.committed += 1
        self._ledger.commits.append(time.monotonic())

    def _write(self):
        shape, (key, old), new = self._shape, self._pick(), next(self._values)
        kind = self._chance.choice(("upsert", "update", "update", "move", "delete", "hand over"))
        if kind == "upsert":
            # MySQL counts an updated row twice.
            rows = 2 if old is not None and self._backend == "mysql" else 1
            self._change(shape.upsert(key, new, self._backend), {key: new}, rows)
        elif old is None:
            self._change(shape.insert(key, new), {key: new})
        elif kind == "delete":
            self._change(shape.delete(key, old), {key: None})
        elif kind == "update":
            self._change(shape.update(key, old, key, new), {key: new})
        elif (other := self._pick())[1] is None and kind == "move":
            self._change(shape.update(key, old, other[0], old), {key: None, other[0]: old})
        else:
            # The value goes to another row, which tries a unique index on it.
            self._change(shape.update(key, old, key, new), {key: new})
            if other[1] is not None and other[0] != key:
                self._change(shape.update(*other, other[0], old), {other[0]: old})

    def _pick(self):
        """A key, and its value if it has a row. The keys at the list's end come up often."""
        luck = self._chance.random()
        if luck < 0.15 or not self._keys:
            self._keys.append(next(self._new_keys))
        key = self._chance.choice(self._keys[-1:] if luck < 0.15 else self._keys[-5:] if luck < 0.4 else self._keys)
        return key, self._pending.get(key, self.rows.get(key))

    def _change(self, sql, outcome, rows=1):
        if (found := self._send(sql)) != rows:
            self._ledger.miscounts.append(f"{found} rows at {self._level}: {sql}")
        self._pending |= outcome

    def _send(self, sql):
        start = time.monotonic()
        try:
            with closing(self._connection.cursor()) as cursor:
                cursor.execute(sql)
                if cursor.description:
                    cursor.fetchall()
                return cursor.rowcount
        finally:
            self._ledger.longest_wait = max(self._ledger.longest_wait, time.monotonic() - start)
