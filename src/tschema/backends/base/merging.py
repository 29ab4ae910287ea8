"""What merging must ask a backend: what its ALTER TABLE can combine, and the cheapest way to build an index."""

from abc import ABC, abstractmethod

from tschema.model.action import Action
from tschema.model.schema import Schema


class Merging(ABC):
    #: Indexes are cheapest inside the ALTER TABLE that rebuilds the table. Otherwise they are built after it.
    indexes_inside: bool

    @abstractmethod
    def is_movable(self, action: Action, schema: Schema) -> bool:
        """Whether it is of a listed form, which reads and changes nothing but its own table. `schema` is before it."""

    @abstractmethod
    def index_form(self, sql: str) -> str:
        """A CREATE INDEX or DROP INDEX in its cheapest form: a clause or a statement."""

    @abstractmethod
    def leaves_rows(self, action: Action) -> bool:
        """Whether a change to a column leaves every stored value as it is, and needs no rewrite."""
