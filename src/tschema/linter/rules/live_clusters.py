"""The health of a live Cassandra keyspace or Elasticsearch index."""

from collections.abc import Iterator

from tschema.backends.base.health import IndexState, Replication
from tschema.config.settings import Severity
from tschema.linter.live import Live
from tschema.linter.rule import CASSANDRA, ELASTICSEARCH, Problem, Rule
from tschema.model.wording import count, listed


@Rule(
    "cql-replication-factor",
    "Weak or impossible replication",
    CASSANDRA,
    "warning",
    why="With fewer than three replicas, a quorum fails when one node is down. With more replicas than nodes it may "
    "never be reached.",
    fix="Use a factor of 3, in datacenters that have three nodes or more. After raising it, run a full repair.",
    quiet="The keyspace is one of Cassandra's own, or the factor is 0.",
    group="live",
)
def cql_replication_factor(live: Live) -> Iterator[Problem]:
    """A datacenter's factor is 1 or 2. It is an error if the factor exceeds the nodes, or if there is no such
    datacenter, and only a note for a factor of 1 on a cluster of one node."""
    found: Replication
    for found in live.read(lambda server: server.replication()):
        total = sum(found.nodes.values())
        for datacenter, factor in found.factors.items():
            nodes = found.nodes.get(datacenter, 0) if datacenter else total
            name = f"{found.keyspace} in {datacenter}" if datacenter else found.keyspace
            opening = f"{name} has a replication factor of {factor}"
            if factor and not nodes:
                fix = f"Name a datacenter that exists, in its exact letter case: {listed(found.nodes)}."
                yield Problem(f"{opening}, but there is no such datacenter.", name=name, severity="error", fix=fix)
            elif factor > nodes:
                yield Problem(f"{opening}, but only {count(nodes, 'node')}.", name=name, severity="error")
            elif factor in (1, 2):
                severity: Severity | None = "note" if total == 1 else None
                yield Problem(f"{opening}, on {count(nodes, 'node')}.", name=name, severity=severity)


@Rule(
    "cql-simple-strategy",
    "SimpleStrategy",
    CASSANDRA,
    "note",
    why="It places replicas with no regard to racks or datacenters, so one failure can take them all.",
    fix="Change to NetworkTopologyStrategy, then run a full repair. Replicas can move, so rehearse it first.",
    quiet="The keyspace is one of Cassandra's own.",
    group="live",
)
def cql_simple_strategy(live: Live) -> Iterator[Problem]:
    """The keyspace uses SimpleStrategy. With several datacenters it is an error."""
    found: Replication
    for found in live.read(lambda server: server.replication()):
        if found.strategy == "SimpleStrategy":
            detail = f"{found.keyspace} uses SimpleStrategy, in a cluster of {count(len(found.nodes), 'datacenter')}."
            yield Problem(detail, name=found.keyspace, severity="error" if len(found.nodes) > 1 else None)


@Rule(
    "cql-schema-disagreement",
    "Nodes disagree on the schema",
    CASSANDRA,
    "error",
    why="Queries can fail on some nodes, and a further schema change can give one table two ids.",
    fix="Find the odd nodes with `nodetool describecluster`, and restart them one at a time. Run no DDL until then.",
    quiet="They agree within the URL's `agreement_timeout`, or the only node that differs is down.",
    group="live",
)
def cql_schema_disagreement(live: Live) -> Iterator[Problem]:
    """Nodes that are up report different schema versions."""
    versions: dict[str, list[str]]
    for versions in live.read(lambda server: server.disagreements()):
        sides = "; ".join(f"{listed(sorted(nodes))} at {version}" for version, nodes in sorted(versions.items()))
        yield Problem(f"The cluster has {len(versions)} schema versions: {sides}.")


@Rule(
    "es-index-health",
    "Index is unhealthy",
    ELASTICSEARCH,
    "warning",
    why="A missing replica leaves no spare copy. A missing primary shard, or a block, makes requests fail.",
    fix="Ask GET _cluster/allocation/explain why, and add the node or the disk space that it needs.",
    quiet="The shards are still being started.",
    group="live",
)
def es_index_health(live: Live) -> Iterator[Problem]:
    """An index has unassigned shards, or is blocked for writes. It is an error if the index is red."""
    state: IndexState
    for state in live.read(lambda server: server.index_states()):
        if state.unassigned_shards and not state.initialising:
            detail = f"{state.name} is {state.status}, with {count(state.unassigned_shards, 'unassigned shard')}."
            yield Problem(detail, state.name, name="shards", severity="error" if state.status == "red" else None)
        if state.blocks:
            fix = "Free disk space if it is low. Then, unless the block is meant, set that setting to null."
            yield Problem(
                f"{state.name} refuses writes: {listed(state.blocks)} is set.", state.name, name="block", fix=fix
            )
