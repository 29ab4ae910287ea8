"""Turns the plain statement that a finding suggests into one that can run on a table in use."""

from collections.abc import Container, Sequence
from functools import cached_property

from tschema.backends import get_backend
from tschema.backends.base.parser import Parser
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement


def safe_script(sql: str, actions: Sequence[Action], before: Schema) -> str | None:
    """Returns a statement's safe form as text to paste, or None if it needs none or has none."""
    form = get_backend(before.dialect).safe_form(sql, actions, before)
    return "\n".join(f"{part.sql};" for part in form) if form else None


class Suggestions:
    """Follows one schema's suggestions in order, so that no two of them choose the same name."""

    def __init__(self, schema: Schema, wanted: bool) -> None:
        self._schema, self._wanted = schema, wanted
        #: The tables that the judged migration creates. They need no safe form, which could not run in its transaction.
        self.empty: Container[str | None] = ()
        #: The tables whose findings will be left out as old ones.
        self.untouched: Container[str] = ()

    def are_read(self, table: str) -> bool:
        """A rule with many findings asks first, since a safe form takes long to write."""
        return self._wanted and table not in self.untouched

    @cached_property
    def _parser(self) -> Parser:
        return get_backend(self._schema.dialect).parser(self._schema.copy())

    def safe(self, sql: str) -> str | None:
        """Returns the statement's safe form, if it has one. Only PostgreSQL's do."""
        if self._schema.dialect != "postgresql" or not self._wanted:
            return None
        actions = self._parser.apply(Statement(sql))
        safe = safe_script(sql, actions, self._schema)
        return f"{sql};" if safe and all(action.table in self.empty for action in actions) else safe

    def harmless(self, sql: str) -> str | None:
        """Returns the safe form on PostgreSQL, and elsewhere the statement, which is as gentle as the server gets."""
        return self.safe(sql) if self._schema.dialect == "postgresql" else f"{sql};"
