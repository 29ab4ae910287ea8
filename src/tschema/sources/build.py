"""Builds one schema from files, directories, bundled stores and inspected databases, in order."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from tschema.backends import get_backend
from tschema.config.settings import Block
from tschema.files import BUNDLE, read_text
from tschema.layouts.folder import MigrationFolder
from tschema.layouts.history import ToolLedger
from tschema.layouts.part import Part
from tschema.layouts.tool import ToolFolder
from tschema.layouts.versioned import SchemaDirectory
from tschema.model.kinds import SCHEMA_OBJECTS
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.version import Version
from tschema.replay.replay import Replay
from tschema.replay.revision import Revision
from tschema.sources.argument import template_of
from tschema.syntax.splitter import split, without_cleaning


class Builder:
    """Each `add` returns the builder, and `result` gives the schema so far."""

    def __init__(self, dialect: str, blocks: Mapping[str, Block] | None = None) -> None:
        self._backend = get_backend(dialect)
        self._blocks = blocks
        self._schema: Schema | None = None
        self._replay: Replay | None = None
        #: The files that were read, in order, as output names them.
        self.files: list[str] = []
        #: See Replay.revisions.
        self.revisions: list[Revision] | None = None

    def result(self) -> Schema:
        return self._replay.result() if self._replay else self._schema or Schema(self._backend.name)

    def add_schema(self, schema: Schema) -> "Builder":
        if self._replay or self._schema:
            schema = _merged(self.result(), schema)
        self._schema, self._replay = schema, None
        return self

    def add_text(self, text: str, file: str, *, is_version: bool = False) -> "Builder":
        self.files.append(file)
        if not self._backend.has_statements:
            return self.add_schema(self._backend.read_document(text, file))
        statements = split(text, self._backend.name, file, to_check=True)
        if not (is_version or self._replay or self._schema):
            statements = without_cleaning(text, statements)
        self._replaying().run(statements)
        return self

    def add_file(self, path: Path, *, bundled: bool = False, is_version: bool = False) -> "Builder":
        name = path.relative_to(BUNDLE).as_posix() if bundled else str(path)
        return self.add_text(read_text(path), name, is_version=is_version)

    def add_versions(self, directory: MigrationFolder, last: Version | None = None, bundled: bool = False) -> "Builder":
        versions = directory.up_to(last)
        if isinstance(directory, ToolFolder):
            # Reading all the files first is quicker than reading and following each in turn.
            for version, parts in [(each, directory.parts(each, self._backend.name)) for each in versions]:
                self._add_migration(directory, version, parts)
            return self
        for version in versions if self._backend.has_statements else versions[-1:]:
            self.add_version(directory, version, bundled)
        return self

    def add_version(self, directory: MigrationFolder, version: Version, bundled: bool = False) -> "Builder":
        """One step. A version's template is the whole schema, so it takes the place of what came before."""
        if isinstance(directory, ToolFolder):
            return self._add_migration(directory, version, directory.parts(version, self._backend.name))
        if isinstance(directory, SchemaDirectory) and not self._backend.has_statements:
            self._schema = None
            return self.add_file(template_of(directory.folders[version]), bundled=bundled)
        for file in directory.files_of(version):
            self.add_file(file, bundled=bundled, is_version=True)
        if self._replay and self._replay.session.settings.keys() & {"role", "session_authorization"}:
            self._replay.end_version()  # What the next version makes is not that role's.
        return self

    def add_applied(self, folder: ToolFolder, ledger: ToolLedger) -> "Builder":
        """Replays the migrations that a history table records, in its order."""
        from tschema.layouts import unread

        replay, dialect = self._replaying(), self._backend.name
        if self._backend.default_namespace:
            replay.run(Statement(f"CREATE SCHEMA IF NOT EXISTS {self._backend.quote(n)}") for n in ledger.namespaces)
        entries = list(unread.of_history(folder, ledger, dialect))
        for version in ledger.applied:
            if version.is_repeatable and version in ledger.edited:
                entries.append(unread.of_changed(folder, version, dialect))
            else:
                self._add_migration(folder, version, folder.parts(version, dialect))
        replay.schema.unchecked += entries
        return self

    def _add_migration(self, folder: ToolFolder, version: Version, parts: list[Part]) -> "Builder":
        """Another tool may stop after any migration, so none can count on the session of the one before."""
        from tschema.layouts import unread

        self.files += map(str, folder.files_of(version))
        replay, dialect = self._replaying(), self._backend.name
        known = len(replay.schema.unchecked)
        in_code = [unread.read_code(folder, each, dialect) for each in folder.scripts[version] if not each.is_sql]
        for part in chain(parts, *(sure for sure, _ in in_code)):
            for statement in replay.readable(part.statements()):
                if unread.can_follow(statement, part):
                    replay.apply(statement)
                replay.schema.unchecked += unread.of_placeholders(statement, part)
        kept = (entry for entry in replay.schema.unchecked[known:] if not folder.is_history_table(entry.table))
        replay.schema.unchecked[known:] = [*kept, *(entry for _, entry in in_code)]
        replay.end_version()
        return self

    def _replaying(self) -> Replay:
        self._replay = self._replay or Replay(self._backend.name, self._schema, self._blocks, follows_code=True)
        self._replay.revisions = self.revisions
        return self._replay

    def add_bundled(self, directory: SchemaDirectory, version: Version | None = None) -> "Builder":
        """Its versions up to `version`; with none, its full file."""
        if version is None and directory.full_file:
            return self.add_file(directory.full_file, bundled=True)
        return self.add_versions(directory, version, bundled=True)


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first.copy()
    for part in (*SCHEMA_OBJECTS.values(), "namespace_comments", "options", "privileges", "attachments", "unmodelled"):
        getattr(merged, part).update(getattr(second, part))
    merged.namespaces += [name for name in second.namespaces if name not in first.namespaces]
    merged.unchecked += second.unchecked
    merged.unchecked_privileges += second.unchecked_privileges
    merged.live = first.live and second.live
    return merged
