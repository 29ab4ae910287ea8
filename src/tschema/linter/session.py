"""What the earlier statements of a change have left behind, apart from the schema."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tschema.backends.base.cost import effective
from tschema.linter import expressions
from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement


@dataclass
class Session:
    #: The tables and views that they created, by the names that those have now.
    new_tables: set[str] = field(default_factory=set)
    #: How often each table has been rewritten, in earlier changes too.
    rewrites: Counter[str | None] = field(default_factory=Counter)
    #: By table, the kind and the present name of everything else that they created.
    new_parts: dict[str | None, set[tuple[str | None, str | None]]] = field(default_factory=dict)
    in_transaction: bool = False
    #: The actions since the BEGIN that is still open.
    uncommitted: list[Action] = field(default_factory=list)
    #: The settings made outside any transaction, by lower-case name.
    outer_settings: dict[str, str] = field(default_factory=dict)
    #: The rules that report once for each change, and have.
    reported: set[str] = field(default_factory=set)
    _lasting_settings: dict[str, str] = field(default_factory=dict)
    _local_settings: dict[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> Mapping[str, str]:
        """Those in force, by lower-case name."""
        return self._lasting_settings | self._local_settings

    def follow(self, statement: Statement, actions: Sequence[Action], before: Schema) -> None:
        for action in effective(actions):
            if action.verb == "begin":
                self.in_transaction = True
            elif action.verb in ("commit", "rollback"):
                self.in_transaction = statement.sql.upper().split()[-2:] == ["AND", "CHAIN"]
                self.uncommitted, self._local_settings = [], {}
            elif action.verb == "set":
                self._set(action)
            elif self.in_transaction:
                self.uncommitted.append(action)
            if action.kind in ("table", "view"):
                self._follow_table(action)
            elif action.kind:
                self._follow_part(action)
            elif action.verb == "other":
                # The model holds no temporary table.
                temporary = expressions.created_table(statement.sql, before.dialect)
                if temporary and temporary not in before.tables:
                    self.new_tables.add(temporary)

    def _set(self, action: Action) -> None:
        name, value = (action.name or "").lower(), action.options.get("value", "").strip("'\"").lower()
        if name == "all":
            self._lasting_settings, self._local_settings = {}, {}
        elif "local" in action.options:
            self._local_settings[name] = value
        elif action.options.get("scope") != "global":
            self._lasting_settings[name] = value
            self._local_settings.pop(name, None)
            if not self.in_transaction:
                self.outer_settings[name] = value

    def _follow_table(self, action: Action) -> None:
        name = action.table or action.name or ""
        if action.verb == "create":
            self.new_tables.add(name)
        elif action.verb in ("drop", "rename"):
            parts = self.new_parts.pop(name, set())
            if action.verb == "rename" and action.after:
                self.new_parts[action.after.name] = parts
                if name in self.new_tables:
                    self.new_tables.add(action.after.name)
            self.new_tables.discard(name)

    def _follow_part(self, action: Action) -> None:
        parts, part = self.new_parts.setdefault(action.table, set()), (action.kind, action.name)
        if action.verb == "create" and action.before is None:
            parts.add(part)
        elif action.verb in ("drop", "rename") and part in parts:
            parts.remove(part)
            if action.verb == "rename":
                parts.add((action.kind, action.after.name if action.after else action.options.get("to")))
