"""The shared servers as Docker containers. This path has never been run: see docs/testing.md."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

from tests.servers import cassandra, mysql, opensearch, postgresql
from tests.servers.process import START_TIMEOUT, chosen_version

SOCKETS = ("/var/run/docker.sock", "~/.docker/run/docker.sock")

# The image has no variables for these features, so its configuration file is edited on the way in.
CASSANDRA_START = (
    "sed -i -E 's/^#? ?((materialized_views|sasi_indexes|user_defined_functions|dynamic_data_masking)_enabled):.*/"
    "\\1: true/; s/^auto_snapshot:.*/auto_snapshot: false/' /etc/cassandra/cassandra.yaml"
    " && exec docker-entrypoint.sh cassandra -f"
)


def docker_runs():
    if os.environ.get("TSCHEMA_TEST_DOCKER") == "0":
        return False
    if not os.environ.get("DOCKER_HOST") and not any(Path(socket).expanduser().exists() for socket in SOCKETS):
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def _recipe(backend):
    """The server's class, its administrator, and the arguments of its container."""
    match backend:
        case "postgresql":
            options = {
                "image": f"postgres:{chosen_version(backend, postgresql.VERSION)}",
                "env": {"POSTGRES_HOST_AUTH_METHOD": "trust"},
                "command": ["--fsync=off", "--max_connections=200", "--max_locks_per_transaction=1024"],
            }
            return postgresql.PostgreSQLServer, "postgres", options
        case "mysql":
            options = {
                "image": f"mysql:{chosen_version(backend, mysql.VERSION)}",
                "env": {"MYSQL_ALLOW_EMPTY_PASSWORD": "yes"},
                "command": ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=2", "--max-connections=300"],
            }
            return mysql.MySQLServer, "root", options
        case "cassandra":
            options = {
                "image": f"cassandra:{chosen_version(backend, cassandra.VERSION)}",
                "env": {"MAX_HEAP_SIZE": "1G", "HEAP_NEWSIZE": "256M", "CASSANDRA_NUM_TOKENS": "1"},
                "command": ["bash", "-c", CASSANDRA_START],
            }
            return cassandra.CassandraServer, None, options
        case _:
            options = {
                "image": f"opensearchproject/opensearch:{chosen_version(backend, opensearch.VERSION)}",
                "env": {
                    "discovery.type": "single-node",
                    "cluster.routing.allocation.disk.threshold_enabled": "false",
                    "DISABLE_SECURITY_PLUGIN": "true",
                    "DISABLE_INSTALL_DEMO_CONFIG": "true",
                    "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
                },
            }
            return opensearch.ElasticsearchServer, None, options


@contextmanager
def container(backend):
    """A server in a container, once it answers."""
    from testcontainers.core.container import DockerContainer

    server_class, user, options = _recipe(backend)
    with DockerContainer(**options, ports=[server_class.default_port]) as running:
        port = int(running.get_exposed_port(server_class.default_port))
        server = server_class(running.get_container_host_ip(), port, user)
        _wait_for(server)
        yield server


def _wait_for(server):
    # Docker accepts connections on the port before the server does, so only a real request tells.
    deadline = time.monotonic() + START_TIMEOUT
    while True:
        try:
            server.database(create=False).exists()
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
        else:
            return
