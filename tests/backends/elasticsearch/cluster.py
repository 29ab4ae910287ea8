"""Templates and cluster settings belong to a whole server, so tests that share one take turns."""

import fcntl
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def alone_on(server):
    """Holds off every other such test, in any process. The server starts and ends with no template or setting."""
    with Path(tempfile.gettempdir(), f"tschema-elasticsearch-{server.port}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _reset(server)
        try:
            yield
        finally:
            _reset(server)


def _reset(server):
    for name in server.request("GET", "/_template"):
        if name.startswith("temporal"):
            server.request("DELETE", f"/_template/{name}")
    for entry in server.request("GET", "/_index_template")["index_templates"]:
        if entry["name"].startswith("temporal"):
            server.request("DELETE", f"/_index_template/{entry['name']}")
    for entry in server.request("GET", "/_component_template")["component_templates"]:
        if entry["name"].startswith("temporal"):
            server.request("DELETE", f"/_component_template/{entry['name']}")
    server.request("PUT", "/_cluster/settings", {"persistent": {"action.auto_create_index": None}})
