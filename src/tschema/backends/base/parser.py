"""What every backend's parser shares: it keeps a schema, and changes it as the server would for each statement."""

from abc import ABC, abstractmethod

from tschema.model.action import Action
from tschema.model.schema import Schema, Unchecked
from tschema.model.statement import Statement
from tschema.syntax.lexer import SyntaxProblem


class NotUnderstood(Exception):
    """The statement may well be valid, but the model cannot follow it. `table` is the one that it may have changed."""

    def __init__(self, reason: str, table: str | None = None) -> None:
        super().__init__(reason)
        self.table = table


class Parser(ABC):
    """Starts from an empty schema, or carries on from one that was parsed or inspected before."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def apply(self, statement: Statement) -> list[Action]:
        """What the statement does. One that cannot be followed is listed in `schema.unchecked`, and is opaque."""
        table, location, unparsable = None, statement.location, True
        try:
            return self.replay(statement)
        except NotUnderstood as error:
            reason, table, unparsable = str(error), error.table, False
        except SyntaxProblem as error:
            reason, location = str(error), statement.locate(error.offset)
        except RecursionError:
            reason = "an expression is nested too deeply to follow"
        opening = statement.opening
        self.schema.unchecked.append(Unchecked("statement", reason, table, opening, location, unparsable))
        return [Action("opaque", table=table)]

    @abstractmethod
    def replay(self, statement: Statement) -> list[Action]:
        """Changes `self.schema`. Raises SyntaxProblem for invalid text, and NotUnderstood for what it cannot follow."""
