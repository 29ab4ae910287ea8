"""Which tables a table descends from, as a partition or through INHERITS."""

from tschema.model.schema import Schema
from tschema.model.table import Table


def inherits_from(table: Table) -> list[str]:
    return table.options["inherits"].split(", ") if "inherits" in table.options else []


def parents(table: Table) -> list[str]:
    return [table.partition_of] if table.partition_of else inherits_from(table)


def ancestors(schema: Schema, name: str) -> list[Table]:
    """The nearest comes first."""
    line = [name] if name in schema.tables else []
    for member in line:
        line += [each for each in parents(schema.tables[member]) if each in schema.tables and each not in line]
    return [schema.tables[each] for each in line[1:]]
