"""Cassandra, from its makers' jars on Maven Central."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager

from tests.servers import install
from tests.servers.database import Database, Server, quoted
from tests.servers.process import LIGHT_JVM, LOOPBACK, START_TIMEOUT, Process, chosen_version, free_port

VERSION = "5.0.5"
SETTINGS = {
    "cluster_name": "tschema",
    "num_tokens": 1,
    "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
    "endpoint_snitch": "SimpleSnitch",
    "auto_bootstrap": False,
    "auto_snapshot": False,
    "commitlog_segment_size": "8MiB",
    "commitlog_total_space": "256MiB",
    "key_cache_size": "0MiB",
    "counter_cache_size": "0MiB",
    # The default reserves a megabyte for each table that is written to.
    "memtable_allocation_type": "unslabbed_heap_buffers",
    "materialized_views_enabled": True,
    "sasi_indexes_enabled": True,
    "user_defined_functions_enabled": True,
    # A busy test machine must not look like a failing cluster.
    **{f"{kind}request_timeout": "30s" for kind in ("", "read_", "range_", "write_")},
}
PROPERTIES = {
    "cassandra-foreground": "yes",
    "cassandra.skip_wait_for_gossip_to_settle": 0,
    "cassandra.ring_delay_ms": 0,
    "cassandra.superuser_setup_delay_ms": 0,
    "cassandra.size_recorder_interval": 0,
    "org.apache.cassandra.disable_mbean_registration": "true",
    "jdk.attach.allowAttachSelf": "true",
}
# The parts of the JDK that Cassandra and its libraries reach into.
OPENED_PACKAGES = {
    "java.base": "java.io java.lang java.lang.module java.lang.ref java.lang.reflect java.math java.net java.nio "
    "java.util java.util.concurrent java.util.concurrent.atomic jdk.internal.loader jdk.internal.math "
    "jdk.internal.misc jdk.internal.module jdk.internal.ref jdk.internal.reflect jdk.internal.util "
    "jdk.internal.util.jar sun.nio.ch",
    "java.management.rmi": "com.sun.jmx.remote.internal.rmi",
    "java.rmi": "sun.rmi.registry sun.rmi.server",
    "java.sql": "java.sql",
    "jdk.management": "com.sun.management.internal",
}
LOGBACK = """<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date %level %message%n</pattern></encoder>
  </appender>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
"""


class Keyspace(Database):
    """Statements share the server's one session, as connecting is slow. `connect` gives a new driver Session."""

    def execute(self, *statements):
        for statement in statements:
            self.query(statement)

    def query(self, sql):
        from cassandra.query import SimpleStatement

        # The server refuses any request that names a missing keyspace, even the one that would create it.
        return self.server.query(SimpleStatement(sql, keyspace=self.name if self.exists() else None))

    def tables(self):
        rows = self.server.query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s", self.name)
        return {name for (name,) in rows}

    def exists(self):
        return bool(self.server.query("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = %s", self.name))

    def create(self):
        replication = {"class": "SimpleStrategy", "replication_factor": self.server.replication_factor}
        self.server.query(f"CREATE KEYSPACE {quoted(self.name)} WITH replication = {replication}")

    def _open(self):
        return self.server.connect(self.name if self.exists() else None)

    def _close(self, connection):
        connection.cluster.shutdown()

    def _remove(self):
        self.server.query(f"DROP KEYSPACE IF EXISTS {quoted(self.name)}")


class CassandraServer(Server):
    backend = scheme = "cassandra"
    default_port = 9042
    database_class = Keyspace
    replication_factor = 1
    _session = None
    _session_lock = threading.Lock()

    def connect(self, name=None):
        """A new driver Session that talks to this node alone."""
        from cassandra.auth import PlainTextAuthProvider
        from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
        from cassandra.policies import WhiteListRoundRobinPolicy

        profile = ExecutionProfile(WhiteListRoundRobinPolicy([self.host]), request_timeout=120)
        options = {
            "port": self.port,
            "auth_provider": PlainTextAuthProvider(self.user, self.password) if self.user else None,
            "execution_profiles": {EXEC_PROFILE_DEFAULT: profile},
            # Version 5 lets each request name its keyspace, so that tests can share a session.
            "protocol_version": 5,
            "schema_metadata_enabled": False,
            "token_metadata_enabled": False,
            "schema_event_refresh_window": -1,
            "connect_timeout": 60,
            "control_connection_timeout": 60,
        }
        return Cluster([self.host], **options | self.driver_options).connect(name)

    @property
    def session(self):
        """The Session that this process shares. It has no keyspace; do not give it one."""
        with self._session_lock:
            if self._session is None:
                self._session = self.connect()
            return self._session

    def disconnect(self):
        """Close the shared session. The next statement opens another, with the account as it is then."""
        if self._session:
            self._session.cluster.shutdown()
            self._session = None

    def query(self, statement, *parameters):
        """Run a statement outside any test's keyspace: to create a role, say."""
        return [tuple(row) for row in self.session.execute(statement, parameters or None)]


class Cassandra(Process, CassandraServer):
    """A private Cassandra node. `settings` are those of cassandra.yaml, and `properties` are Java's.

    With `durable=False`, schema changes are quicker but do not survive a restart. The nodes of a cluster have the same
    `port`, `storage_port` and `seeds`, and each its own `host`: see `cluster`.
    """

    refuses_root = False

    def __init__(
        self,
        settings=None,
        *,
        version=None,
        properties=None,
        durable=True,
        host=LOOPBACK,
        port=None,
        storage_port=None,
        seeds=None,
        datacenter=None,
    ):
        self.version = version or chosen_version("cassandra", VERSION)
        self.jars = install.maven("org.apache.cassandra", "cassandra-all", self.version)
        self.java = install.java(11 if self.version.startswith("4.") else 17)
        self.properties = dict(properties or {})
        self.durable = durable
        self.storage_port = storage_port or free_port(host)
        self.seeds = seeds or [host]
        self.datacenter = datacenter
        CassandraServer.__init__(self, host, port or free_port(host))
        Process.__init__(self, settings)

    def _configuration(self):
        seeds = ",".join(f"{seed}:{self.storage_port}" for seed in self.seeds)
        own = {
            "listen_address": self.host,
            "rpc_address": self.host,
            "native_transport_port": self.port,
            "storage_port": self.storage_port,
            "seed_provider": [
                {"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": [{"seeds": seeds}]}
            ],
        }
        if self.durable:
            own |= {"commitlog_sync": "batch"}
        else:
            own |= {"commitlog_sync": "periodic", "commitlog_sync_period": "10s"}
        if self.datacenter:
            self.write("cassandra-rackdc.properties", f"dc={self.datacenter}\nrack=rack1\n")
            own |= {"endpoint_snitch": "GossipingPropertyFileSnitch"}
        if not self.version.startswith("4."):
            own |= {"dynamic_data_masking_enabled": True}
        return SETTINGS | own | self.settings

    def _command(self):
        triggers = self.directory / "triggers"
        triggers.mkdir(exist_ok=True)
        own = {
            # JSON is YAML.
            "cassandra.config": self.write("cassandra.yaml", json.dumps(self._configuration(), default=str)).as_uri(),
            "cassandra.storagedir": self.directory,
            "cassandra.triggers_dir": triggers,
            "cassandra.unsafesystem": "false" if self.durable else "true",
            "cassandra.test.flush_local_schema_changes": "true" if self.durable else "false",
            "logback.configurationFile": self.write("logback.xml", LOGBACK),
        }
        opens = [f"{module}/{package}" for module, packages in OPENED_PACKAGES.items() for package in packages.split()]
        return [
            self.java,
            *LIGHT_JVM,
            "-Xms512m",
            "-Xmx2g",
            f"-javaagent:{next(self.jars.glob('jamm-*.jar'))}",
            *(f"--add-opens={package}=ALL-UNNAMED" for package in opens),
            *(f"-D{name}={value}" for name, value in (PROPERTIES | own | self.properties).items()),
            # The directory is on the class path for files such as cassandra-rackdc.properties.
            f"--class-path={self.directory}:{self.jars}/*",
            "org.apache.cassandra.service.CassandraDaemon",
        ]

    def _end(self, signal_number):
        self.disconnect()
        super()._end(signal_number)


@contextmanager
def cluster(size=3, settings=None, datacenters=(None,), **options):
    """Running nodes on 127.0.0.1, 127.0.0.2 and so on. Keyspaces that they create have a replica on every node.

    The nodes are dealt out to the `datacenters` in turn.
    """
    hosts = [f"127.0.0.{number + 1}" for number in range(size)]
    shared = {"port": free_port(*hosts), "storage_port": free_port(*hosts), "seeds": hosts[:1]}
    with ExitStack() as stack:
        nodes = []
        for number, host in enumerate(hosts):
            token = {"initial_token": str(number * 2**64 // size - 2**63 + 1)}
            datacenter = datacenters[number % len(datacenters)]
            node = Cassandra(token | (settings or {}), host=host, datacenter=datacenter, **shared, **options)
            node.replication_factor = size
            nodes.append(stack.enter_context(node))
        wait_until_joined(nodes)
        yield nodes


def wait_until_joined(nodes):
    """Wait until each node can read from all the others. Gossip takes some seconds after a node's port opens."""
    deadline = time.monotonic() + START_TIMEOUT
    while not all(_reaches_peers(node, len(nodes) - 1) for node in nodes):
        if time.monotonic() > deadline:
            raise RuntimeError(f"The nodes did not form a cluster. The last one's log ends:\n{nodes[-1].log[-4000:]}")
        time.sleep(0.5)


def _reaches_peers(node, count):
    from cassandra import ConsistencyLevel, RequestExecutionException
    from cassandra.cluster import NoHostAvailable
    from cassandra.query import SimpleStatement

    own = node.query("SELECT schema_version FROM system.local")
    if node.query("SELECT schema_version FROM system.peers_v2") != own * count:
        return False
    try:
        node.query(SimpleStatement("SELECT * FROM system_traces.sessions", consistency_level=ConsistencyLevel.ALL))
    except (NoHostAvailable, RequestExecutionException):
        return False
    return True
