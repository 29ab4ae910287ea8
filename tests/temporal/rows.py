"""Put rows into tables of any shape, and read them back."""

import json
import re
from collections import defaultdict
from contextlib import closing

from tests.servers.database import fetch

# Table, column, type and whether it is generated, for everything in the current database.
COLUMN_QUERIES = {
    "postgresql": """
        SELECT table_name::text, column_name::text, data_type::text, is_generated = 'ALWAYS'
        FROM information_schema.columns WHERE table_schema = current_schema()""",
    "mysql": """
        SELECT table_name, column_name, data_type, generation_expression <> ''
        FROM information_schema.columns WHERE table_schema = database()""",
    "sqlite": """
        SELECT t.name, c.name, c.type, c.hidden > 0 FROM pragma_table_list t, pragma_table_xinfo(t.name) c
        WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'""",
    "cassandra": """
        SELECT table_name, column_name, type, (boolean) false
        FROM system_schema.columns WHERE keyspace_name = '{name}'""",
}
BOOKKEEPING = re.compile(r"schema_version|schema_update_history|tschema_\w+")
BYTES = {"postgresql": r"'\x{:032x}'", "mysql": "x'{:032x}'", "sqlite": "x'{:032x}'", "cassandra": "0x{:032x}"}
# The first pattern that matches a type gives its literal, with {0} for the number of the row.
LITERALS = {
    r"map<bigint, blob>": "{{{0}: 0x01}}",
    r"map<text, blob>": "{{'key {0}': 0x01}}",
    r"map<text, bigint>": "{{'key': {0}}}",
    r"set<uuid>": "{{00000000-0000-4000-8000-{0:012}}}",
    r"list<": "[{{encoding_type: 'Proto3', version: {0}, data: 0x01}}]",
    r"uuid": "00000000-0000-4000-8000-{0:012}",
    r"inet": "'192.0.2.{0}'",
    r"bool": "true",
    r"time": "'2024-01-02 03:04:{0:02}'",
    r"char|text": "'row {0}'",
    r"int": "{0}",
}


def columns(database, generated=False):
    """For each table, the types of its ordinary columns, or of its generated ones."""
    found = defaultdict(dict)
    for table, column, type_, is_generated in database.query(
        COLUMN_QUERIES[database.backend].format(name=database.name)
    ):
        if bool(is_generated) == generated and not BOOKKEEPING.fullmatch(table):
            found[table][column] = type_.lower()
    return dict(found)


def text(value):
    return "'" + value.replace("'", "''") + "'"


def literal(backend, column, type_, number):
    if column == "search_attributes":
        return text(json.dumps({"Keyword01": f"row {number}", "BuildIds": [f"build {number}"]}))
    if re.match(r"\w*(blob|binary|bytea)", type_):
        return BYTES[backend].format(number)
    return next(form for pattern, form in LITERALS.items() if re.search(pattern, type_)).format(number)


def insert(table, values):
    return f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join(values.values())})"


def add_row_to_each_table(database, number):
    """Insert rows with a value in every column. `number`, from 1 to 59, tells them from those of other calls."""
    statements = []
    for table, types in columns(database).items():
        values = {column: literal(database.backend, column, type_, number) for column, type_ in types.items()}
        if table.endswith("_partition_status"):  # A check constraint allows a single row.
            statements.append(f"DELETE FROM {table}")
            values["id"] = "0"
        statements.append(insert(table, values))
    database.execute(*statements)


def query_all(database, statements):
    """The rows of each statement. They share a connection, as opening one takes far longer than a small query."""
    if database.backend == "cassandra":
        return [database.query(statement) for statement in statements]
    with closing(database.connect()) as connection:
        return [fetch(connection, statement) for statement in statements]


def read_rows(database):
    """For each table, its rows as dictionaries of the ordinary columns."""
    tables = columns(database)
    results = query_all(database, [f"SELECT {', '.join(names)} FROM {table}" for table, names in tables.items()])
    return {
        table: [dict(zip(names, row, strict=True)) for row in rows]
        for (table, names), rows in zip(tables.items(), results, strict=True)
    }


def insert_run(run_id, attributes, table="executions_visibility"):
    """The statement that records a run with these search attributes, as the server would."""
    values = {"namespace_id": "default", "run_id": run_id}
    if attributes is not None:
        values["search_attributes"] = json.dumps(attributes, ensure_ascii=False)
    statement = {column: text(value) for column, value in values.items()}
    if table == "executions_visibility":
        started = "'2024-01-02 03:04:05'"
        statement |= {"start_time": started, "execution_time": started, "status": "1", "encoding": "'Proto3'"}
        statement |= {"workflow_id": "'order-1'", "workflow_type_name": "'Order'"}
    return insert(table, statement)
