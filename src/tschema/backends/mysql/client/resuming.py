"""What MySQL keeps for a connection: variables, prepared statements and the last id."""

import re
from collections.abc import Sequence
from contextlib import suppress

from tschema.backends.base.client.carrying import Held, Use
from tschema.backends.base.client.connection import Connection, Row
from tschema.backends.base.client.uses import IN_ITS_PLACE, SEED, UseReader, setting
from tschema.backends.mysql.client.programs import OF_THE_LAST_STATEMENT, PROGRAMS
from tschema.errors import ServerError
from tschema.model.statement import Statement
from tschema.syntax.cursor import Cursor
from tschema.syntax.dialects import DIALECTS

_LAST_ID = Held("LAST_INSERT_ID()", "`SET last_insert_id = VALUE;`")
_READS_LAST_ID = re.compile(r"(?i)\blast_insert_id\s*\(\s*\)|@@(?:session\.)?(?:last_insert_id|identity)\b")
_SETS_LAST_ID = re.compile(r"(?i)\b(?:INSERT|REPLACE|LOAD)\b(?!\s*\()|\blast_insert_id\s*\(\s*[^\s)]")
_LAST_STATEMENT = Held("the count of rows of the statement before it", IN_ITS_PLACE)
_COUNTS_ROWS = re.compile(r"(?i)\b(?:INSERT|REPLACE|UPDATE|DELETE|SELECT|EXECUTE)\b(?!\s*\()[^;]*;")
_OTHER_BRANCH = re.compile(r"(?i)\b(?:ELSE|ELSEIF|END\s+(?:IF|CASE|WHILE))\b")
_NUMBERS_ROWS = re.compile(r"(?is)^(?:ALTER\s|CREATE\s(?=.*\bSELECT\b)).*\b(?:AUTO_INCREMENT|SERIAL)\b")
_NEXT_ID = Held("insert_id", "`SET insert_id = VALUE;`")
_NEXT_TRANSACTION = Held("the mode of the next transaction", "the SET TRANSACTION again")
#: What an assignment gives that is used up, unlike a setting.
_USED_UP = {"insert_id": _NEXT_ID, "rand_seed1": SEED, "rand_seed2": SEED, "transaction": _NEXT_TRANSACTION}
_GLOBAL = re.compile(r"(?i)(?:@@)?(?:GLOBAL|PERSIST)\b[\s.]*")
_ONLY_GLOBAL = "1238"
_NAME = r"""@[`'"]?[\w$.]+[`'"]?"""
_VARIABLE = re.compile(rf"(?<![@\w]){_NAME}")
_ASSIGNED = re.compile(
    rf"(?<![@\w]){_NAME}(?=\s*:=)|\bINTO\s*{_NAME}(?:\s*,\s*{_NAME})*|"
    rf"\b(?:SET|DIAGNOSTICS|CONDITION\s+\S+)\s*{_NAME}(?=\s*=)",
    re.IGNORECASE,
)
_ALSO_ASSIGNED = re.compile(rf",\s*{_NAME}(?=\s*=)")
_SET_BY_A_PROGRAM = re.compile(
    r"(?i)\bSET\s+(?:SESSION\s+|@@(?:session\.)?|(?=(?:\w+_checks|time_zone|sql_safe_updates)\b))(\w+)"
)
_SCOPE = re.compile(r"(?i)^(?:(?:SESSION|LOCAL)\s+|@@(?:session\.|local\.)?)")

_COUNTERS = """
    SELECT table_name, column_name, ordinal_position - 1 FROM information_schema.columns
    WHERE table_schema = %s AND INSTR(extra, 'auto_increment')"""


class MysqlUses(UseReader):
    dialect = "mysql"
    runs_strings = ("SET ", "PREPARE ")
    undoes_definitions = False

    def __init__(self, connection: Connection) -> None:
        programs: list[Row] = []
        counters: list[Row] = []
        # A run that is failing may have lost its connection.
        with suppress(ServerError):
            programs = connection.query(PROGRAMS, [connection.target.database] * 2)
            counters = connection.query(_COUNTERS, [connection.target.database])
        super().__init__(programs, {table: (column, int(position)) for table, column, position in counters})
        #: The text that each variable and prepared statement was given, which EXECUTE may run.
        self._texts: dict[Held, str] = {}
        self._connection = connection
        #: What has been assigned, and may not be used up yet.
        self._waiting: set[Held] = set()

    def close_followers(self, statements: Sequence[Statement]) -> set[str]:
        """The statements that ask about the one before them, themselves or through a program."""
        pairs = zip(statements, self.read(statements), strict=True)
        return {statement.sql for statement, uses in pairs if any(_LAST_STATEMENT in use.reads for use in uses)}

    def uses(self, sql: str, words: str) -> list[Use]:
        uses = self._uses(sql, words)
        if _NEXT_TRANSACTION in self._waiting and not words.startswith("SET "):
            self._waiting.remove(_NEXT_TRANSACTION)
            uses[0].reads.add(_NEXT_TRANSACTION)
            uses[0].drops.add(_NEXT_TRANSACTION)
        return uses

    def _uses(self, sql: str, words: str) -> list[Use]:
        verb = words.partition(" ")[0]
        if verb == "SET" and not words.startswith(("SET PASSWORD ", "SET DEFAULT ROLE ")):
            cursor = Cursor.over(sql, self.dialect)
            cursor.take()
            uses, is_global = [], False
            for item in [cursor.until()] if cursor.at("TRANSACTION") else cursor.items():
                # A keyword holds for the assignments after it too.
                is_global = item.peek() in ("GLOBAL", "PERSIST") or (
                    is_global and item.peek() not in ("SESSION", "LOCAL")
                )
                uses.append(self._assignment(item, is_global))
            # Running it again for one assignment would bring back another that was used up.
            if len({use.is_setting for use in uses}) > 1:
                uses[0].is_pure = False
            return uses
        if verb == "USE":
            return [Use(sets={setting("database")}, is_pure=True, is_steady=True, is_setting=True)]
        if words.startswith(("DEALLOCATE PREPARE ", "DROP PREPARE ")):
            return [Use({self._prepared(sql, 2)}, drops={self._prepared(sql, 2)}, is_pure=True)]
        if verb == "PREPARE":
            reads = _variables(self.code(sql, "DO "))
            self._texts[self._prepared(sql, 1)] = self._text_of(sql, reads)
            return [Use(reads, sets={self._prepared(sql, 1)}, is_pure=True, is_steady=True)]
        if verb == "EXECUTE":
            use = self._plain(self.code(f"{sql};\n{self._texts.get(self._prepared(sql, 1), '')}", "SET "), words)
            use.reads.add(self._prepared(sql, 1))
            return [use]
        use = self._plain(code := self.code(sql, words), words, is_pure=verb == "SELECT")
        if verb in ("CALL", "GET"):
            use.changes |= _variables(code.partition("\0")[0])  # Any argument may be a result.
        if verb == "SELECT" and use.is_pure and use.changes:
            use.is_setting = True
            use.sets |= use.changes if re.search(r"(?i)\bINTO\b", code) else set()
        if self.numbered_table(sql):
            use.sets.add(_LAST_ID)
            if _NEXT_ID in self._waiting:
                self._waiting.remove(_NEXT_ID)
                use.changes.discard(_NEXT_ID)
                use.drops.add(_NEXT_ID)
        return [use]

    def _plain(self, code: str, words: str, is_pure: bool = False) -> Use:
        use, (own, _, programs) = self.use(code, words, is_pure), code.partition("\0")
        use.reads |= _variables(_ASSIGNED.sub("", code))
        use.changes |= _variables(
            " ".join(_ASSIGNED.findall(code) + _ALSO_ASSIGNED.findall(programs)).replace("@", " @")
        )
        hidden = code if words.startswith("EXECUTE ") else programs
        use.changes |= {setting(name.lower()) for name in _SET_BY_A_PROGRAM.findall(hidden)}
        use.reads |= {_LAST_ID} if _READS_LAST_ID.search(code) else set()
        use.changes |= {_LAST_ID} if _SETS_LAST_ID.search(code) else set()
        if _NEXT_ID in self._waiting and (_LAST_ID in use.changes or _NUMBERS_ROWS.search(code)):
            use.reads.add(_NEXT_ID)
            use.changes.add(_NEXT_ID)
        self.follow_seed(use, code)
        if OF_THE_LAST_STATEMENT.search(own) or any(map(_asks_about_its_caller, programs.split("\0"))):
            use.reads.add(_LAST_STATEMENT)
        use.sets |= set() if use.is_pure else {_LAST_STATEMENT}
        return use

    def _assignment(self, item: Cursor, is_global: bool) -> Use:
        target, value = item.until("=", ":=").source(), item.until().source()
        # A string is data until it is prepared.
        use = self._plain(self.code(value, "DO "), "DO ", is_pure=True)
        name = _SCOPE.sub("", _GLOBAL.sub("", target)).lower().partition(" ")[0].strip("`")
        if _GLOBAL.match(target) or (is_global and not target.startswith("@")):
            # The connection keeps the old value, which a new one does not have.
            use.is_pure = False
            use.changes |= {setting(name)} - self._texts.keys() if self._is_of_sessions(name) else set()
            return use
        if name in _USED_UP and not target.upper().startswith(("SESSION TRANSACTION", "LOCAL TRANSACTION")):
            # The two halves of the seed are both needed.
            use.reads |= {SEED} & {_USED_UP[name]}
            use.sets.add(_USED_UP[name])
            self._waiting.add(_USED_UP[name])
            self.follow_seed(use, "")
            return use
        held = min(_variables(target), default=_LAST_ID if name in ("last_insert_id", "identity") else setting(name))
        self._texts[held] = self._text_of(value, use.reads)
        use.sets.add(held)
        use.is_setting = True
        return use

    def _is_of_sessions(self, name: str) -> bool:
        try:
            self._connection.query(f"SELECT @@SESSION.{DIALECTS[self.dialect].quote(name)}")
        except ServerError as error:
            return error.code != _ONLY_GLOBAL
        return True

    def _text_of(self, sql: str, reads: set[Held]) -> str:
        lines = [sql, *(self._texts.get(held, "") for held in sorted(reads))]
        return "\n".join(dict.fromkeys("\n".join(lines).splitlines()))

    def _prepared(self, sql: str, position: int) -> Held:
        name = "".join(token.value.lower() for token in Cursor.over(sql, self.dialect).tokens[position : position + 1])
        return Held(f"the prepared statement {name}", f"`PREPARE {name} FROM TEXT;`")


def _asks_about_its_caller(program: str) -> bool:
    """Whether it may read a count of rows before any statement of its own has made one."""
    if not (asks := OF_THE_LAST_STATEMENT.search(program)):
        return False
    *earlier, since = _COUNTS_ROWS.split(program[: asks.start()])
    return not earlier or _OTHER_BRANCH.search(since) is not None


def _variables(code: str) -> set[Held]:
    names = {re.sub("[`'\"]", "", name).lower() for name in _VARIABLE.findall(code)}
    return {Held(name, f"`SET {name} = VALUE;`") for name in names}
