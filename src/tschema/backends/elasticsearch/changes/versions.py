"""An index records no version. Its mapping and its settings show which one it has reached."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from tschema.backends.base.client.target import Target
from tschema.backends.elasticsearch.catalog.inspect import read_indices
from tschema.backends.elasticsearch.changes.upgrade import NOTHING, Gap, Past, gap_between
from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection, RequestRefused
from tschema.backends.elasticsearch.parser import compose
from tschema.backends.elasticsearch.parser.documents import Json
from tschema.backends.elasticsearch.parser.parse import PATTERNS, Definition, read_definitions
from tschema.model.schema import Schema
from tschema.model.version import Version


class History:
    """The versions of a template, each with what it takes from the server's component templates.

    No index can be upgraded from the versions in `dead_ends`, so they are no part of the others' past.
    """

    def __init__(
        self,
        connection: ElasticsearchConnection,
        versions: Sequence[Version],
        read: Callable[[Version], Definition],
        dead_ends: Sequence[Version] = (),
    ) -> None:
        self._connection, self._versions, self._dead_ends = connection, versions, dead_ends
        self._whole = cache(lambda version: self.composed(read(version)))

    def __getitem__(self, version: Version) -> Definition:
        return self._whole(version)

    @cached_property
    def _components(self) -> dict[str, Json]:
        return compose.read_components(self._connection)

    def composed(self, template: Definition) -> Definition:
        return compose.with_components(template, self._components) if template.components else template

    def missing_components(self, version: Version) -> list[str]:
        optional = self[version].body.get("ignore_missing_component_templates") or ()
        return [name for name in self[version].components if name not in self._components and name not in optional]

    def version_of(self, found: Definition, goal: Version) -> Version | None:
        """The newest that it has reached. Among versions that give an index the same, one up to `goal` wins."""
        reached = next((each for each in reversed(self._versions) if self._has_reached(found, each, goal)), None)
        if reached is None or reached <= goal:
            return reached
        alike = (each for each in self._versions if each <= goal and _effect(self[each]) == _effect(self[reached]))
        return max(alike, default=reached)

    def oldest_of(self, indices: Iterable[Definition], goal: Version) -> Version | None:
        """An alias is only as far as the last of its indices."""
        versions = [self.version_of(index, goal) for index in indices]
        return None if None in versions else min(filter(None, versions), default=None)

    def gap(self, found: Definition, goal: Version) -> Gap:
        """What lies between the version that it is at and `goal`."""
        start = self.version_of(found, goal)
        if start and start >= goal:
            return Gap(found.table)
        recent = [self[each] for each in self._before(goal) if start is None or each >= start]
        gap = self._gap(found, goal, recent if start else [*recent, NOTHING])
        return self._gap(found, goal, list(self._since_last_new_field(goal))) if gap.is_empty else gap

    def _has_reached(self, found: Definition, version: Version, goal: Version) -> bool:
        # A component that only old versions use may have been deleted since.
        if version >= goal and self.missing_components(version):
            return False
        if not self[version].table.columns.keys() <= found.table.columns.keys():
            return False
        return self._gap(found, version, list(self._since_last_new_field(version))).is_empty

    def _since_last_new_field(self, version: Version) -> Iterator[Definition]:
        """An index with this version's fields has certainly been past any version before these."""
        for earlier in self._before(version):
            yield self[earlier]
            if self[version].table.columns.keys() - self[earlier].table.columns.keys():
                return
        yield NOTHING

    def _gap(self, found: Definition, version: Version, recent: Sequence[Definition]) -> Gap:
        return gap_between(self[version], found, Past(recent, lambda: map(self._whole, self._before(version))))

    def _before(self, version: Version) -> list[Version]:
        """Newest first."""
        return [each for each in reversed(self._versions) if each < version and each not in self._dead_ends]


def _effect(template: Definition) -> object:
    return template.table.columns, template.table.options | {PATTERNS: ""}, template.aliases


def begun_by(present: set[str], fields: Mapping[Version, set[str]]) -> Version | None:
    """Returns the version that brought the newest field present, though the index may lack other parts of it."""
    seen, found = set[str](), None
    for version, names in fields.items():
        # A version that only takes fields away shows by their absence.
        only_removes = found is not None and names < fields[found] and not (fields[found] - names) & present
        if (names - seen) & present or only_removes:
            found = version
        seen |= names
    return found


def reached_by(target: Target, files: dict[Version, tuple[str, str]]) -> tuple[Version | None, dict[Version, Schema]]:
    """Returns the version that the index has reached, and the whole schema of each version that has components.

    `files` holds each version's text and file name. A role that may not read components learns nothing here.
    """
    connection = ElasticsearchConnection(target)
    history = History(connection, list(files), lambda version: read_definitions(*files[version])[0])
    try:
        tables = {version: history[version].table for version in files if history[version].components}
    except RequestRefused as error:
        if error.code != "403":
            raise
        return None, {}
    whole = {
        version: Schema("elasticsearch", {table.name: table})
        for version, table in tables.items()
        if not history.missing_components(version)
    }
    return history.oldest_of(read_indices(connection) or (), max(files)), whole
