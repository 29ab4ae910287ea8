"""How tables refer to each other: by foreign keys, as tschema.yaml declares, or as their names and types suggest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tschema.config.settings import Config
from tschema.linter.subject import unique_keys
from tschema.model.schema import Schema
from tschema.model.table import Column, ForeignKey, Table
from tschema.reporting.document import Relationship, RelationshipKind
from tschema.reporting.names import namespace_of, stems

#: Words that a key column's name may end in.
_KEY_WORDS = frozenset({"id", "uuid", "guid", "key", "code", "no", "number"})
#: `external_user_id` is somebody else's id for a user.
_FOREIGN_SYSTEMS = frozenset({"external", "remote", "legacy", "upstream", "provider"})
_INTEGER = re.compile(r"(tiny|small|medium|big|var)?(int|serial)(eger|[248])?\b")
_TEXT = re.compile(r"n?(var)?char|character|(tiny|medium|long)?text|ascii")


def find_relationships(schema: Schema, config: Config) -> list[Relationship]:
    """In the order of the child tables. A column that one kind explains is left alone by the weaker kinds."""
    declared = defaultdict(list)
    for claim in config.relationships:
        declared[claim.child].append(claim)
    guesser = _Guesser(schema)
    found: list[Relationship] = []
    for table in schema.tables.values():
        own = [_from_foreign_key(table, key, config) for key in table.foreign_keys.values()]
        for claim in declared[table.name]:
            twin = next((one for one in own if (one.parent, one.columns) == (claim.parent, claim.columns)), None)
            if twin:
                own[own.index(twin)] = replace(twin, note=claim.why or twin.note)
            elif parent := schema.tables.get(claim.parent):
                parent_columns = claim.parent_columns or parent.primary_key
                own.append(_between("declared", table, claim.columns, parent.name, parent_columns, claim.why))
        if not table.partition_of:
            own += guesser.guess(table, {column for one in own for column in one.columns})
        found += own
    return found


def _from_foreign_key(table: Table, key: ForeignKey, config: Config) -> Relationship:
    claims = (
        claim.why
        for claim in config.conventions.cardinality
        if (claim.child, claim.parent) == (table.name, key.parent) and claim.columns in (None, key.columns)
    )
    remarks = [next(claims, "") or key.comment or ""]
    if key.deferrable:
        remarks.append(f"Deferrable, initially {key.deferrable}.")
    if not key.valid:
        remarks.append("Not validated: older rows may break it.")
    plain = _between("foreign_key", table, key.columns, key.parent, key.parent_columns, " ".join(remarks).strip())
    return replace(plain, name=key.name, on_delete=key.on_delete, on_update=key.on_update)


def _between(
    kind: RelationshipKind,
    child: Table,
    columns: tuple[str, ...],
    parent: str,
    parent_columns: tuple[str, ...],
    note: str = "",
) -> Relationship:
    one = any(set(key) <= set(columns) for key in unique_columns(child))
    optional = any(is_nullable(child, child.columns[name]) for name in columns if name in child.columns)
    return Relationship(kind, child.name, columns, parent, parent_columns, "1:1" if one else "1:N", optional, note=note)


def unique_columns(table: Table) -> list[tuple[str, ...]]:
    """The sets of columns that no two rows share."""
    keys = [index.columns for index in unique_keys(table)]
    return [*keys, table.primary_key] if table.partition_key else keys


def is_nullable(table: Table, column: Column) -> bool:
    """Cassandra has no NOT NULL, but a column of its primary key always has a value."""
    return column.nullable and not (table.partition_key and column.name in table.primary_key)


class _Guesser:
    """Guesses only where one table fits: a wrong line misleads more than a missing one."""

    def __init__(self, schema: Schema) -> None:
        starts = Counter(stems(name)[:1] for name in schema.tables)
        #: The word that most names start with, if there is one.
        self._prefix = next((word for word, count in starts.items() if 2 * count > len(schema.tables) > 4), None)
        #: By their names' stems run together.
        self._by_name: dict[str, list[Table]] = defaultdict(list)
        for table in schema.tables.values():
            if table.primary_key and not table.partition_of:
                self._by_name["".join(stems(table.name))].append(table)

    def guess(self, table: Table, explained: set[str]) -> Iterator[Relationship]:
        if (owner := self._owner(table)) and not explained.issuperset(owner.primary_key):
            explained = explained.union(owner.primary_key)
            yield _between("inferred", table, owner.primary_key, owner.name, owner.primary_key)
        spellings = {stems(name) for name in table.columns}
        for column in table.columns.values():
            name = stems(column.name)
            # A column with a `_type` beside it points at a different table from row to row.
            polymorphic = (*name[:-1], "type") in spellings
            if column.name not in explained and not polymorphic and (parent := self._parent(table, column, name)):
                yield _between("inferred", table, (column.name,), parent.name, parent.primary_key)

    def _owner(self, table: Table) -> Table | None:
        """The table whose name, and whose key of several columns, begin this table's."""
        name = stems(table.name)
        for length in range(len(name) - 1, 0, -1):
            parent = self._named("".join(name[:length]), table)
            key = parent.primary_key if parent else ()
            # With the very same key it is as likely a copy, as `tasks_v2` is of `tasks`.
            begins = 1 < len(key) < len(table.primary_key) and table.primary_key[: len(key)] == key
            if parent and begins and all(_alike(table.columns.get(part), parent.columns.get(part)) for part in key):
                return parent
        return None

    def _parent(self, table: Table, column: Column, name: tuple[str, ...]) -> Table | None:
        """The table that `user_id`, `userid` or `approved_by_user_id` names, if its key is of the same sort."""
        if len(name) == 1 and name[0].endswith("id") and name[0] != "id":
            name = (name[0][:-2], "id")
        if len(name) < 2 or name[-1] not in _KEY_WORDS or name[0] in _FOREIGN_SYSTEMS:
            return None
        if name == ("parent", "id"):
            name = ("parent", *stems(table.name), "id")
        for start in range(len(name) - 1):
            parent = self._named("".join(name[start:-1]), table)
            if parent is None and (start == 0 or stems(table.name)[:1] == self._prefix):
                parent = self._sibling("".join(name[start:-1]), table)
            if parent is None:
                continue
            if len(parent.primary_key) != 1 or (parent is table and start == 0):
                return None
            key = parent.primary_key[0]
            fits = "".join(stems(key)) in (name[-1], "".join(name[start:]))
            return parent if fits and _alike(column, parent.columns.get(key)) else None
        return None

    def _sibling(self, spelling: str, near: Table) -> Table | None:
        """The one table of that name after the same prefix, as `wp_users` is to `wp_posts`."""
        own = stems(near.name)
        named = (self._named("".join(own[:length]) + spelling, near) for length in range(1, len(own)))
        found = [table for table in named if table]
        return found[0] if len(found) == 1 else None

    def _named(self, spelling: str, near: Table) -> Table | None:
        """A table in the same schema wins; otherwise the name must be the only one of its kind."""
        candidates = self._by_name.get(spelling, [])
        if len(candidates) > 1:
            candidates = [table for table in candidates if namespace_of(table.name) == namespace_of(near.name)]
        return candidates[0] if len(candidates) == 1 else None


def _alike(one: Column | None, other: Column | None) -> bool:
    return one is not None and other is not None and _family(one.type) == _family(other.type)


def _family(type_name: str) -> str:
    name = type_name.lower()
    if name.endswith("]"):
        return name
    if _INTEGER.match(name):
        return "integer"
    return "text" if _TEXT.match(name) else name.partition("(")[0]
