"""What PostgreSQL keeps for a connection: settings, prepared statements, cursors and the last values of sequences."""

import re
from collections.abc import Sequence
from contextlib import suppress

from tschema.backends.base.client.carrying import Held, Use
from tschema.backends.base.client.connection import Connection, Row
from tschema.backends.base.client.uses import IN_ITS_PLACE, NAME, UseReader, plain, setting
from tschema.errors import ServerError
from tschema.model.statement import Statement
from tschema.syntax.lexer import opening_words

_LASTVAL = Held("lastval()", IN_ITS_PLACE)
_CURRVAL = re.compile(r"(?i)\bcurrval\s*\(\s*(?:[\w.]+\s*\(\s*)?(?:'+([^']*))?")
_ADVANCES = re.compile(r"(?i)\b(?:nextval|setval)\s*\(\s*'+([^']*)")
_MAY_ADVANCE = re.compile(r"(?i)\b(?:insert|copy|merge|execute|nextval|setval|\w*serial|identity)\b")
_SET = re.compile(r"(?i)(?:RE)?SET\s+(?:SESSION\s+)?([\w.]+)")
_SET_CONFIG = re.compile(r"(?i)\bset_config\s*\(\s*'+([\w.]+)(?![^;]*,\s*true\s*\))")
_SET_BY_A_PROGRAM = re.compile(
    r"(?i)(?:;|\b(?:BEGIN|THEN|ELSE|LOOP)\b|\bEXECUTE\s+(?:format\s*\(\s*)?')\s*"
    r"SET\s+(?!LOCAL\b|CONSTRAINTS\b|TRANSACTION\b)(?:SESSION\s+)?([\w.]+)"
)
_MAKES = re.compile(rf"(?is)PREPARE\s+({NAME})|DECLARE\s+({NAME})")
_ENDS = re.compile(rf"(?i)(?:DEALLOCATE(?:\s+PREPARE)?|CLOSE)\s+({NAME})")
_RUNS = re.compile(rf"(?i)\b(?:EXECUTE|CURRENT\s+OF)\s+({NAME})|^(?:FETCH|MOVE)\b.*\s({NAME})\s*$")

_PROGRAMS = """
    SELECT p.proname, p.prosrc FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname NOT IN ('pg_catalog', 'information_schema')
    UNION ALL SELECT c.relname, t.tgfoid::pg_catalog.regproc::text || '()'
    FROM pg_catalog.pg_trigger t JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid WHERE NOT t.tgisinternal"""
_COUNTERS = """
    SELECT table_name::text, column_name::text, position FROM (
        SELECT *, pg_catalog.rank() OVER (PARTITION BY table_schema, table_name ORDER BY ordinal_position) - 1
            AS position
        FROM information_schema.columns WHERE table_schema = ANY (pg_catalog.current_schemas(false))
    ) AS columns WHERE is_identity = 'YES' OR column_default LIKE 'nextval(%'"""


class PostgresqlUses(UseReader):
    dialect = "postgresql"
    runs_strings = ("DO ",)

    def __init__(self, connection: Connection) -> None:
        programs: list[Row] = []
        counters: list[Row] = []
        # A run that is failing may have lost its connection.
        with suppress(ServerError):
            programs, counters = connection.query(_PROGRAMS), connection.query(_COUNTERS)
        super().__init__(programs, {table: (column, position) for table, column, position in counters})
        self._sequences: set[str] = set()
        self._settings: set[Held] = set()
        #: The prepared statements and the cursors, with their code.
        self._named: dict[str, tuple[Held, str]] = {}

    def read(self, statements: Sequence[Statement]) -> list[list[Use]]:
        texts = [*self.programs.values(), *(statement.sql for statement in statements)]
        self._sequences = {_sequence(name) for text in texts for name in _CURRVAL.findall(text)}
        uses, begun = super().read(statements), None
        for number, statement in enumerate(statements):
            words = opening_words(statement.sql, self.dialect, count=3)
            if words.startswith(("BEGIN ", "START ", "COMMIT ", "END ")):
                begun = number
            elif re.match(r"(?:ROLLBACK|ABORT) (?!(?:\w+ )?TO )", words) and begun is not None:
                # A rollback undoes settings too.
                uses[begun:number] = [[use for use in some if not use.is_setting] for some in uses[begun:number]]
        return uses

    def uses(self, sql: str, words: str) -> list[Use]:
        if re.match(r"SET (?:LOCAL|CONSTRAINTS|TRANSACTION) ", words):
            return [Use(is_pure=True)]
        if match := _SET.match(sql):
            named = set(self._settings) if words == "RESET ALL " else {setting(match[1].lower())}
            self._settings |= named
            return [Use(sets=named, is_pure=True, is_steady=True, is_setting=True)]
        if match := _ENDS.match(sql):
            names = list(self._named) if match[1].upper() == "ALL" else [plain(match[1])]
            ended = {self._named[name][0] for name in names if name in self._named}
            return [Use(set() if match[1].upper() == "ALL" else ended, drops=ended, is_pure=True)]
        code = self.code(sql, words)
        if match := _MAKES.match(sql):
            name, kind = plain(match[1] or match[2]), "prepared statement" if match[1] else "cursor"
            self._named[name] = Held(f"the {kind} {name}", "a statement that makes it again"), code if match[1] else ""
            reads = self.use(code, words, is_pure=True).reads
            return [Use(reads, sets={self._named[name][0]}, is_pure=bool(match[1]), is_steady=True)]
        run = [self._named[name] for found in _RUNS.findall(code) if (name := plain("".join(found))) in self._named]
        code = ";\n".join([code, *(text for _, text in run)])
        is_setting = re.match(r"SELECT (?:PG_CATALOG \. )?SET_CONFIG \( ", words) is not None
        use = self.use(code, words, is_pure=is_setting)
        use.reads |= {held for held, _ in run}
        settings = {setting(name.lower()) for name in _SET_CONFIG.findall(code) + _SET_BY_A_PROGRAM.findall(code)}
        self._settings |= settings
        (use.sets if is_setting else use.changes).update(settings)
        use.is_setting = is_setting and bool(settings)
        self._add_sequences(use, sql, code)
        return [use]

    def _add_sequences(self, use: Use, sql: str, code: str) -> None:
        advanced = {_sequence(name) for name in _ADVANCES.findall(code)}
        use.reads |= {_currval(name) for name in map(_sequence, _CURRVAL.findall(code)) if name not in advanced}
        use.reads |= {_LASTVAL} if re.search(r"(?i)\blastval\s*\(", code) else set()
        if _MAY_ADVANCE.search(code):
            use.changes |= {_LASTVAL, *map(_currval, self._sequences)}
        if table := self.numbered_table(sql):
            advanced |= {table, f"{table}_{self.counters[table][0]}_seq".lower()}
        use.sets |= {_LASTVAL, *map(_currval, advanced)} if advanced else set()


def _sequence(name: str) -> str:
    return plain(name.rpartition(".")[2])


def _currval(name: str) -> Held:
    return _LASTVAL._replace(name=f"currval() of {name or 'a sequence'}")
