"""Partitioning. A table holds its method in `partition_by`, and the rest as SQL in two of its options."""

from collections.abc import Sequence
from dataclasses import dataclass

from tschema.backends.mysql.literals import quote
from tschema.model.table import Table
from tschema.syntax.clauses import read_integer, read_list, read_name
from tschema.syntax.cursor import Cursor

PARTITIONS, SUBPARTITIONS = "partitions", "subpartition_by"

_MOST_PARTITIONS = 8192


@dataclass(frozen=True, slots=True)
class Partition:
    name: str
    #: `LESS THAN` or `IN`; empty where rows are spread by a hash.
    comparison: str = ""
    values: str = ""

    def __str__(self) -> str:
        return f"PARTITION {quote(self.name)}" + (self.comparison and f" VALUES {self.comparison} ({self.values})")


def partitions_of(table: Table) -> list[Partition]:
    return parse_partitions(table.options.get(PARTITIONS, ""))


def parse_partitions(text: str) -> list[Partition]:
    return [_read_partition(item)[0] for item in Cursor.over(text, "mysql").items()]


def set_partitions(table: Table, partitions: Sequence[Partition]) -> None:
    table.options[PARTITIONS] = ", ".join(map(str, partitions))


def remove_partitioning(table: Table) -> None:
    table.partition_by = None
    table.options.pop(PARTITIONS, None)
    table.options.pop(SUBPARTITIONS, None)


def partitioning_sql(table: Table) -> str:
    below = f" SUBPARTITION BY {table.options[SUBPARTITIONS]}" if SUBPARTITIONS in table.options else ""
    return f"PARTITION BY {table.partition_by}{below} ({table.options[PARTITIONS]})"


def read_partitioning(cursor: Cursor, table: Table) -> None:
    """Reads what follows PARTITION BY into a table."""
    remove_partitioning(table)
    table.partition_by = _read_method(cursor)
    count = read_count(cursor) if cursor.accept("PARTITIONS") else 1
    below = _read_method(cursor) if cursor.accept("SUBPARTITION BY") else None
    parts_each = read_count(cursor) if cursor.accept("SUBPARTITIONS") else 1
    if cursor.peek(1) == "PARTITION":
        listed = [_read_partition(item) for item in read_list(cursor)]
        set_partitions(table, [partition for partition, _ in listed])
        parts_each = listed[0][1] or parts_each
    else:
        set_partitions(table, numbered(0, count))
    if below:
        table.options[SUBPARTITIONS] = f"{below} subpartitions {parts_each}"


def read_partitions(cursor: Cursor) -> list[Partition]:
    return [_read_partition(item)[0] for item in read_list(cursor)]


def read_count(cursor: Cursor) -> int:
    count = read_integer(cursor)
    return count if 0 < count <= _MOST_PARTITIONS else cursor.fail(f"from 1 to {_MOST_PARTITIONS} partitions")


def numbered(first: int, count: int) -> list[Partition]:
    return [Partition(f"p{number}") for number in range(first, first + count)]


def _read_method(cursor: Cursor) -> str:
    method = cursor.expect("RANGE COLUMNS", "RANGE", "LIST COLUMNS", "LIST", "LINEAR HASH", "HASH", "LINEAR KEY", "KEY")
    if cursor.accept("ALGORITHM ="):
        read_integer(cursor)
    return f"{method.lower()} ({cursor.group().source()})"


def _read_partition(cursor: Cursor) -> tuple[Partition, int]:
    """A partition, and how many subpartitions it lists."""
    cursor.expect("PARTITION")
    partition = Partition(read_name(cursor))
    if cursor.accept("VALUES"):
        comparison = cursor.expect("LESS THAN", "IN")
        partition = Partition(partition.name, comparison, cursor.accept("MAXVALUE") or cursor.group().source())
    cursor.until("(")
    return partition, 0 if cursor.done else len(read_list(cursor))
