"""Makes up a history from the forms in `forms/`. Each statement is tried on a real server, and kept if that accepts it.

A form has a statement on each line, under a heading with its kind and its weight. `-- meanwhile` lets another form in
between, and what follows `-- next version` waits for that. The fields in braces are those of `_Author._fields`.
"""

import itertools
import re
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.histories.catalogs import Refused, refusals, send

#: Only failing statements read `zip`, and no trigger watches updates of `a`, so it does not matter when this runs. It
#: writes every row, which keeps their order in a PostgreSQL table.
FIX_ROWS = "UPDATE a SET zip = nullif(zip, 'n/a')"
COUNTERS = {
    "postgresql": "serial PRIMARY KEY",
    "mysql": "int AUTO_INCREMENT PRIMARY KEY",
    "sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT",
}
NUMBERS = ["smallint", "int", "bigint", "decimal(6,1)", "decimal(8,0)", "decimal(12,3)"]
TEXTS = ["varchar(30)", "varchar(300)", "text"]
NUMBER_NAMES, TEXT_NAMES = "cdefghmnp", "suw"
THOUSAND = ", ".join(f"({number})" for number in range(1, 1001))


@dataclass(frozen=True)
class Failure:
    version: str
    index: int
    #: What the file has at first. If the fixed file has the same, then it is the rows that are fixed.
    statement: str


@dataclass(frozen=True)
class History:
    #: The statements of each version, once fixed.
    versions: dict[str, list[str]]
    #: Where the database stands before the run that is judged.
    base: str
    failure: Failure | None

    @property
    def unfixed(self):
        versions = {version: list(statements) for version, statements in self.versions.items()}
        if self.failure:
            versions[self.failure.version][self.failure.index] = self.failure.statement
        return versions

    @property
    def fixes_rows(self):
        return bool(self.failure) and self.unfixed == self.versions

    def __str__(self):
        lines = []
        for version, statements in self.versions.items():
            lines.append(f"-- v{version}" + (", the base" if version == self.base else ""))
            for index, statement in enumerate(statements):
                if self.failure and (version, index) == (self.failure.version, self.failure.index):
                    lines.append(f"-- Fails at first: {self.failure.statement}")
                    lines += [f"-- By hand: {FIX_ROWS}"] * self.fixes_rows
                lines.append(f"{statement};".replace(THOUSAND, "(1), ..., (1000)"))
        return "\n".join(lines)


@cache
def forms(backend):
    """For each kind, the weight of each form."""
    kinds = defaultdict(dict)
    for name in ("all", backend):
        text = (Path(__file__).parent / "forms" / f"{name}.sql").read_text(encoding="utf-8")
        _, *parts = re.split(r"(?m)^-- (first|plain|wild|loosening|failing) ?([\d.]*).*\n", text)
        for kind, weight, form in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            kinds[kind][form.strip()] = float(weight or 1)
    return kinds


def generate(chance, database, wildness=None):
    """`database` is an empty one to try statements on. With a `wildness` of 0 there are only plain forms."""
    if wildness is None:
        wildness = chance.choice([0.1, 0.65])
    return _Author(chance, database, wildness).history()


class _Author:
    def __init__(self, chance, database, wildness):
        self.chance = chance
        self.database = database
        self.wildness = wildness
        self.forms = forms(database.backend)
        self.tables = chance.choice(["a", "aaab", "ab"])
        self.serials = itertools.count(11)
        self.failure = None
        #: The rest of the forms that go on in the next version.
        self.waiting = []
        # Those of the version that is being written.
        self.version, self.statements, self.connection, self.fails = "", [], None, False

    def history(self):
        names = [f"1.{number}" for number in range(self.chance.randint(4, 6))]
        base = self.chance.choice(["1.0"] * 5 + ["1.1"])
        fails = self.wildness and self.chance.random() < 0.25
        failing = fails and self.chance.choice(names[names.index(base) + 1 :])
        versions = {}
        for name in names:
            with closing(self.database.connect()) as self.connection:
                self.version, self.statements, self.fails = name, [], name == failing
                self._write_version()
                versions[name] = self.statements
        return History(versions, base, self.failure)

    def _write_version(self):
        if self.version == "1.0":
            for form in self.forms["first"]:
                for statement in form.format(counter=COUNTERS[self.database.backend]).splitlines():
                    send(self.connection, statement)
                    self.statements.append(statement)
        due, self.waiting = self.waiting, []
        for text in due:
            self._write(text)
        if self.fails and self.chance.random() < 0.3:
            # So that the failure comes while the connection holds something.
            self._write(self._draft("wild", having="-- meanwhile"))
        # What is skipped by mistake mostly stands alone in its version, or first.
        for _ in range(self.chance.randint(0 if self.statements else 1, 1 if self.statements else 3)):
            self._write_any()
        if self.fails:
            self._write_failure()
            if self.chance.random() < 0.5:
                self._write_any()

    def _write_any(self):
        kind = "wild" if self.chance.random() < self.wildness else "plain"
        if self.failure and self.chance.random() < 0.3:
            kind = "loosening"
        while not self._write(self._draft(kind)):
            kind = "plain" if kind == "loosening" else kind

    def _write(self, text):
        """False if the server refuses the first statement. A later one that it refuses is left out."""
        now, _, later = text.partition("\n-- next version\n")
        for number, line in enumerate(now.splitlines()):
            if line == "-- meanwhile":
                if self.fails and self.chance.random() < 0.7:
                    self._write_failure()
                elif self.chance.random() < 0.7:
                    self._write_any()
            elif not self._try(line):
                if number == 0:
                    return False
                if now.startswith("BEGIN\n"):
                    send(self.connection, "ROLLBACK")
                    del self.statements[-number:]
                    return False
        self.waiting += [later] if later else []
        return True

    def _write_failure(self):
        self.fails = False
        statement, *fixed = self._draft("failing").splitlines()
        if self._try(statement):
            return
        if not fixed:
            with closing(self.database.connect()) as other, suppress(Refused):
                send(other, FIX_ROWS)
        if self._try(fixed[0] if fixed else statement):
            self.failure = Failure(self.version, len(self.statements) - 1, statement)

    def _try(self, statement):
        try:
            send(self.connection, statement)
        except Refused:
            return False
        self.statements.append(statement)
        return True

    def _draft(self, kind, having=""):
        weights = {form: weight for form, weight in self.forms[kind].items() if having in form}
        return self.chance.choices(list(weights), list(weights.values()))[0].format(**self._fields())

    def _fields(self):
        choice, table = self.chance.choice, self.chance.choice(self.tables)
        names = [name for name in self._columns(table) if name != "id" and not name.startswith("zip")]
        is_mysql = self.database.backend == "mysql"

        def taken(initials):
            # Later columns are likelier, so that statements build on each other.
            fit = [name for name in names if name[0] in initials] or [initials[-1]]
            return self.chance.choices(fit, range(2, len(fit) + 2))[0]

        def free(pool):
            return choice([name for name in pool if name not in names] or pool)

        return {
            "t": table,
            "old": choice(names or ["n"]),
            "other": choice(names or ["n"]),
            "num": taken(NUMBER_NAMES),
            "str": taken(TEXT_NAMES),
            "new": free(NUMBER_NAMES),
            "newstr": free(TEXT_NAMES),
            "index": f"{table}_{choice('ijk')}",
            "constraint": f"{table}_{choice('xy')}",
            "on": f" ON {table}" * is_mysql,
            "on_a": " ON a" * is_mysql,
            "k": self.chance.randint(1, 9),
            "serial": next(self.serials),
            "number": choice(NUMBERS),
            "wide": choice(["bigint", "bigint", "decimal(24,3)"]),
            "text": choice(TEXTS),
            "type": choice([*NUMBERS, *TEXTS, "char(9)"]),
            "thousand": THOUSAND,
        }

    def _columns(self, table):
        with refusals(), closing(self.connection.cursor()) as cursor:
            cursor.execute(f"SELECT * FROM {table} LIMIT 0")
            cursor.fetchall()
            return [column[0] for column in cursor.description]
