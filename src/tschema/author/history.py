"""A schema directory's versions, replayed and held against its full file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from tschema.backends import get_backend
from tschema.drift.compare import Comparison, compare
from tschema.drift.outcome import object_path
from tschema.drift.shapes import stores_in
from tschema.model.difference import Difference
from tschema.model.schema import Schema
from tschema.sources.argument import template_in
from tschema.sources.build import Builder
from tschema.sources.bundle import BUNDLE
from tschema.sources.config import Config, read_config
from tschema.sources.directory import SchemaDirectory


@dataclass(frozen=True)
class History:
    #: The last version, and the full file if there is one.
    replayed: Schema
    full: Schema | None
    config: Config

    def compare(self) -> Comparison:
        """How the versions fall short of the full file.

        What would only be a note on a live database, such as a tuning option, counts here: both sides are declared.
        """
        comparison = compare(self.full or self.replayed, self.replayed)
        noted = (note.difference for note in comparison.notes if note.difference)
        return replace(comparison, differences=(*comparison.differences, *noted), notes=())

    def reason_to_accept(self, *names: str) -> str | None:
        """What the configuration says of a problem that goes by any of these names."""
        for entry in self.config.accepted_drifts:
            applies = not entry.backends or self.replayed.dialect in entry.backends
            if applies and any(name == entry.name or fnmatchcase(name.lower(), entry.name.lower()) for name in names):
                return entry.reason
        return None

    def split_accepted(self, difference: Difference) -> Iterator[tuple[Difference, str | None]]:
        """In parts, since `table.column:default` accepts one attribute and leaves the others to be checked."""
        path = object_path(difference.kind, difference.table, difference.name)
        if not difference.attributes:
            yield difference, self.reason_to_accept(path, f"{path}:{difference.change}")
        by_reason: dict[str | None, list[str]] = {}
        for attribute in difference.attributes:
            reason = self.reason_to_accept(path, f"{path}:{attribute.removeprefix('options.')}")
            by_reason.setdefault(reason, []).append(attribute)
        for reason, attributes in by_reason.items():
            yield replace(difference, attributes=tuple(attributes)), reason


def full_file_of(directory: SchemaDirectory, dialect: str) -> Path | None:
    return directory.full_file if get_backend(dialect).has_statements else template_in(directory.root)


def read_history(directory: SchemaDirectory, dialect: str, config: Config) -> History:
    replayed = Builder(dialect, config.blocks).add_versions(directory).result()
    file = full_file_of(directory, dialect)
    full = Builder(dialect, config.blocks).add_file(file).result() if file else None
    if stores_in(full or replayed):
        known = read_config(BUNDLE / "drifts.yaml", "drifts.yaml (bundled)")
        config = replace(
            config, files=known.files + config.files, accepted_drifts=config.accepted_drifts + known.accepted_drifts
        )
    return History(replayed, full, config)
