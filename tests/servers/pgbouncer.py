"""PgBouncer, from the system's packages."""

import signal

from tests.servers import install
from tests.servers.database import quoted
from tests.servers.postgresql import PostgreSQLServer
from tests.servers.process import LOOPBACK, Process, free_port


class PgBouncer(Process, PostgreSQLServer):
    """A pooler in transaction mode before every database of `upstream`. `settings` go in its [pgbouncer] section."""

    # SIGTERM waits for clients to leave, from version 1.23 on.
    stop_signal = signal.SIGQUIT

    def __init__(self, upstream, settings=None, *, pool_size=20):
        self.program = install.system_program("pgbouncer", "pgbouncer")
        self.upstream = upstream
        PostgreSQLServer.__init__(self, LOOPBACK, free_port(), upstream.user, upstream.password)
        Process.__init__(self, {"default_pool_size": pool_size, **(settings or {})})

    def _command(self):
        settings = {
            "listen_addr": self.host,
            "listen_port": self.port,
            "unix_socket_dir": "",
            "pool_mode": "transaction",
            "auth_type": "trust",
            "auth_file": self.write("users.txt", f"{quoted(self.user)} {quoted(self.password or '')}\n"),
            "admin_users": self.user,
            **self.settings,
        }
        lines = ["[databases]", f"* = host={self.upstream.host} port={self.upstream.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        return [self.program, self.write("pgbouncer.ini", "\n".join(lines) + "\n")]
