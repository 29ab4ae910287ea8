"""A database that tschema's parser follows statement by statement, so that the two can be held against each other."""

import re
from pathlib import Path

from tschema.backends import get_backend
from tschema.backends.url import parse_url
from tschema.compare.schemas import compare
from tschema.replay.replay import Replay
from tschema.syntax.splitter import split

BACKEND = get_backend("postgresql")
SCHEMAS = Path(__file__).with_name("schemas")


def statements(sql):
    return list(split(sql, "postgresql", "test.sql"))


def parsed(sql, start=None):
    return Replay("postgresql", start).run(statements(sql)).result()


def found(expected, actual):
    """All that a diff has to say about particular objects, in a form that reads well when a test fails."""
    comparison = compare(expected, actual)
    differences = [*comparison.differences, *(note.difference for note in comparison.notes if note.difference)]
    lines = [" ".join([each.change, each.kind, label(each), *each.attributes]) for each in differences]
    return lines + [f"unchecked {each.kind} {label(each)}" for each in comparison.unchecked]


def label(entry):
    return entry.name if entry.table in (None, entry.name) else f"{entry.table}.{entry.name}"


class Session:
    """One connection of tschema's own. Tests work inside a transaction that is rolled back."""

    def __init__(self, database):
        self.database = database
        self.connection = BACKEND.connect(parse_url(database.url))
        self.version = self.connection.driver.info.server_version // 10000

    def supported(self, sql):
        """Without the statements that a comment such as `-- from 15` above them keeps for newer servers."""
        needs = {each: re.match(r"from (\d+)", each.above) for each in statements(sql)}
        return "".join(f"{each.sql};\n" for each, need in needs.items() if not need or int(need[1]) <= self.version)

    def run(self, sql):
        for statement in statements(sql):
            self.connection.query(statement.sql)

    def inspect(self):
        return BACKEND.inspect(self.connection)

    def repair(self, expected, actual=None):
        """Runs the whole script, with nothing commented out."""
        comparison = compare(expected, actual or self.inspect())
        steps = BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)
        for step in steps:
            if step.sql:
                self.connection.query(step.sql)
        return steps
