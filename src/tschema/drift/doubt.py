"""Which differences prove nothing, because one side holds something that could not be read or followed."""

import re
from functools import cached_property

from tschema.model.difference import Difference
from tschema.model.schema import Schema, Unchecked

_WORD = re.compile(r"[\w$]+")
#: SQL that is put together at run time, so that its text need not hold the names that it uses.
_BUILDS_SQL = re.compile(r"\b(?:execute(?!\s+(?:function|procedure|on)\b)|prepare)\b", re.IGNORECASE)
_CHANGES_SCHEMA = frozenset({"create", "alter", "drop", "rename"})
_REMOVES = frozenset({"drop", "rename", "schema"})
#: With one of these, a statement on a table can add or change columns that it does not name.
_ANY_COLUMN = frozenset({"create", "like", "inherit", "of", "select", "convert", "cascade", "primary"})
#: The server names these when a statement does not.
_MAY_BE_UNNAMED = frozenset({"index", "foreign_key", "check"})


def is_whole_kind(entry: Unchecked) -> bool:
    """Whether it stands for every object of a kind, as when a role may not see triggers."""
    return entry.kind != "statement" and entry.name is None and entry.table is None


class Doubts:
    """What the unchecked entries of two schemas may have touched."""

    def __init__(self, expected: Schema, actual: Schema) -> None:
        self._doubts = [_Doubt(entry, lacks="extra") for entry in expected.unchecked]
        self._doubts += [_Doubt(entry, lacks="missing") for entry in actual.unchecked]

    def cause(self, difference: Difference) -> Unchecked | None:
        """The entry that may account for this difference, if there is one."""
        return next((doubt.entry for doubt in self._doubts if doubt.covers(difference)), None)


class _Doubt:
    def __init__(self, entry: Unchecked, lacks: str) -> None:
        self.entry = entry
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
        if entry.kind in ("table", "view"):
            return difference.table == (entry.name or entry.table)
        return (
            difference.kind == entry.kind
            and entry.table in (None, difference.table)
            and entry.name in (None, difference.name)
        )

    def _statement_covers(self, difference: Difference) -> bool:
        is_member = difference.table is not None and difference.kind not in ("table", "view")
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

    def _may_reach_column(self, name: str) -> bool:
        return not self.entry.sql or self.entry.unparsable or self._mentions(name) or bool(self._words & _ANY_COLUMN)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_WORD.findall((self.entry.sql or self.entry.name or "").lower()))

    @cached_property
    def _is_call(self) -> bool:
        return (self.entry.name or "").lower().startswith(("call ", "execute "))

    @cached_property
    def _changes_schema(self) -> bool:
        return self.entry.unparsable or self._is_call or bool(self._words & {*_CHANGES_SCHEMA, "comment", "select"})

    @cached_property
    def _is_dynamic(self) -> bool:
        return self._is_call or bool(_BUILDS_SQL.search(self.entry.sql) and self._words & _CHANGES_SCHEMA)

    def _mentions(self, name: str) -> bool:
        bare = name.partition("(")[0].rpartition(".")[2]
        return self._words.issuperset(_WORD.findall(bare.lower()))
