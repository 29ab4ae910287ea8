"""What MySQL keeps for a connection: variables, prepared statements and the last id."""

import re
from contextlib import suppress

from tschema.backends.base.client.carrying import Held, Use
from tschema.backends.base.client.connection import Connection, Row
from tschema.backends.base.client.uses import IN_ITS_PLACE, UseReader, setting
from tschema.errors import ServerError
from tschema.syntax.cursor import Cursor

_LAST_ID = Held("LAST_INSERT_ID()", "`SET last_insert_id = VALUE;`")
_READS_LAST_ID = re.compile(r"(?i)\blast_insert_id\s*\(\s*\)|@@(?:session\.)?(?:last_insert_id|identity)\b")
_SETS_LAST_ID = re.compile(r"(?i)\b(?:INSERT|REPLACE|LOAD)\b(?!\s*\()|\blast_insert_id\s*\(\s*[^\s)]")
_LAST_STATEMENT = Held("the count of rows of the statement before it", IN_ITS_PLACE)
_READS_LAST_STATEMENT = re.compile(r"(?i)\b(?:row_count|found_rows)\s*\(")
_NAME = r"""@[`'"]?[\w$.]+[`'"]?"""
_VARIABLE = re.compile(rf"(?<![@\w]){_NAME}")
_ASSIGNED = re.compile(
    rf"(?<![@\w]){_NAME}(?=\s*:=)|\bINTO\s*{_NAME}(?:\s*,\s*{_NAME})*|\bSET\s*{_NAME}(?=\s*=)", re.IGNORECASE
)
_ALSO_ASSIGNED = re.compile(rf",\s*{_NAME}(?=\s*=)")
_SET_BY_A_PROGRAM = re.compile(
    r"(?i)\bSET\s+(?:SESSION\s+|@@(?:session\.)?|(?=(?:\w+_checks|time_zone|sql_safe_updates)\b))(\w+)"
)
_SCOPE = re.compile(r"(?i)^(?:(?:SESSION|LOCAL)\s+|@@(?:session\.|local\.)?)")

_PROGRAMS = """
    SELECT routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = %s
    UNION ALL SELECT event_object_table, action_statement FROM information_schema.triggers WHERE trigger_schema = %s"""
_COUNTERS = """
    SELECT table_name, column_name, ordinal_position - 1 FROM information_schema.columns
    WHERE table_schema = %s AND INSTR(extra, 'auto_increment')"""


class MysqlUses(UseReader):
    dialect = "mysql"
    runs_strings = ("SET ", "PREPARE ")

    def __init__(self, connection: Connection) -> None:
        programs: list[Row] = []
        counters: list[Row] = []
        # A run that is failing may have lost its connection.
        with suppress(ServerError):
            programs = connection.query(_PROGRAMS, [connection.target.database] * 2)
            counters = connection.query(_COUNTERS, [connection.target.database])
        super().__init__(programs, {table: (column, int(position)) for table, column, position in counters})
        #: The text that each variable and prepared statement was given, which EXECUTE may run.
        self._texts: dict[Held, str] = {}

    def uses(self, sql: str, words: str) -> list[Use]:
        verb = words.partition(" ")[0]
        if verb == "SET" and not words.startswith(("SET PASSWORD ", "SET DEFAULT ROLE ")):
            cursor = Cursor.over(sql, self.dialect)
            cursor.take()
            return [self._assignment(item) for item in cursor.items()]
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
        if verb == "CALL":
            use.changes |= _variables(code.partition("\0")[0])  # Any argument may be a result.
        if verb == "SELECT" and use.is_pure and use.changes:
            use.is_setting = True
            use.sets |= use.changes if re.search(r"(?i)\bINTO\b", code) else set()
        if self.numbered_table(sql):
            use.sets.add(_LAST_ID)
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
        use.reads |= {_LAST_STATEMENT} if _READS_LAST_STATEMENT.search(own) else set()
        use.sets |= set() if use.is_pure else {_LAST_STATEMENT}
        return use

    def _assignment(self, item: Cursor) -> Use:
        target, value = item.until("=", ":=").source(), item.until().source()
        # A string is data until it is prepared.
        use = self._plain(self.code(value, "DO "), "DO ", is_pure=True)
        name = _SCOPE.sub("", target).lower().partition(" ")[0]
        held = min(_variables(target), default=_LAST_ID if name in ("last_insert_id", "identity") else setting(name))
        self._texts[held] = self._text_of(value, use.reads)
        use.sets.add(held)
        use.is_setting = True
        return use

    def _text_of(self, sql: str, reads: set[Held]) -> str:
        lines = [sql, *(self._texts.get(held, "") for held in sorted(reads))]
        return "\n".join(dict.fromkeys("\n".join(lines).splitlines()))

    def _prepared(self, sql: str, position: int) -> Held:
        name = "".join(token.value.lower() for token in Cursor.over(sql, self.dialect).tokens[position : position + 1])
        return Held(f"the prepared statement {name}", f"`PREPARE {name} FROM TEXT;`")


def _variables(code: str) -> set[Held]:
    names = {re.sub("[`'\"]", "", name).lower() for name in _VARIABLE.findall(code)}
    return {Held(name, f"`SET {name} = VALUE;`") for name in names}
