"""A run that finds part of its first version done, with no record of it: by an operator, or by a tool that crashed."""

import re
from dataclasses import replace

from tests.histories.trial import Trial

ADDS_COLUMN = re.compile(r"ALTER TABLE [ab] ADD COLUMN (?!IF )(\w+)")
CHANGES_ROWS = re.compile(r"\b(?:INSERT|UPDATE|DELETE|REPLACE|MERGE|CALL) ")
NEEDS_ONE_CONNECTION = re.compile(
    r"(?i)^(?:SET|PRAGMA|BEGIN|START|PREPARE)|TEMP|@|set_config|last_insert|currval|lastval"
)
BY_HAND, NOTHING = "by hand", "SELECT 1"


def done_by_hand(chance, history):
    """The history with some statements moved ahead of their version, or None if it has none that fit.

    They are a new column, alone or with all that comes before it. So the schema always shows that something was done.
    """
    places = [
        (version, index)
        for version, statements in list(history.versions.items())[1:]
        if any(map(CHANGES_ROWS.search, statements)) and not any(map(NEEDS_ONE_CONNECTION.search, statements))
        for index in range(len(statements))
        if _adds_new_column(statements, index)
    ]
    if history.failure or not places:
        return None
    chosen, last = chance.choice(places)
    first = chance.choice([0, last])
    versions = {}
    for version, statements in history.versions.items():
        if version == chosen:
            base, done = list(versions)[-1], statements[first : last + 1]
            versions[BY_HAND] = done
            statements = [*statements[:first], *[NOTHING] * len(done), *statements[last + 1 :]]
        versions[version] = statements
    return replace(history, versions=versions, base=base)


def _adds_new_column(statements, index):
    added = ADDS_COLUMN.match(statements[index])
    return added and not re.search(rf"\b{added[1]}\b|RENAME TO|RENAME TABLE|DROP TABLE", "\n".join(statements[:index]))


class TrialAfterHand(Trial):
    """`moved` is what `done_by_hand` made of `history`. The run may stop, so long as the end is right."""

    def __init__(self, history, moved, expected, database, folder):
        super().__init__(history, expected, database, folder)
        self.history = moved

    def _upgrade(self):
        self.database.execute(*self.history.versions[BY_HAND])
        error = self._migrate()
        if error:
            # The operator takes out of the file what was done by hand.
            self.counts["by-hand stops"] += 1
            self._write({version: self.history.versions[version] for version in self.files})
            error = self._migrate()
        self._judge_end(error)

    def _answer(self, question):
        self.counts["by-hand questions"] += 1
        done = {self.history.versions[version][index] == NOTHING for version, index in self._named(question)}
        return {(True,): "skip", (False,): "retry"}.get(tuple(done))
