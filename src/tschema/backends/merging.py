"""What merging must ask a backend: how its ALTER TABLE combines changes, and the cheapest way to build an index."""

from abc import ABC, abstractmethod

from tschema.model.action import Action
from tschema.model.table import Column, Table


class Merging(ABC):
    #: Indexes are cheapest inside the ALTER TABLE that rebuilds the table. Otherwise they are built after it.
    indexes_inside: bool

    @abstractmethod
    def suits(self, table: Table) -> bool:
        """Whether changes to this table stay within it."""

    @abstractmethod
    def index_form(self, sql: str) -> str | None:
        """A CREATE INDEX or DROP INDEX in its cheapest form: a clause or a statement. None if it has none."""

    @abstractmethod
    def is_movable(self, action: Action) -> bool:
        """Whether a clause means the same in the company of others."""

    @abstractmethod
    def leaves_rows(self, action: Action) -> bool:
        """Whether a change to a column leaves every stored value as it is, and needs no rewrite."""

    @abstractmethod
    def widens(self, action: Action) -> bool:
        """Whether a change of type keeps every value exactly, so that a later one may start from before it."""

    @abstractmethod
    def as_addition(self, action: Action, column: Column) -> str | None:
        """A clause that adds the column as this change leaves it, if one can be written."""
