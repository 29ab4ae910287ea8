"""What SQLite keeps for a connection: pragmas, attached databases and the last rowid."""

import re

from tschema.backends.base.client.carrying import Held, Use
from tschema.backends.base.client.connection import Connection
from tschema.backends.base.client.uses import IN_ITS_PLACE, NAME, UseReader, plain, setting
from tschema.backends.sqlite.client.pragmas import BARE_SETTING, SETTING
from tschema.syntax.lexer import has_word

_COUNTS = {
    "last_insert_rowid": r"(?i)\b(?:INSERT|REPLACE)\b(?!\s*\()",
    "changes": r"(?i)\b(?:INSERT|REPLACE|UPDATE|DELETE)\b(?!\s*\()",
}
_IN_MEMORY = re.compile(rf"(?is)ATTACH\s+(?:DATABASE\s+)?'(?:|[^']*memory[^']*)'\s+AS\s+({NAME})")
_DETACH = re.compile(rf"(?i)DETACH\s+(?:DATABASE\s+)?({NAME})")


class SqliteUses(UseReader):
    dialect = "sqlite"

    def __init__(self, connection: Connection) -> None:
        rows = connection.query("SELECT name, sql FROM main.sqlite_master WHERE type = 'table'")
        # A trigger cannot name a temporary table, and its counts end with it.
        super().__init__([], {name: ("", 0) for name, sql in rows if _has_rowid(sql)})
        self._in_memory: dict[str, Held] = {}

    def uses(self, sql: str, words: str) -> list[Use]:
        if match := _IN_MEMORY.match(sql):
            held = Held(f"the database {plain(match[1])}, which is in memory", "statements that make it again")
            self._in_memory[plain(match[1])] = held
            return [Use(sets={held}, is_pure=True, is_steady=True)]
        if (match := _DETACH.match(sql)) and (attached := self._in_memory.pop(plain(match[1]), None)):
            return [Use({attached}, drops={attached}, is_pure=True)]
        if re.match(SETTING, words) or re.match(BARE_SETTING, words):
            return [Use(sets={setting(words)}, is_pure=True, is_steady=True, is_setting=True)]
        use = self.use(code := self.code(sql, words), words)
        if match := re.match(rf"(?i)CREATE\s+TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?(?:({NAME})\.)?({NAME})", sql):
            if _has_rowid(sql):
                self.counters[plain(match[2])] = ("", 0)
            if match[1] and (attached := self._in_memory.get(plain(match[1]))):
                self._in_memory[plain(match[2])] = attached
        touched = {held for name, held in self._in_memory.items() if has_word(code, name)}
        use.reads |= touched
        use.changes |= touched
        for function, changers in _COUNTS.items():
            held = Held(f"{function}()", IN_ITS_PLACE)
            use.reads |= {held} if re.search(rf"(?i)\b{function}\s*\(", code) else set()
            if re.search(changers, code):
                (use.sets if function == "changes" or self.numbered_table(sql) else use.changes).add(held)
        return [use]


def _has_rowid(sql: str) -> bool:
    return not re.search(r"(?i)\bWITHOUT\s+ROWID\b|\bIGNORE\b", sql)
