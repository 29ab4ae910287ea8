"""What other connections to MySQL are doing: who is in the way, and how far a long statement has got."""

from contextlib import suppress

from tschema.backends.base.client.connection import Connection
from tschema.backends.base.client.session import Watcher
from tschema.backends.base.client.target import Target
from tschema.backends.mysql.client.connect import connect
from tschema.errors import ServerError
from tschema.syntax.lexer import has_word

_HOLDERS = """
    SELECT DISTINCT l.object_name, t.processlist_id, t.processlist_time
    FROM performance_schema.metadata_locks l JOIN performance_schema.threads t ON t.thread_id = l.owner_thread_id
    WHERE l.object_schema = DATABASE() AND l.object_type = 'TABLE' AND l.lock_status = 'GRANTED'
        AND t.processlist_id <> CONNECTION_ID()
    ORDER BY t.processlist_time DESC"""

_TRANSACTIONS = """
    SELECT trx_mysql_thread_id FROM information_schema.innodb_trx
    WHERE trx_mysql_thread_id NOT IN (0, CONNECTION_ID()) ORDER BY trx_started LIMIT 1"""

_STAGE = """
    SELECT FLOOR(100 * s.work_completed / NULLIF(s.work_estimated, 0))
    FROM performance_schema.events_stages_current s JOIN performance_schema.threads t USING (thread_id)
    WHERE t.processlist_id = %s"""

_SHOWN = 3


def describe(connection: Connection, number: int) -> str:
    """Its statement is left out, since that may hold someone's secret."""
    rows = connection.query(
        "SELECT user, host, command, time FROM information_schema.processlist WHERE id = %s", [number]
    )
    details = "".join(f", user {user}, from {host}, {command} for {time} s" for user, host, command, time in rows)
    return f"connection {number}{details}"


def blockers(connection: Connection, sql: str) -> str:
    """The connections that hold a table that the statement names, as far as this user may see them."""
    with suppress(ServerError):
        if holders := [(table, number) for table, number, _ in connection.query(_HOLDERS) if has_word(sql, table)]:
            lines = [f"The table {table} is held by {describe(connection, n)}." for table, n in holders[:_SHOWN]]
            return "\n".join([*lines, f"Let that finish, or end it with: KILL {holders[0][1]};"])
    with suppress(ServerError):
        for (number,) in connection.query(_TRANSACTIONS):
            return f"The oldest open transaction is on {describe(connection, number)}."
    return "This user cannot see who holds the table. An administrator can: SELECT * FROM sys.schema_table_lock_waits;"


class Activity(Watcher):
    def __init__(self, target: Target, number: int) -> None:
        self._connection = connect(target)
        self._number = number

    def progress(self) -> str:
        rows = self._connection.query("SELECT state FROM information_schema.processlist WHERE id = %s", [self._number])
        parts = [state for (state,) in rows if state]
        # The server counts only where an administrator has switched on the consumer events_stages_current.
        with suppress(ServerError):
            parts += [f"{done}%" for (done,) in self._connection.query(_STAGE, [self._number]) if done is not None]
        return ", ".join(parts)

    def close(self) -> None:
        self._connection.close()
