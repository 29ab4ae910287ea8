"""What a file is, judged alone: a schema or a migration."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from tschema.config.settings import Block
from tschema.model.action import Action
from tschema.model.records import is_bookkeeping
from tschema.model.table import Table
from tschema.replay.replay import Replay
from tschema.sources.argument import Argument
from tschema.syntax.splitter import split, without_cleaning

#: A file that creates this many tables for each foreign object that it touches is a schema, not a migration.
TABLES_PER_STRAY = 10


class Reading:
    """A file of statements, replayed on a schema about which nothing is known."""

    def __init__(self, file: Argument, dialect: str, blocks: Mapping[str, Block] | None = None) -> None:
        replay = Replay(dialect, blocks=blocks, follows_code=True)
        statements = without_cleaning(file.content, split(file.content, dialect, file.file_name, to_check=True))
        self.actions = [action for statement in replay.readable(statements) for action in replay.apply(statement)]
        replay.end_version()
        self.schema = replay.result()

    @cached_property
    def strays(self) -> set[str]:
        """What it changes but does not define."""
        # A table whose definition could not be read is not a sign that the file builds on another.
        unread = " ".join(entry.name or "" for entry in self.schema.unchecked if entry.unparsable).lower()
        return {name for name in strays_of(self.actions) if name.lower() not in unread}

    @property
    def is_migration(self) -> bool:
        verbs = {action.verb for action in self.actions}
        if "insert" in verbs and "create" not in verbs:
            return True
        return len(self.schema.tables) < TABLES_PER_STRAY * len(self.strays)

    @cached_property
    def defines(self) -> set[str]:
        return {name for name in (*self.schema.tables, *self.schema.views) if not is_bookkeeping(name)}

    @cached_property
    def needs(self) -> set[str]:
        """What it changes or refers to, but does not define."""
        parents = {key.parent for table in self.schema.tables.values() for key in table.foreign_keys.values()}
        return self.strays | (parents - self.defines)


def strays_of(actions: Sequence[Action]) -> set[str]:
    """Returns the names of what the actions change but do not create."""
    created: set[str | None] = set()
    touched: set[str | None] = set()
    for action in actions:
        if action.verb in ("create", "rename") and action.kind in ("table", "view"):
            created.add(action.after.name if action.after else action.table)
            if isinstance(action.after, Table):
                created.update(action.after.indexes, action.after.triggers)
        elif action.verb == "create":
            created.add(action.name)
            touched.add(action.table)
        if action.verb in ("alter", "rename", "drop", "update", "delete", "truncate", "maintain"):
            touched.add(action.table or action.name)
    return {name for name in touched - created if name and not is_bookkeeping(name)}
