"""Facts about the health of an index, or of every index behind an alias."""

from collections.abc import Iterator

from tschema.backends.base.health import Health, IndexState
from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection

_WRITE_BLOCKS = ("index.blocks.write", "index.blocks.read_only", "index.blocks.read_only_allow_delete")


class ElasticsearchHealth(Health):
    """Reads the state of each index that the target names."""

    def __init__(self, connection: ElasticsearchConnection) -> None:
        self._connection = connection

    def index_states(self) -> Iterator[IndexState]:
        path = self._connection.index_path
        health = self._connection.request("GET", f"/_cluster/health{path}?level=indices").get("indices", {})
        settings = self._connection.request("GET", f"{path}/_settings?flat_settings=true")
        for name, state in sorted(health.items()):
            own = settings.get(name, {}).get("settings", {})
            blocks = tuple(block for block in _WRITE_BLOCKS if own.get(block) == "true")
            yield IndexState(
                name, state["status"], state["unassigned_shards"], state["initializing_shards"] > 0, blocks
            )
