"""Which keyspace a script's names belong to.

A schema that names none takes as its default the keyspace of its first object. So a DESCRIBE of one keyspace reads
as plain names, and can be compared with a keyspace of any name.
"""

from tschema.backends.cassandra import options
from tschema.backends.cassandra.names import read_name, read_qualified
from tschema.backends.cassandra.parser.outcomes import already_there
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.syntax.clauses import read_guard
from tschema.syntax.cursor import Cursor

KEYSPACE_OPTIONS = ("replication", "durable_writes")


def keyspace_of(name: str) -> str | None:
    """Returns the keyspace in the model's name for an object; None for the default one."""
    keyspace, dot, _ = name.partition("(")[0].partition(".")
    return keyspace if dot else None


class Keyspaces:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.current = schema.default_namespace
        self._settled = schema.default_namespace is not None
        self._options: dict[str, dict[str, str]] = {}
        if self.current and (known := {key: schema.options[key] for key in KEYSPACE_OPTIONS if key in schema.options}):
            self._options[self.current] = known

    def read_object(self, cursor: Cursor) -> str:
        """The model's name for the table, view, type or routine that comes next."""
        return self.qualify(*read_qualified(cursor))

    def qualify(self, keyspace: str | None, name: str) -> str:
        keyspace = keyspace or self.current
        if keyspace and not self._settled and not keyspace.startswith("system"):
            self._settled = True
            self._make_default(keyspace)
        return name if keyspace in (None, self.schema.default_namespace) else f"{keyspace}.{name}"

    def _make_default(self, keyspace: str) -> None:
        self.schema.default_namespace = keyspace
        for key in KEYSPACE_OPTIONS:
            self.schema.options.pop(key, None)
        self.schema.options.update(self._options.get(keyspace, {}))

    def use(self, cursor: Cursor) -> Action:
        name = read_name(cursor)
        cursor.finish()
        self.current = name
        return Action("set", name="keyspace", options={"value": name})

    def define(self, cursor: Cursor, create: bool) -> Action:
        """The action's options are those stated, and under `old_replication` what a change replaces, if known."""
        guard = read_guard(cursor, "IF NOT EXISTS" if create else "IF EXISTS")
        name = read_name(cursor)
        cursor.expect("WITH")
        stated = {key: options.canonical(key, value) for key, value in options.read_options(cursor).items()}
        cursor.finish()
        known = self._options.get(name, {})
        old = {"old_replication": known["replication"]} if "replication" in known else {}
        action = Action("create" if create else "alter", "database", name=name, flags=guard, options=stated | old)
        if create and known:
            return already_there(action)
        self._options[name] = known | stated
        if name == self.schema.default_namespace or (create and self.schema.default_namespace is None):
            self._make_default(name)
        return action

    def drop(self, cursor: Cursor) -> list[Action]:
        guard = read_guard(cursor, "IF EXISTS")
        name = read_name(cursor)
        cursor.finish()
        schema = self.schema
        self._options.pop(name, None)
        owner = None if name == schema.default_namespace else name
        actions = [Action("drop", "database", name=name, flags=guard)]
        actions += [
            Action("drop", "table", table.name, table.name, table.copy(), flags=frozenset({"implied"}))
            for table in schema.tables.values()
            if keyspace_of(table.name) == owner
        ]
        for objects in (schema.tables, schema.views, schema.types, schema.functions):
            for held in [held for held in objects if keyspace_of(held) == owner]:
                del objects[held]
        if owner is None:
            self._make_default(name)
        return actions
