"""Follows statements in memory, to learn the schema that they leave and what each one does."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from tschema.backends import get_backend
from tschema.backends.base.cost import effective
from tschema.config.bundled import bundled_blocks
from tschema.config.settings import Block
from tschema.errors import FileError
from tschema.model.action import ROW_VERBS, Action, Flag
from tschema.model.indexed import maybe_named
from tschema.model.records import COPY_PREFIX, is_bookkeeping
from tschema.model.schema import READING, Cause, Schema, Unchecked
from tschema.model.statement import Location, Statement
from tschema.model.table import Table
from tschema.replay.blocks import block_key
from tschema.replay.effect import Effect
from tschema.replay.revision import Revision, revision_of
from tschema.replay.session import Session
from tschema.syntax.encodings import not_text, stray_byte, with_readable_comments
from tschema.syntax.lexer import has_word
from tschema.syntax.splitter import split

#: A rollback need not replay these: they leave the schema and the parser as they were, or are over by then.
#: A COMMIT is kept, since it ends what SET LOCAL set.
_NOT_KEPT = frozenset({*ROW_VERBS, "begin", "rollback"})
_SAVEPOINT = re.compile("SAVEPOINT|ROLLBACK", re.IGNORECASE)
#: Splitting this many statements and then following them is a tenth quicker than doing both for each in turn.
_BATCH = 64


class Replay:
    """Follows statements from nothing, or from a copy of `start`. `blocks` adds to the bundled declarations.

    With `follows_code` it looks inside the blocks and calls that are not declared. That is for checks alone: an upgrade
    never stakes a skipped or a moved statement on what was seen there.
    """

    def __init__(
        self,
        dialect: str,
        start: Schema | None = None,
        blocks: Mapping[str, Block] | None = None,
        follows_code: bool = False,
    ) -> None:
        self._follows_code = follows_code
        self._dialect = dialect
        self._blocks = blocks or {}
        self._backend = get_backend(dialect)
        self._start = (start or Schema(dialect)).copy()
        self._parser = self._backend.parser(self._start.copy())
        #: A rollback is rare, so it replays what it keeps, where a copy of the schema at each BEGIN would be slow.
        #: None stands where a session ended.
        self._applied: list[Statement | None] = []
        self._rolled_back = False
        self.session = Session(dialect)
        #: Given a list, it adds what each statement does to the tables.
        self.revisions: list[Revision] | None = None

    @property
    def schema(self) -> Schema:
        """The schema so far, which each statement changes in place. It may hold the bookkeeping tables."""
        return self._parser.schema

    def end_version(self) -> None:
        """Starts a new session, which has no search path, temporary table or open transaction of the last one's."""
        if not self.session.is_fresh:
            self._parser.start_session()
            self._applied.append(None)
            if self._rolled_back:  # The next rollback need not go over these versions again.
                self._start, self._applied, self._rolled_back = self.schema.copy(), [], False
        self.session = Session(self._dialect)

    def apply(self, statement: Statement) -> list[Action]:
        """Returns a statement's actions. One that cannot be followed is opaque, unless its effect is declared."""
        self._parser.replaced.clear()
        actions = self._follow(statement)
        if READING + "encoding" in self.schema.options:
            self._note_stray_byte(statement, actions)
        back_to = self.session.follow(statement, actions, len(self._applied))
        if self._backend.transactional_ddl:
            if back_to is not None:
                self._roll_back(back_to)
            elif not _NOT_KEPT.issuperset(action.verb for action in actions) and not _SAVEPOINT.match(statement.sql):
                self._applied.append(statement)
        if self.revisions is not None:
            self.revisions.append(revision_of(statement, actions, self.schema))
        return actions

    def effect_of(self, statement: Statement, empty: Container[str | None] = ()) -> Effect:
        """Applies a statement, and returns its whole effect. The tables in `empty` have no rows, and so no costs."""
        in_transaction, settings = self.session.in_transaction, self.session.settings
        actions = self.apply(statement)
        # Attaching or filling an empty table still costs the other table.
        touching = (
            one for one in effective(actions) if one.table not in empty or one.options.keys() & {"parent", "source"}
        )
        risky = [action for action in touching if action.kind != "sequence"]
        costs = self._backend.costs(risky, self.before(risky), settings) if risky else []
        return Effect(statement, actions, [cost for cost in costs if cost.table not in empty], in_transaction, settings)

    def before(self, actions: Iterable[Action]) -> Schema:
        """Returns the schema with only the tables that bear on these actions of the last statement, as it met them."""
        tables, replaced = self.schema.tables, self._parser.replaced
        names: list[str] = []
        for action in actions:
            if action.kind == "type" and action.verb == "alter":  # Any table may have a column of it.
                names += tables
            elif action.verb == "create" and isinstance(action.after, Table) and not action.after.partition_of:
                continue
            elif action.table:
                for name in filter(None, (action.table, action.options.get("parent"))):
                    names += [name, *self._parser.dependants(name)]
        met = {name: table for name in names if (table := replaced.get(name, tables.get(name)))}
        return replace(self.schema, tables=met)

    def _roll_back(self, count: int) -> None:
        if count >= len(self._applied):
            return
        del self._applied[count:]
        # These come from no statement that was applied, so going over those again does not bring them back.
        unread = [e for e in self.schema.unchecked if e.kind == "file" or (e.could_run is not None and not e.sql)]
        self._parser, self._rolled_back = self._backend.parser(self._start.copy()), True
        for statement in self._applied:
            if statement:
                self._follow(statement)
            else:
                self._parser.start_session()
        self.schema.unchecked += [entry for entry in unread if entry not in self._start.unchecked]

    def _follow(self, statement: Statement) -> list[Action]:
        known = len(self.schema.unchecked)
        actions, hint = self._parser.apply(statement), ""
        if any(action.verb == "opaque" for action in actions):
            # A parser gives the SQL behind a statement that only names it, such as EXECUTE.
            behind = next((entry.sql for entry in self.schema.unchecked[known:] if entry.sql), statement.sql)
            key = block_key(behind, self._dialect)
            if block := self._blocks.get(key) or bundled_blocks().get(key):
                del self.schema.unchecked[known:]
                return self._apply_declared(statement, key, block)
            hint = f" (tschema.yaml can declare its effect, as {key})"
        if self._follows_code:
            actions = self._follow_code(statement, actions, known, bool(hint))
        if len(self.schema.unchecked) == known and not [action for action in actions if action.refusal]:
            return actions
        if any(action.verb == "opaque" for action in actions):
            self._complete(known, statement, hint)
            return actions
        refusal, table = next(((action.refusal, action.table) for action in actions if action.refusal), (None, None))
        if refusal and len(self.schema.unchecked) == known:
            entry = Unchecked("statement", f"the server would refuse it: {refusal.reason}", table, refusal=refusal)
            self.schema.unchecked.append(replace(entry, name=statement.opening, location=statement.location))
        self._complete(known, statement, refused=refusal is not None)
        return actions

    def _follow_code(self, statement: Statement, actions: list[Action], known: int, is_opaque: bool) -> list[Action]:
        unchecked = self.schema.unchecked
        whole = unchecked.pop() if is_opaque and unchecked[known:] and unchecked[-1].cause is Cause.UNFOLLOWED else None
        trace = self._parser.follow_code(statement, actions)
        if trace is None:
            unchecked += [whole] if whole else []
            return actions
        if trace.could_run:
            reason = f"it may run {Statement(trace.could_run[0]).opening}"
            reason += f", and {len(trace.could_run) - 1} more" if trace.could_run[1:] else ""
            entry = whole or Unchecked("statement", "", None, statement.opening, statement.location, sql=statement.sql)
            entry = replace(entry, reason=reason, table=None, could_run=tuple(trace.could_run))
            if trace.keeps_objects:
                self.schema.unchecked_privileges.append(replace(entry, sql=entry.sql or statement.sql))
            else:
                unchecked.append(entry)
        return trace.outcome() if is_opaque else actions + trace.outcome()[: not trace.keeps_objects]

    def _note_stray_byte(self, statement: Statement, actions: list[Action]) -> None:
        """psql reads a file that states no encoding in the database's, which is not how tschema has read it."""
        found = stray_byte(with_readable_comments(statement.sql, self._dialect))
        if found and not _NOT_KEPT.issuperset(action.verb for action in actions):
            reason = f"{not_text(found)}: state the file's encoding with SET client_encoding"
            table = next((action.table for action in actions), None)
            self.schema.unchecked.append(
                Unchecked("statement", reason, table, statement.opening, statement.location, sql=statement.sql)
            )

    def run(self, statements: Iterable[Statement]) -> "Replay":
        """Applies all the statements that can be read."""
        for statement in self.readable(statements):
            self.apply(statement)
        return self

    def readable(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        """Yields statements up to where their file stops splitting, and notes the rest as unchecked."""
        batch: list[Statement] = []
        try:
            for statement in statements:
                batch.append(statement)
                if len(batch) == _BATCH:
                    yield from batch
                    batch.clear()
            yield from batch
        except FileError as error:
            yield from batch
            if error.line is None:
                raise
            reason = f"{error.problem}; the rest of the file was not read"
            location = Location(error.file, error.line)
            self.schema.unchecked.append(Unchecked("file", reason, None, error.file, location, Cause.UNPARSABLE))

    def result(self) -> Schema:
        """A copy of the schema so far, without the bookkeeping tables. The replay can go on."""
        schema = self.schema.copy()
        for name in [name for name in schema.tables if is_bookkeeping(name)]:
            if "curr_version" in schema.tables.pop(name).columns and name.endswith(".schema_version"):
                schema.versioned_namespaces += (name.removesuffix(".schema_version"),)
        for table in (table for table in schema.tables.values() if table.triggers):
            table.triggers = {name: each for name, each in table.triggers.items() if not name.startswith(COPY_PREFIX)}
        for name, sequence in list(schema.sequences.items()):
            if sequence.owner and is_bookkeeping(sequence.owner[0]):
                del schema.sequences[name]
        self._parser.forget_temporary(schema)
        schema.unchecked = [entry for entry in schema.unchecked if not is_bookkeeping(entry.table or "")]
        return schema

    def _complete(self, known: int, statement: Statement, hint: str = "", refused: bool = False) -> None:
        """Gives the statement's own unchecked entries its text, from which a diff tells what it may have touched."""
        unchecked = self.schema.unchecked
        for position, entry in enumerate(unchecked[known:], known):
            if entry.kind == "statement":
                reason = entry.reason if entry.unparsable or entry.cause is Cause.ABSENT else entry.reason + hint
                functions = maybe_named(self.schema.functions, statement.sql)
                called = (f.body for f in functions if has_word(statement.sql, f.plain_name))
                sql = entry.sql or "\n".join([statement.sql, *(() if refused else called)])
                cause = Cause.REFUSED if refused else Cause.UNFOLLOWED if entry.refused else entry.cause
                unchecked[position] = replace(entry, reason=reason, cause=cause, sql=sql)

    def _apply_declared(self, statement: Statement, key: str, block: Block) -> list[Action]:
        known = len(self.schema.unchecked)
        actions = []
        for part in split(block.effect or "", self._dialect, f"the declared effect of {key}"):
            actions += self._parser.apply(replace(part, file=statement.file, line=statement.line))
        for position, entry in enumerate(self.schema.unchecked[known:], known):
            self.schema.unchecked[position] = replace(entry, reason=f"in the declared effect of {key}: {entry.reason}")
        flags: set[Flag] = {"declared", "repeatable"} if block.repeatable else {"declared"}
        return [replace(action, flags=action.flags | flags) for action in actions or [Action("other")]]
