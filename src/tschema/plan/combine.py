"""Combines a run of statements on one table into one ALTER TABLE, leaving out work that a later statement undoes.

The server runs the clauses of one statement in an order of its own, so a clause joins only those that it has nothing to
do with. And nothing that removes or changes what is there may run before what was written earlier has succeeded.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tschema.backends.base.merging import Merging
from tschema.model.action import Action
from tschema.model.statement import Statement
from tschema.model.table import Column, Index
from tschema.syntax.lexer import has_word

_COALESCED = re.compile(r"""(?is)\(*\s*coalesce\s*\(\s*[\w"`]+\s*,\s*(?:cast\s*\(\s*)?'[^']*'[\w\s:()]*\)""")


@dataclass(frozen=True, eq=False)
class _Piece:
    """A clause of the combined ALTER TABLE, or a statement that runs before or after it."""

    place: Literal["before", "inside", "after"]
    sql: str
    action: Action
    source: Statement

    def is_about(self, other: Action) -> bool:
        return (self.action.kind, (self.action.name or "").lower()) == (other.kind, (other.name or "").lower())

    def names(self, column: str) -> bool:
        return has_word(self.sql, column) or has_word(self.sql, column.replace('"', '""').replace("`", "``"))


class _Conflict(Exception):
    """A clause depends on an earlier one having finished."""


class Combination:
    def __init__(self, merging: Merging, quoted_table: str) -> None:
        self._merging = merging
        self._head = f"ALTER TABLE {quoted_table}"
        self._pieces: list[_Piece] = []

    def add(self, statement: Statement, actions: Sequence[Action]) -> bool:
        """For a movable statement. False, and nothing is changed, if it cannot join those before it."""
        spelled = [action for action in actions if "implied" not in action.flags]
        # The clauses of one statement stay together and in order, so they are held only against earlier statements.
        earlier = list(self._pieces)
        try:
            for action in actions:
                self._check_consequence(action, earlier)
            pieces = [self._place(statement, action, earlier, len(spelled) == 1) for action in spelled]
        except _Conflict:
            return False
        self._pieces = [*earlier, *filter(None, pieces)]
        return True

    def statements(self) -> list[Statement]:
        before, inside, after = (
            [p for p in self._pieces if p.place == place] for place in ("before", "inside", "after")
        )
        parts = [(piece.sql, piece.source) for piece in before]
        if inside:
            parts.append((f"{self._head}\n  " + ",\n  ".join(piece.sql for piece in inside), inside[0].source))
        parts += [(piece.sql, piece.source) for piece in after]
        return [Statement(sql, source.file, source.line) for sql, source in parts]

    def _place(self, statement: Statement, action: Action, earlier: list[_Piece], alone: bool) -> _Piece | None:
        """None if it and the piece that it undoes, which is taken out of `earlier`, are both left out."""
        piece = _Piece("inside", action.clause or self._merging.index_form(statement.sql), action, statement)
        own = [other for other in earlier if other.is_about(action)]
        if action.verb == "drop" and own and _cannot_fail(own[-1].action):
            earlier.remove(own[-1])
            if action.kind == "column" and any(other.names(action.name or "") for other in earlier if other not in own):
                raise _Conflict
            return None
        if action.kind == "index" and not self._merging.indexes_inside:
            return replace(piece, place="before" if action.verb == "drop" and not earlier else "after")
        is_late = action.verb != "create" and any(other.place == "after" for other in earlier)
        if (own or is_late) and action.kind == "column" and alone and self._merging.leaves_rows(action):
            return replace(piece, place="after", sql=f"{self._head} {piece.sql}")
        if is_late or any(action.verb != "create" or other.action.verb != "drop" for other in own):
            raise _Conflict
        if action.kind == "column":
            self._check_column(piece, [other for other in earlier if other not in own])
        return piece

    def _check_column(self, piece: _Piece, others: Sequence[_Piece]) -> None:
        """An expression sees the row as it was before the whole statement, or as it is after all of it."""
        action = piece.action
        if action.verb != "create" and any(other.names(action.name or "") for other in others):
            raise _Conflict
        read = (other.action for other in others if other.action.kind == "column")
        if any(piece.names(other.name or "") and not _cannot_fail(other) for other in read):
            raise _Conflict

    def _check_consequence(self, action: Action, earlier: Sequence[_Piece]) -> None:
        # MySQL would hand the indexes of a dropped column on to a new one of its name.
        if "implied" in action.flags and self._merging.indexes_inside:
            raise _Conflict
        # A unique index that is dropped may first have to refuse the values that a change of type gives.
        index = action.before
        changed = (other.action.name for other in earlier if other.action.verb == "alter")
        if isinstance(index, Index) and index.unique and any(name in index.columns for name in changed):
            raise _Conflict


def _cannot_fail(action: Action) -> bool:
    """Whether it adds something that no row can stand in the way of: an empty column, or a plain index."""
    new = action.after if action.verb == "create" and "no_effect" not in action.flags else None
    if isinstance(new, Column):
        return new.nullable and not (new.default or new.generated)
    if not isinstance(new, Index) or new.unique or new.predicate:
        return False
    return all(key.column or _COALESCED.fullmatch(key.expression or "") for key in new.keys)
