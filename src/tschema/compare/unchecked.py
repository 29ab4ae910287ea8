"""Which differences prove nothing, because one side holds something that could not be read or followed."""

import re
from functools import cached_property

from tschema.model.difference import Difference
from tschema.model.kinds import RELATIONS
from tschema.model.schema import Schema, Sequence, Unchecked
from tschema.model.table import Index

_WORD = re.compile(r"[\w$]+")
#: SQL that is put together at run time, so that its text need not hold the names that it uses.
_BUILDS_SQL = re.compile(r"\b(?:execute(?!\s+(?:function|procedure|on)\b)|prepare)\b", re.IGNORECASE)
#: In such SQL, a table or an index whose name is filled in: by `format`, or where the string ends.
_ANY_TARGET = re.compile(r"\b(?:table|index)\s+(?:(?:if|exists|only|concurrently)\s+){0,3}[\"`]?[%']", re.IGNORECASE)
#: In a procedural block, a call of a routine that is not the server's own.
_CALLS = re.compile(r"\b(?:perform|call)\s+(?!pg_|set_config|setval)([\w$.\"]+)\s*\(", re.IGNORECASE)
_CREATED_TABLE = re.compile(r"\bcreate\s+(?:unlogged\s+)?table\s+([\w$.\"`]+)", re.IGNORECASE)
_CHANGES_SCHEMA = frozenset({"create", "alter", "drop", "rename"})
#: A routine whose body has none of these changes only rows.
_MAY_CHANGE_SCHEMA = _CHANGES_SCHEMA | {"execute", "perform", "call"}
_REMOVES = frozenset({"drop", "rename", "schema"})
#: With one of these, a statement on a table can add or change columns that it does not name.
_ANY_COLUMN = frozenset({"create", "like", "inherit", "of", "select", "convert", "cascade", "primary"})
#: The server names these when a statement does not.
_MAY_BE_UNNAMED = frozenset({"index", "foreign_key", "check"})


def is_whole_kind(entry: Unchecked) -> bool:
    """Tells whether an entry stands for every object of a kind, as when a role may not see triggers."""
    return entry.kind != "statement" and entry.name is None and entry.table is None


class UncheckedScope:
    """What the unchecked entries of two schemas may have touched."""

    def __init__(self, expected: Schema, actual: Schema) -> None:
        self._reaches = [_Reach(entry, expected, lacks="extra") for entry in expected.unchecked]
        self._reaches += [_Reach(entry, actual, lacks="missing") for entry in actual.unchecked]

    def cause(self, difference: Difference) -> Unchecked | None:
        """The entry that may account for this difference, if there is one."""
        return next((reach.entry for reach in self._reaches if reach.covers(difference)), None)


class _Reach:
    def __init__(self, entry: Unchecked, schema: Schema, lacks: str) -> None:
        self.entry = entry
        self._functions = schema.functions
        #: The kind of change that means that the entry's own side lacks the object.
        self._lacks = lacks

    def covers(self, difference: Difference) -> bool:
        if self.entry.kind == "statement":
            return self._statement_covers(difference)
        if self.entry.kind == "file":
            return True  # The part that was not read may have done anything.
        return self._object_covers(difference)

    def _object_covers(self, difference: Difference) -> bool:
        entry = self.entry
        if is_whole_kind(entry):
            return difference.kind == entry.kind and difference.change == self._lacks
        if entry.kind in RELATIONS:
            return difference.table == (entry.name or entry.table)
        return (
            difference.kind == entry.kind
            and entry.table in (None, difference.table)
            and entry.name in (None, difference.name)
        )

    def _statement_covers(self, difference: Difference) -> bool:
        if self._may_remake(_holder(difference)) or self._may_remove_any(difference):
            return True
        is_member = difference.table is not None and difference.kind not in RELATIONS
        if not is_member and difference.change not in (self._lacks, "changed"):
            # Its side has the object and the other does not, which only its removal would explain.
            return bool(self._words & _REMOVES) and self._mentions(difference.name)
        if difference.table is not None and difference.table == self.entry.table:
            return difference.kind != "column" or self._may_reach_column(difference.name)
        if self._is_dynamic and difference.change == self._lacks:
            return True
        if not is_member or difference.table is None:
            return self._changes_schema and self._mentions(difference.name)
        if difference.kind == "index" and self._mentions(difference.name):
            return True
        named = difference.kind in _MAY_BE_UNNAMED or self._mentions(difference.name)
        named = named or (self._is_dynamic and bool(self._words & _REMOVES))
        return named and self._changes_schema and self._mentions(difference.table)

    def _may_remake(self, table: str | None) -> bool:
        """Whether it may put a new table in the place of this one, which then loses parts that it never names."""
        return table is not None and self._removes and _bare(table) in self._created

    def _may_remove_any(self, difference: Difference) -> bool:
        """Whether it may drop or rename constraints or indexes of this kind on tables that it finds in the catalog."""
        if difference.kind not in _MAY_BE_UNNAMED or difference.change == "changed" or not self._is_dynamic:
            return False
        thing = difference.expected or difference.actual
        noun = "index" if isinstance(thing, Index) and not thing.constraint else "constraint"
        return noun in self._words and self._removes and _ANY_TARGET.search(self.entry.sql) is not None

    @cached_property
    def _removes(self) -> bool:
        return not self._words.isdisjoint(("drop", "rename"))

    @cached_property
    def _created(self) -> frozenset[str]:
        return frozenset(_bare(name) for name in _CREATED_TABLE.findall(self.entry.sql))

    def _may_reach_column(self, name: str) -> bool:
        return not self.entry.sql or self.entry.unparsable or self._mentions(name) or bool(self._words & _ANY_COLUMN)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_WORD.findall((self.entry.sql or self.entry.name or "").lower()))

    @cached_property
    def _is_call(self) -> bool:
        opening = (self.entry.name or "").lower()
        if opening.startswith("select "):  # Only one that makes a table, or calls a function that may, is unchecked.
            return not self.entry.unparsable and "into" not in self._words
        return opening.startswith(("call ", "execute ")) or any(map(self._may_define, _CALLS.findall(self.entry.sql)))

    def _may_define(self, routine: str) -> bool:
        bodies = [function.body for name, function in self._functions.items() if _bare(name) == _bare(routine)]
        return not bodies or not _MAY_CHANGE_SCHEMA.isdisjoint(_WORD.findall(" ".join(bodies).lower()))

    @cached_property
    def _changes_schema(self) -> bool:
        return self.entry.unparsable or self._is_call or bool(self._words & {*_CHANGES_SCHEMA, "comment", "select"})

    @cached_property
    def _is_dynamic(self) -> bool:
        return self._is_call or bool(_BUILDS_SQL.search(self.entry.sql) and self._words & _CHANGES_SCHEMA)

    def _mentions(self, name: str) -> bool:
        return self._words.issuperset(_WORD.findall(_bare(name)))


def _bare(name: str) -> str:
    return name.partition("(")[0].rpartition(".")[2].strip('"`').lower()


def _holder(difference: Difference) -> str | None:
    """The table that the object is a part of, or that owns it."""
    thing = difference.expected or difference.actual
    if isinstance(thing, Sequence):
        return thing.owner[0] if thing.owner else None
    return None if difference.kind in RELATIONS else difference.table
