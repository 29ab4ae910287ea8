"""Lists the columns of tables by their names alone, which is far less to read than a schema."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection

from tschema.backends.base.client.connection import Connection


class Columns(ABC):
    #: Gives a schema, a table and a column in each row, for the tables that pass a condition in the place of `{}`.
    query: str
    #: How that condition names the schema, and the table.
    names: tuple[str, str]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @abstractmethod
    def own_schema(self) -> str:
        """Returns where the connection's unqualified names lead."""

    def of(self, schemas: Collection[str] = (), tables: Collection[str] = ()) -> dict[tuple[str, str], set[str]]:
        """Returns the columns, in lower case, by schema and table. Give schemas, tables or both."""
        chosen = zip(self.names, (schemas, tables), strict=True)
        condition = " AND ".join(f"{name} IN ({', '.join(['%s'] * len(values))})" for name, values in chosen if values)
        found = defaultdict(set)
        for schema, table, column in self._connection.query(self.query.format(condition), [*schemas, *tables]):
            found[schema, table].add((column or "").lower())
        return dict(found)
