"""Random histories of two tables with rows. Each statement is tried on a real server, and kept if that accepts it."""

import itertools

from tests.servers.database import fetch

FIRST = [
    "CREATE TABLE a (id int PRIMARY KEY, n int, m smallint DEFAULT 7, s varchar(20))",
    "CREATE TABLE b (id int PRIMARY KEY, n int, s varchar(20))",
    "INSERT INTO a VALUES (1, 15, 1, '10'), (2, NULL, 2, '20'), (3, 37, 3, NULL)",
    "INSERT INTO b VALUES (1, 1, '1'), (2, 2, '2')",
]
TYPES = ["smallint", "int", "bigint", "varchar(30)", "varchar(300)", "numeric(6,1)", "numeric(4,0)", "text", "char(9)"]
#: Each with its weight. `old` and `other` are columns that exist, and `new` is a name that may have existed before.
CLAUSES = {
    "ADD COLUMN {new} {type}": 3,
    "ADD COLUMN {new} {type} DEFAULT '{number}'": 2,
    "ADD COLUMN {new} numeric(6,1) NOT NULL DEFAULT 2.5": 1,
    "ADD COLUMN {new} bigint GENERATED ALWAYS AS ({old} + {number}) STORED": 5,
    "ADD COLUMN {new} int UNIQUE": 1,
    "DROP COLUMN {old}": 4,
    "ALTER COLUMN {old} SET DEFAULT '{number}'": 1,
    "ALTER COLUMN {old} DROP DEFAULT": 1,
    "ADD COLUMN {new} int CHECK ({new} > 0)": 0.5,
    "ADD CONSTRAINT {index} UNIQUE ({old})": 0.5,
    "ADD CONSTRAINT {index} FOREIGN KEY ({old}) REFERENCES a (id)": 1,
    "DROP CONSTRAINT {index}": 2,
}
OWN_CLAUSES = {
    "postgresql": {
        "ALTER COLUMN {old} TYPE {type}": 5,
        "ALTER COLUMN {old} TYPE bigint USING {other}::bigint * 2": 1,
        "ALTER COLUMN {old} SET NOT NULL": 1,
        "ALTER COLUMN {old} DROP NOT NULL": 1,
        "ADD COLUMN IF NOT EXISTS {old} int": 1,
        "ADD COLUMN {new} serial": 1,
        "ADD COLUMN {new} bigint GENERATED ALWAYS AS IDENTITY": 0.5,
        "ADD COLUMN {new} int DEFAULT floor(random() + 4)": 1,
        "ALTER COLUMN {old} TYPE {type} USING {old}::text::{type}": 2,
        'ALTER COLUMN {old} TYPE text COLLATE "C"': 0.5,
        "ALTER COLUMN {old} DROP EXPRESSION": 1,
        "DROP COLUMN IF EXISTS {new} CASCADE": 0.5,
    },
    "mysql": {
        "MODIFY {old} {type}": 5,
        "MODIFY COLUMN {old} {type} NOT NULL": 1,
        "ADD COLUMN {new} int AFTER {old}": 1,
        "ADD COLUMN {new} bigint AS ({old} * 2)": 1,
        "ADD INDEX {index} ({old})": 1,
        "MODIFY {old} {type} FIRST": 1,
        "MODIFY {old} {type} DEFAULT '{number}' COMMENT 'note'": 1,
        "MODIFY {old} varchar(40) CHARACTER SET latin1": 0.5,
        "CHANGE {old} {new} {type}": 1,
        "CHANGE {old} {old} {type}": 1,
        "ADD INDEX ({old})": 1,
        "ADD FULLTEXT INDEX {index} ({old})": 0.5,
        "RENAME INDEX {index} TO {table}_l": 1,
        "ALTER INDEX {index} INVISIBLE": 0.5,
        "CONVERT TO CHARACTER SET latin1": 0.3,
        "ENGINE = InnoDB": 0.3,
    },
}
STATEMENTS = {
    "ALTER TABLE {table} {clause}": 24,
    "ALTER TABLE {table} {clause}, {second}": 4,
    "CREATE INDEX {index} ON {table} ({old})": 3,
    "CREATE INDEX {index} ON {table} ({old}, {other})": 2,
    "CREATE INDEX {index} ON {table} (({old} + 1))": 2,
    "CREATE UNIQUE INDEX {index} ON {table} ({old})": 1,
    "CREATE INDEX {index} ON {table} ({old}) WHERE {other} IS NULL": 1,
    "CREATE INDEX ON {table} ({old})": 1,
    "DROP INDEX {index}{on}": 6,
    "CREATE VIEW v{table} AS SELECT {old} FROM {table}": 0.3,
    "DROP VIEW v{table}": 3,
    "COMMENT ON COLUMN {table}.{old} IS 'note'": 0.5,
    "UPDATE {table} SET {old} = id + {number}": 1,
    "ALTER TABLE {table} RENAME COLUMN {old} TO {new}": 1,
    "CREATE TABLE t{serial} (id int PRIMARY KEY)": 1,
    "CREATE TABLE t{serial} AS SELECT * FROM {table}": 0.5,
    "ALTER TABLE {table} ADD CONSTRAINT c{serial} CHECK ({old} <> '-1')": 0.5,
}


def generate(chance, database):
    """Versions by number. The database ends up as running them one by one leaves it."""
    connection, backend, serial = database.connect(), database.backend, itertools.count()
    for statement in FIRST:
        fetch(connection, statement)

    def pick(weights):
        return chance.choices(list(weights), list(weights.values()))[0]

    def draft():
        table = chance.choice("aaab")
        cursor = connection.cursor()
        cursor.execute(f"SELECT * FROM {table}")
        names = [column[0] for column in cursor.description if column[0] != "id"] or ["n"]
        cursor.fetchall()

        def fill(template, **more):
            # Later columns are likelier, so that statements build on each other.
            old = chance.choices(names, range(1, len(names) + 1))[0]
            return template.format(
                table=table, old=old, other=chance.choice(names), new=chance.choice("nmspqrtu"), serial=next(serial),
                type=chance.choice(TYPES), number=chance.randint(1, 9), index=f"{table}_{chance.choice('ijk')}",
                on=f" ON {table}" if backend == "mysql" else "", **more,
            )  # fmt: skip

        clause, second = (fill(pick(CLAUSES | OWN_CLAUSES[backend])) for _ in range(2))
        return fill(pick(STATEMENTS), clause=clause, second=second)

    def accepted():
        while True:
            try:
                fetch(connection, statement := draft())
            except Exception as error:
                if not getattr(error, "sqlstate", None):
                    raise
            else:
                return statement

    later = {f"1.{n}": [accepted() for _ in range(chance.randint(1, 4))] for n in range(1, chance.randint(4, 8))}
    return {"1.0": FIRST, **later}
