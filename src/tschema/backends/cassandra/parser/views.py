"""A materialized view's definition. The model holds it as the view's query, in one spelling, key and order included."""

from dataclasses import dataclass, replace

from tschema.backends.cassandra.datatypes import cursor_over
from tschema.backends.cassandra.names import is_name, quote, read_names, read_qualified, stored_name, tidy
from tschema.backends.cassandra.options import Value
from tschema.backends.cassandra.parser import keys
from tschema.model.schema import Schema, View
from tschema.model.table import IndexKey, Table
from tschema.syntax.cursor import Cursor


@dataclass(frozen=True)
class Selection:
    """The parts of a materialized view's definition: its table, columns, condition and key."""

    #: Without a keyspace: a view is always in the same one as its table.
    table: str
    #: None for `*`, which takes in columns that are added later too.
    columns: tuple[str, ...] | None
    condition: str
    partition_key: tuple[str, ...]
    clustering_key: tuple[IndexKey, ...]

    @classmethod
    def of(cls, view: View) -> "Selection":
        return read_selection(cursor_over(view.query))[0]

    def names(self, table: Table) -> tuple[str, ...]:
        """The view's columns, sorted, as the server keeps no order."""
        return tuple(sorted(table.columns if self.columns is None else self.columns))

    def query(self) -> str:
        columns = "*" if self.columns is None else ", ".join(map(quote, sorted(self.columns)))
        key = keys.primary_key_clause(self.partition_key, self.clustering_key)
        order = f" WITH {keys.order_clause(self.clustering_key)}" if self.clustering_key else ""
        return f"SELECT {columns} FROM {quote(self.table)} WHERE {self.condition} {key}{order}"

    def renamed(self, old: str, new: str) -> "Selection":
        def rename(name: str) -> str:
            return new if name == old else name

        condition = self.condition
        for token in reversed(cursor_over(condition).tokens):
            if is_name(token) and stored_name(token) == old:
                condition = condition[: token.start] + quote(new) + condition[token.end :]
        return Selection(
            self.table,
            self.columns and tuple(map(rename, self.columns)),
            condition,
            tuple(map(rename, self.partition_key)),
            tuple(replace(key, column=rename(key.column or "")) for key in self.clustering_key),
        )


def read_selection(cursor: Cursor) -> tuple[Selection, dict[str, Value], dict[str, bool]]:
    """What follows AS, with the view's options and the order as far as it is stated."""
    cursor.expect("SELECT")
    columns = None if cursor.accept("*") else tuple(read_names(cursor.until("FROM")))
    cursor.expect("FROM")
    table = read_qualified(cursor)[1]
    cursor.expect("WHERE")
    condition = _read_condition(cursor.until("PRIMARY"))
    cursor.expect("PRIMARY KEY")
    partition, clustering = keys.read_primary_key(cursor)
    options, order = keys.read_with(cursor)
    return Selection(table, columns, condition, partition, keys.ordered(clustering, order)), options, order


def _read_condition(cursor: Cursor) -> str:
    """The server keeps no brackets around a relation."""
    relations: list[str] = []
    while not relations or cursor.accept("AND"):
        relation = cursor.until("AND")
        while relation.at("(") and (inside := relation.group()) and relation.done:
            relation = inside
        relations.append(tidy(relation))
    return " AND ".join(relations)


def beside(name: str, other: str) -> str:
    """Returns the model's name for something that is in the same keyspace as `other`."""
    keyspace, dot, _ = other.partition(".")
    return f"{keyspace}.{name}" if dot else name


def base_table(view: View) -> str:
    return beside(Selection.of(view).table, view.name)


def views_on(schema: Schema, table: str) -> list[View]:
    """Returns the materialized views that select from a table."""
    return [view for view in schema.views.values() if base_table(view) == table]
