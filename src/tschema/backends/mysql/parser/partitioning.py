"""The clauses of ALTER TABLE that work on partitions."""

from tschema.backends.mysql import partitions
from tschema.backends.mysql.parser.state import MysqlState
from tschema.model.action import Verb
from tschema.model.table import Table
from tschema.syntax.clauses import read_name
from tschema.syntax.cursor import Cursor


def alter_partitions(cursor: Cursor, table: Table, parser: MysqlState) -> tuple[Verb, dict[str, str]]:
    """Changes the table. Gives the verb and the options of the action: `partition` says what is done."""
    if cursor.accept("PARTITION BY"):
        partitions.read_partitioning(cursor, table)
        cursor.finish()
        return "alter", {"partition": "by"}
    if table.partition_by is None:
        parser.reading.refuse(f"{table.name} is not partitioned", table.name)
    word = cursor.take().key
    cursor.take()
    cursor.accept("NO_WRITE_TO_BINLOG", "LOCAL")
    held = partitions.partitions_of(table)
    options = {"partition": word.lower()}
    if word == "REMOVE":
        partitions.remove_partitioning(table)
        return "alter", options
    if word == "ADD" and cursor.accept("PARTITIONS"):
        held += partitions.numbered(len(held), partitions.read_count(cursor))
    elif word == "ADD":
        held += partitions.read_partitions(cursor)
    elif word == "COALESCE":
        held = held[: -partitions.read_count(cursor)]
    elif word in ("DROP", "REORGANIZE"):
        named = [read_name(item).lower() for item in cursor.until("INTO").items()]
        places = [at for at, partition in enumerate(held) if partition.name.lower() in named]
        if len(places) != len(named):
            parser.reading.refuse(f"{table.name} lacks a partition among {', '.join(named)}", table.name)
        held = [partition for partition in held if partition.name.lower() not in named]
        if cursor.accept("INTO"):
            first = min(places, default=0)
            held[first:first] = partitions.read_partitions(cursor)
    else:
        verbs: dict[str, Verb] = {"TRUNCATE": "truncate", "EXCHANGE": "update"}
        return verbs.get(word, "maintain"), options
    cursor.finish()
    if not held:
        parser.reading.refuse(f"{table.name} would have no partitions", table.name)
    if len({partition.name.lower() for partition in held}) != len(held):
        parser.reading.refuse(f"{table.name} has a partition of that name already", table.name)
    partitions.set_partitions(table, held)
    return "alter", options
