"""The transaction and the settings that the earlier statements of a version have left on its connection."""

from collections.abc import Mapping, Sequence

from tschema.backends.base.cost import effective
from tschema.model.action import Action
from tschema.model.statement import Statement
from tschema.syntax.lexer import tokenize

_BEGIN = ""


class Session:
    """Follows transactions, savepoints and settings from a statement's actions."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        #: The open transaction and its savepoints, each with its position in the replay.
        self._marks: list[tuple[str, int]] = []
        #: The actions since the BEGIN that is still open.
        self.uncommitted: list[Action] = []
        #: The settings in force, by lower-case name. It is replaced and never changed, so that an effect can keep it.
        self.settings: Mapping[str, str] = {}
        #: The settings made outside any transaction.
        self.outer_settings: dict[str, str] = {}
        self._lasting_settings: dict[str, str] = {}
        self._may_change_meaning = False

    @property
    def in_transaction(self) -> bool:
        return bool(self._marks) and self._marks[0][0] == _BEGIN

    @property
    def is_fresh(self) -> bool:
        """Says whether a new connection would read the next statement in the same way."""
        return not (self._may_change_meaning or self._marks)

    def follow(self, statement: Statement, actions: Sequence[Action], position: int) -> int | None:
        """Notes what a statement leaves. For a rollback, returns the position of the mark that it goes back to."""
        self._may_change_meaning |= any(_may_change_meaning(statement, action) for action in actions)
        back_to = self._follow_savepoint(statement, position)
        for action in effective(actions):
            if action.verb == "begin":
                self._marks = self._marks if self.in_transaction else [(_BEGIN, position)]
            elif action.verb in ("commit", "rollback"):
                if action.verb == "rollback" and self._marks:
                    position = back_to = self._marks[0][1]
                self._marks = [(_BEGIN, position)] if statement.sql.upper().split()[-2:] == ["AND", "CHAIN"] else []
                self.uncommitted, self.settings = [], dict(self._lasting_settings)
            elif action.verb == "set":
                self._set(action)
            elif self.in_transaction:
                self.uncommitted.append(action)
        return back_to

    def _follow_savepoint(self, statement: Statement, position: int) -> int | None:
        start = statement.sql[:9].upper()
        if not start.startswith(("SAVEPOINT", "ROLLBACK")):
            return None
        words = [token.value.lower() for token in tokenize(statement.sql, self._dialect)]
        if start == "SAVEPOINT":
            self._marks.append((f"savepoint {words[-1]}", position))
        elif "to" in words:
            return next((at for name, at in reversed(self._marks) if name == f"savepoint {words[-1]}"), None)
        return None

    def _set(self, action: Action) -> None:
        name, value = (action.name or "").lower(), action.options.get("value", "").strip("'\"").lower()
        if name == "all":
            self._lasting_settings, self.settings = {}, {}
        elif action.options.get("scope") != "global":
            self.settings = {**self.settings, name: value}
            if "local" not in action.options:
                self._lasting_settings[name] = value
                if not self.in_transaction:
                    self.outer_settings[name] = value


def _may_change_meaning(statement: Statement, action: Action) -> bool:
    if action.verb == "set":
        return not (action.name or "").endswith("timeout")
    return action.verb == "other" and statement.sql[:5].upper() not in ("GRANT", "REVOK", "ALTER")
