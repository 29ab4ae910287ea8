"""Follows statements in memory, to learn the schema that they leave and what each one does."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tschema.backends import get_backend
from tschema.config.settings import Block
from tschema.errors import FileError
from tschema.model.action import Action, Flag, Verb
from tschema.model.records import is_bookkeeping
from tschema.model.schema import Schema, Unchecked
from tschema.model.statement import Location, Statement
from tschema.replay.blocks import block_key
from tschema.syntax.lexer import has_word, tokenize
from tschema.syntax.splitter import split
from tschema.temporal.settings import bundled_blocks

_ROW_VERBS = frozenset({"insert", "update", "delete", "truncate"})


class Replay:
    """Starts from nothing, or from a copy of `start`. `blocks` adds to the bundled declarations."""

    def __init__(self, dialect: str, start: Schema | None = None, blocks: Mapping[str, Block] | None = None) -> None:
        self._dialect = dialect
        self._blocks = blocks or {}
        self._backend = get_backend(dialect)
        #: The statements that the server would refuse, and why. They left the schema as it was.
        self.refused: list[tuple[Statement, str]] = []
        self._connect(start or Schema(dialect))

    def _connect(self, start: Schema) -> None:
        self._start = start.copy()
        self._parser = self._backend.parser(self._start.copy())
        #: A rollback is rare, so it replays what it keeps, where a copy of the schema at each BEGIN would be slow.
        self._applied: list[Statement] = []
        #: The open transaction and its savepoints, each with how many statements came before it.
        self._marks: list[tuple[str, int]] = []
        self._has_session_state = False

    def end_version(self) -> None:
        """The next version meets no search path, temporary table or open transaction of this one's."""
        if self._has_session_state or self._marks:  # Only then, since it copies the schema.
            self._connect(self.schema)

    @property
    def schema(self) -> Schema:
        """The schema so far, which each statement changes in place. It may hold the bookkeeping tables."""
        return self._parser.schema

    def apply(self, statement: Statement) -> list[Action]:
        """What the statement does. One that cannot be followed is opaque, unless its effect is declared."""
        actions = self._follow(statement)
        self._has_session_state |= any(_may_mark_session(statement, action) for action in actions)
        if self._backend.transactional_ddl:
            self._track_transaction(statement, {action.verb for action in actions})
        return actions

    def _track_transaction(self, statement: Statement, verbs: set[Verb]) -> None:
        start = statement.sql[:9].upper()
        if "begin" in verbs and not any(name == "" for name, _ in self._marks):
            self._marks = [("", len(self._applied))]
        elif "commit" in verbs:
            self._marks = []
        elif start.startswith(("SAVEPOINT", "ROLLBACK", "ABORT")):
            words = [token.value.lower() for token in tokenize(statement.sql, self._dialect)]
            if start == "SAVEPOINT":
                self._marks.append((words[-1], len(self._applied)))
            elif "to" in words:
                self._roll_back([count for name, count in self._marks if name == words[-1]][-1:])
            else:
                self._roll_back([count for _, count in self._marks[:1]])
                self._marks = []
        elif not verbs <= _ROW_VERBS:
            self._applied.append(statement)

    def _roll_back(self, marks: list[int]) -> None:
        if not marks or marks[0] >= len(self._applied):
            return
        del self._applied[marks[0] :]
        unread = [entry for entry in self.schema.unchecked if entry.kind == "file"]
        self._parser, self.refused = self._backend.parser(self._start.copy()), []
        for statement in self._applied:
            self._follow(statement)
        self.schema.unchecked += [entry for entry in unread if entry not in self._start.unchecked]

    def _follow(self, statement: Statement) -> list[Action]:
        known = len(self.schema.unchecked)
        actions = self._parser.apply(statement)
        if any(action.verb == "opaque" for action in actions):
            # A parser gives the SQL behind a statement that only names it, such as EXECUTE.
            behind = next((entry.sql for entry in self.schema.unchecked[known:] if entry.sql), statement.sql)
            key = block_key(behind, self._dialect)
            if block := self._blocks.get(key) or bundled_blocks().get(key):
                del self.schema.unchecked[known:]
                return self._apply_declared(statement, key, block)
            self._complete(known, statement, f" (tschema.yaml can declare its effect, as {key})")
            return actions
        if refusal := next((action for action in actions if "refused" in action.flags), None):
            reason = refusal.options.get("reason", "it does not fit the schema")
            self.refused.append((statement, reason))
            if len(self.schema.unchecked) == known:
                entry = Unchecked("statement", f"the server would refuse it: {reason}", refusal.table)
                self.schema.unchecked.append(replace(entry, name=statement.opening, location=statement.location))
        self._complete(known, statement, refused=refusal is not None)
        return actions

    def run(self, statements: Iterable[Statement]) -> "Replay":
        """Applies them all. Where a file stops splitting, what came before is kept and the rest is unchecked."""
        try:
            for statement in statements:
                self.apply(statement)
        except FileError as error:
            if error.line is None:
                raise
            reason = f"{error.problem}; the rest of the file was not read"
            location = Location(error.file, error.line)
            self.schema.unchecked.append(Unchecked("file", reason, None, error.file, location, unparsable=True))
        return self

    def result(self) -> Schema:
        """A copy of the schema so far, without the bookkeeping tables. The replay can go on."""
        schema = self.schema.copy()
        for name in [name for name in schema.tables if is_bookkeeping(name)]:
            del schema.tables[name]
        for name, sequence in list(schema.sequences.items()):
            if sequence.owner and is_bookkeeping(sequence.owner[0]):
                del schema.sequences[name]
        schema.unchecked = [entry for entry in schema.unchecked if not is_bookkeeping(entry.table or "")]
        return schema

    def _complete(self, known: int, statement: Statement, hint: str = "", refused: bool = False) -> None:
        """Gives the statement's own unchecked entries its text, from which a diff tells what it may have touched."""
        unchecked = self.schema.unchecked
        for position, entry in enumerate(unchecked[known:], known):
            if entry.kind == "statement":
                reason = entry.reason if entry.unparsable else entry.reason + hint
                called = (f.body for f in self.schema.functions.values() if has_word(statement.sql, f.plain_name))
                sql = entry.sql or "\n".join([statement.sql, *(() if refused else called)])
                unchecked[position] = replace(entry, reason=reason, refused=refused, sql=sql)

    def _apply_declared(self, statement: Statement, key: str, block: Block) -> list[Action]:
        known = len(self.schema.unchecked)
        actions = []
        for part in split(block.effect or "", self._dialect, f"the declared effect of {key}"):
            actions += self._parser.apply(replace(part, file=statement.file, line=statement.line))
        for position, entry in enumerate(self.schema.unchecked[known:], known):
            self.schema.unchecked[position] = replace(entry, reason=f"in the declared effect of {key}: {entry.reason}")
        flags: set[Flag] = {"declared", "repeatable"} if block.repeatable else {"declared"}
        return [replace(action, flags=action.flags | flags) for action in actions or [Action("other")]]


def _may_mark_session(statement: Statement, action: Action) -> bool:
    if action.verb == "set":
        return not (action.name or "").endswith("timeout")
    return action.verb == "other" and statement.sql[:5].upper() not in ("GRANT", "REVOK", "ALTER")
