"""Combines a run of statements on one table into one ALTER TABLE, leaving out work that a later statement undoes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tschema.backends.editing import index_uses
from tschema.backends.merging import Merging
from tschema.model.action import Action
from tschema.model.statement import Statement
from tschema.model.table import Column, Index
from tschema.syntax.lexer import has_word


@dataclass(frozen=True)
class _Piece:
    """A clause of the combined ALTER TABLE, or a statement that runs before or after it."""

    place: Literal["before", "inside", "after"]
    sql: str
    action: Action
    source: Statement
    #: What the server does besides, such as making the index of a new column's UNIQUE.
    implied: tuple[Action, ...] = ()

    def is_about(self, kind: str, name: str | None) -> bool:
        return (self.action.kind, self.action.name) == (kind, name)


class _Conflict(Exception):
    """A clause depends on an earlier one having finished."""


class Combination:
    def __init__(self, merging: Merging, dialect: str, quoted_table: str) -> None:
        self._merging = merging
        self._dialect = dialect
        self._head = f"ALTER TABLE {quoted_table}"
        self._pieces: list[_Piece] = []

    def add(self, statement: Statement, actions: Sequence[Action]) -> bool:
        """False, and nothing is changed, if the statement cannot join those before it."""
        saved = list(self._pieces)
        try:
            for action, implied in _with_consequences(actions):
                if "no_effect" not in action.flags:
                    self._add(_Piece("inside", action.clause or statement.sql, action, statement, implied))
        except _Conflict:
            self._pieces = saved
            return False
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

    def _add(self, piece: _Piece) -> None:
        action = piece.action
        if action.clause is None and action.kind == "index":
            piece = replace(piece, sql=self._merging.index_form(piece.sql) or "")
        elif action.clause is None or not self._merging.is_movable(action):
            raise _Conflict
        if not piece.sql or any(other.kind not in ("index", "check", "sequence") for other in piece.implied):
            raise _Conflict
        match action.verb, action.kind:
            case "create", "index":
                self._pieces.append(piece if self._merging.indexes_inside else replace(piece, place="after"))
            case "drop", "index":
                self._drop_index(piece)
            case "create", "column":
                self._add_column(piece)
            case "alter", "column":
                self._alter_column(piece)
            case "drop", "column":
                self._drop_column(piece)
            case _:
                raise _Conflict

    def _drop_index(self, piece: _Piece) -> None:
        if self._cancel("index", piece.action.name):
            return
        if self._implies(piece.action.name) or sum(
            p.source is piece.source for p in self._pieces if p.place != "inside"
        ):
            raise _Conflict
        if not self._merging.indexes_inside:
            # An index that is being replaced stays until its successor is there.
            replaced = any(other.place == "after" and other.action.kind == "index" for other in self._pieces)
            piece = replace(piece, place="after" if replaced else "before")
        self._pieces.append(piece)

    def _add_column(self, piece: _Piece) -> None:
        dropped = (other for other in self._pieces if other.is_about("column", piece.action.name))
        # MySQL would hand the indexes of the dropped column on to the new one.
        if self._merging.indexes_inside and any(other.implied for other in dropped):
            raise _Conflict
        self._pieces.append(piece)

    def _alter_column(self, piece: _Piece) -> None:
        action, name = piece.action, piece.action.name or ""
        own = [other for other in self._pieces if other.is_about("column", name)]
        if self._merging.leaves_rows(action):
            self._pieces.append(replace(piece, place="after", sql=f"{self._head} {piece.sql}") if own else piece)
            return
        others = (other for other in self._pieces if other not in own)
        if any(has_word(other.sql, name) and not _is_plain_index(other) for other in others):
            raise _Conflict
        # An index that is to be dropped afterwards would first be rebuilt for the new type.
        if any(other.action.verb == "drop" and self._needs(other, name) for other in self._pieces):
            raise _Conflict
        # An expression in it sees the row as it was before the whole statement.
        if any(has_word(piece.sql, other.action.name or "") for other in self._pieces if other not in own):
            raise _Conflict
        if not own:
            self._pieces.append(piece)
        elif len(own) == 1 and not own[0].implied and not piece.implied:
            self._pieces[self._pieces.index(own[0])] = self._both(own[0], piece)
        else:
            raise _Conflict

    def _both(self, first: _Piece, second: _Piece) -> _Piece:
        """One clause with the effect of two on the same column."""
        old, new = second.action.before, second.action.after
        if first.action.verb == "alter" and self._merging.widens(first.action) and self._merging.widens(second.action):
            return replace(second, action=replace(second.action, before=first.action.before))
        is_addition = first.action.verb == "create" and "positioned" not in first.action.flags
        if is_addition and _is_all_null(old) and _is_all_null(new) and isinstance(new, Column):  # noqa: SIM102
            if clause := self._merging.as_addition(second.action, new):
                return replace(first, sql=clause, action=replace(first.action, after=new))
        raise _Conflict

    def _drop_column(self, piece: _Piece) -> None:
        name = piece.action.name or ""
        remaining = []
        for implied in piece.implied:
            if not (implied.verb == "drop" and implied.kind == "index" and self._cancel("index", implied.name)):
                remaining.append(implied)
        # Changes since the column was added go with it. The drop of an earlier column of that name stays.
        own = [p for p in self._pieces if p.is_about("column", name) and p.action.verb != "drop"]
        self._pieces = [other for other in self._pieces if other not in own]
        if any(self._needs(other, name) for other in self._pieces):
            raise _Conflict
        if not any(other.action.verb == "create" for other in own):
            self._pieces.append(replace(piece, implied=tuple(remaining)))

    def _needs(self, piece: _Piece, column: str) -> bool:
        index = piece.action.before
        if piece.action.verb == "drop":
            return piece.place == "after" and isinstance(index, Index) and index_uses(index, column, self._dialect)
        return has_word(piece.sql, column)

    def _cancel(self, kind: str, name: str | None) -> bool:
        """Forgets the creation of something that is being dropped. False if it is older than this combination."""
        created = [piece for piece in self._pieces if piece.is_about(kind, name) and piece.action.verb == "create"]
        self._pieces = [piece for piece in self._pieces if piece not in created]
        return bool(created)

    def _implies(self, name: str | None) -> bool:
        return any(action.name == name for piece in self._pieces for action in piece.implied)


def _with_consequences(actions: Sequence[Action]) -> list[tuple[Action, tuple[Action, ...]]]:
    """Each clause's action, with what it implies. A clause that does two things of its own cannot be taken apart."""
    spelled = [action for action in actions if "implied" not in action.flags]
    implied = [action for action in actions if "implied" in action.flags]
    if len({action.clause for action in spelled}) < len(spelled):
        raise _Conflict
    if implied and len(spelled) > 1 and not all(action.clause for action in implied):
        raise _Conflict
    return [(a, tuple(other for other in implied if other.clause in (a.clause, None))) for a in spelled]


def _is_plain_index(piece: _Piece) -> bool:
    """One whose definition does not depend on its columns' types."""
    index = piece.action.after
    if not isinstance(index, Index):
        return False
    return not index.predicate and all(key.column and not (key.opclass or key.prefix) for key in index.keys)


def _is_all_null(column: object) -> bool:
    return (
        isinstance(column, Column) and column.nullable and not (column.default or column.generated or column.identity)
    )
