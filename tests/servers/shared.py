"""The one server of each kind that a whole test run shares."""

import os
import socketserver
import threading
import xmlrpc.client
import xmlrpc.server
from contextlib import ExitStack
from functools import partial

from tests.servers import containers
from tests.servers.cassandra import Cassandra, CassandraServer
from tests.servers.install import Unavailable
from tests.servers.mysql import MySQL, MySQLServer
from tests.servers.opensearch import ElasticsearchServer, OpenSearch
from tests.servers.postgresql import PostgreSQL, PostgreSQLServer
from tests.servers.process import LOOPBACK

# For each backend: the class of any such server, and what makes a local one.
KINDS = {
    "postgresql": (PostgreSQLServer, PostgreSQL),
    "mysql": (MySQLServer, MySQL),
    "cassandra": (CassandraServer, partial(Cassandra, durable=False)),
    "elasticsearch": (ElasticsearchServer, OpenSearch),
}


def url_variable(backend):
    return f"TSCHEMA_TEST_{backend.upper()}_URL"


class _RpcServer(socketserver.ThreadingMixIn, xmlrpc.server.SimpleXMLRPCServer):
    daemon_threads = True


class Provider:
    """Starts each server when it is first asked for, and ends them all on `close`.

    It lives in the main process of a run. The workers of pytest-xdist reach it at the address that `serve` returns.
    """

    def __init__(self):
        self._running = ExitStack()
        self._answers = {}
        self._locks = {backend: threading.Lock() for backend in KINDS}
        self._address = None

    def find(self, backend):
        """One of {"url": ...}, {"unavailable": reason} and {"failed": reason}. A failed start is not tried again."""
        with self._locks[backend]:
            if backend not in self._answers:
                try:
                    self._answers[backend] = {"url": os.environ.get(url_variable(backend)) or self._start(backend).url}
                except Unavailable as missing:
                    advice = f"No {backend} server: set {url_variable(backend)}, start Docker, or {missing.msg}"
                    self._answers[backend] = {"unavailable": advice}
                except Exception as error:
                    # As a repr, the text holds no control character that XML could not carry.
                    self._answers[backend] = {"failed": f"No {backend} server: {error!r}".replace("\\n", "\n")}
            return self._answers[backend]

    def serve(self):
        if not self._address:
            listener = self._running.enter_context(_RpcServer((LOOPBACK, 0), logRequests=False))
            listener.register_function(self.find)
            threading.Thread(target=listener.serve_forever, daemon=True).start()
            self._running.callback(listener.shutdown)
            self._address = f"http://{LOOPBACK}:{listener.server_address[1]}"
        return self._address

    def close(self):
        self._running.close()

    def _start(self, backend):
        _, local = KINDS[backend]
        return self._running.enter_context(containers.container(backend) if containers.docker_runs() else local())


class Servers(dict):
    """Backend name to `Server`, filled on demand from a `Provider` or from the address of one."""

    def __init__(self, provider):
        super().__init__()
        self._provider = xmlrpc.client.ServerProxy(provider) if isinstance(provider, str) else provider
        self._lock = threading.Lock()

    def __missing__(self, backend):
        server_class, _ = KINDS[backend]
        with self._lock:
            answer = self._provider.find(backend)
        if "unavailable" in answer:
            raise Unavailable(answer["unavailable"])
        if "failed" in answer:
            raise RuntimeError(answer["failed"])
        return self.setdefault(backend, server_class.at(answer["url"]))
