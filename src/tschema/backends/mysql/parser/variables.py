"""SET, and those of a session's variables that change how later statements are read."""

from itertools import pairwise

from tschema.backends.mysql.literals import string_value
from tschema.backends.mysql.parser.options import engine_name
from tschema.model.action import Action
from tschema.syntax.clauses import read_name
from tschema.syntax.cursor import Cursor

_NOT_ASSIGNMENTS = ("PASSWORD", "ROLE", "DEFAULT ROLE", "RESOURCE GROUP")
_SCOPES = ("SESSION", "LOCAL", "GLOBAL", "PERSIST", "PERSIST_ONLY")
#: A variable that is built from itself again and again would otherwise double its history each time.
_LONGEST_ORIGIN = 20_000


class Variables:
    def __init__(self) -> None:
        #: A user's variable is under its name with the @.
        self._values: dict[str, str] = {}
        #: For a user's variable: the SQL that its value came from, and the value itself if that was a plain string.
        self.origins: dict[str, tuple[str, str | None]] = {}

    @property
    def table_defaults(self) -> dict[str, str]:
        engine = self._values.get("default_storage_engine", "default")
        return {} if engine.lower() == "default" else {"engine": engine_name(engine)}

    @property
    def ansi_quotes(self) -> bool:
        return "ANSI" in self._values.get("sql_mode", "").upper()

    def read_set(self, cursor: Cursor) -> list[Action]:
        if cursor.accept(*_NOT_ASSIGNMENTS):
            return [Action("other")]
        if "TRANSACTION" in (cursor.peek(), cursor.peek(1)):
            return [Action("set", name="transaction", options={"value": cursor.source().partition(" ")[2]})]
        return [self._assign(item) for item in cursor.items() or cursor.fail("a variable")]

    def _assign(self, cursor: Cursor) -> Action:
        if word := cursor.accept("NAMES", "CHARACTER SET", "CHARSET"):
            return Action("set", name=word.lower(), options={"value": read_name(cursor)})
        scope, name = self._read_variable(cursor)
        cursor.expect("=", ":=")
        written = cursor.until()
        value = written.tokens[0].value if len(written.tokens) == 1 else written.source()
        if scope not in ("", "SESSION", "LOCAL"):
            return Action("set", name=name, options={"value": value, "scope": scope.lower()})
        self._values[name] = value
        if name.startswith("@"):
            is_text = bool(written.tokens) and all(token.kind == "string" for token in written.tokens)
            text = "".join(map(string_value, written.tokens)) if is_text else None
            self.origins[name] = (self._with_origins(written), text)
        if written.at("@"):  # A dump saves a setting in a variable, and puts it back at the end.
            self._values[name] = self._values.get(self._read_variable(written)[1], "default")
        return Action("set", name=name, options={"value": value})

    def note_select(self, cursor: Cursor) -> None:
        """A SELECT can set any variable that it names."""
        if names := _variables_in(cursor):
            self.origins |= dict.fromkeys(names, (self._with_origins(cursor), None))

    def _with_origins(self, cursor: Cursor) -> str:
        earlier = [self.origins[name][0] for name in _variables_in(cursor) if name in self.origins]
        return "\n".join([*earlier, cursor.source()])[-_LONGEST_ORIGIN:]

    def _read_variable(self, cursor: Cursor) -> tuple[str, str]:
        is_users = not cursor.accept("@ @") and bool(cursor.accept("@"))
        scope = "" if is_users else cursor.accept(*_SCOPES)
        cursor.accept(".")
        name = read_name(cursor)
        while cursor.accept("."):
            name += f".{read_name(cursor)}"
        return scope, "@" * is_users + name.lower()


def _variables_in(cursor: Cursor) -> list[str]:
    names = (f"@{name.value.lower()}" for mark, name in pairwise(cursor.tokens) if mark.text == "@")
    return list(dict.fromkeys(names))
