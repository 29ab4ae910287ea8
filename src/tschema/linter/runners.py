"""What lint knows of each tool that runs a folder: its transactions, and what it does about a changed history."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

from tschema.backends import get_backend
from tschema.errors import FileError
from tschema.files import SETTINGS_LIMIT, read_text
from tschema.layouts.folder import MigrationFolder
from tschema.layouts.part import Part
from tschema.layouts.plain import SQL_MIGRATE
from tschema.layouts.tool import ToolFolder
from tschema.linter.finding import Finding
from tschema.replay.session import Wrapping
from tschema.syntax.lexer import SyntaxProblem, has_word, opening_words
from tschema.syntax.splitter import split

_NEXT = "-- In the next migration:"
_BUILDS = re.compile(r"(?:(?:CREATE|DROP) (?:UNIQUE )?INDEX CONCURRENTLY|REINDEX) ")
#: The statements for which Flyway runs a file with no transaction. REINDEX ... CONCURRENTLY is not among them.
_SET_APART = re.compile(
    r"(?:CREATE|DROP) (?:DATABASE|TABLESPACE|SUBSCRIPTION|(?:UNIQUE )?INDEX CONCURRENTLY) |ALTER SYSTEM |VACUUM "
    r"|REINDEX (?:VERBOSE )?(?:SCHEMA|DATABASE|SYSTEM) |DISCARD ALL |PRAGMA FOREIGN_KEYS "
)
_MAY_BE_SET_APART = re.compile("(?i)concurrently|vacuum|reindex|discard|pragma|system|database|tablespace|subscription")
_BEGINS = re.compile(r"(?im)^[ \t]*BEGIN(?:\s+(?:DEFERRED|IMMEDIATE|EXCLUSIVE))?(?:\s+TRANSACTION)?\s*;")
#: The rules whose fix is to end a transaction, even where they give no SQL.
_ABOUT_TRANSACTIONS = ("pg-needs-autocommit", "pg-validating-constraint", "pg-blocking-index")


@dataclass(frozen=True)
class Runner:
    #: How it comes to have a transaction around a file, and how a statement gets out of that.
    wraps: str = ""
    way_out: str = ""
    #: What else a concurrent build needs.
    for_concurrency: str = ""
    #: What to say on SQLite, where that differs.
    on_sqlite: str = ""
    #: It sends a file as one string, so that only a file's single statement runs outside a transaction.
    one_string: bool = False
    #: What it does with a migration that sorts before one that it has applied.
    when_late: str = "A database that has the later one may skip it, or run it in another order than a new one does."
    runs_late: bool = False
    #: It notices a changed comment, or a changed name after the number. One that is not known may.
    checks_text: bool = True
    checks_name: bool = True
    may_go_by_name: bool = False

    def advise(self, finding: Finding, dialect: str, wrapping: Wrapping | None) -> Finding:
        """Fits a finding's fix and SQL to this runner. `wrapping` is that of its file, if it is on a statement."""
        if dialect == "sqlite":
            is_stuck = finding.name in ("foreign_keys", "wrapped") and wrapping not in (None, Wrapping.NONE)
            return replace(finding, fix=f"{finding.fix} {self.on_sqlite or self._advice}") if is_stuck else finding
        statements = [each.sql for each in split(finding.sql or "", dialect)] if dialect == "postgresql" else []
        is_slow = any(map(_stands_alone, statements))
        if not self.way_out or not (is_slow or (finding.rule in _ABOUT_TRANSACTIONS and wrapping is not Wrapping.NONE)):
            return finding
        advice = [self._advice] if self.one_string or wrapping is not Wrapping.NONE else []
        if has_word(f"{finding.sql} {finding.detail}", "concurrently"):
            advice.append(self.for_concurrency)
        sql = _in_migrations(statements) if self.one_string and is_slow else finding.sql
        return replace(finding, fix=" ".join(filter(None, (finding.fix, *advice))), sql=sql)

    @property
    def _advice(self) -> str:
        return f"{self.wraps}: {self.way_out}."


_OWN = Runner(when_late="A database whose version is later never runs it.", checks_name=False)
_IN_ANOTHER_ORDER = "A database that has the later one runs the two in another order than a new one does."
_RUNNERS = {
    "flyway": Runner(
        "Flyway runs each file in a transaction",
        "put executeInTransaction=false in a file of the same name that ends in .sql.conf",
        "From Flyway 9, also set flyway.postgresql.transactional.lock=false, or CONCURRENTLY waits forever.",
        when_late="Unless outOfOrder is set, Flyway refuses a database that has the later one.",
    ),
    "golang-migrate": Runner(
        "golang-migrate sends a file as one string, which is one transaction",
        "give the statement a migration of its own",
        on_sqlite="golang-migrate runs each file in a transaction, unless its URL has x-no-tx-wrap=true.",
        one_string=True,
        when_late="On a database that has the later one, golang-migrate skips it without a word.",
        checks_text=False,
        checks_name=False,
    ),
    "goose": Runner(
        "goose runs each file in a transaction",
        "begin the file with the line `-- +goose NO TRANSACTION`",
        when_late="Without -allow-missing, goose refuses a database that has the later one.",
        checks_text=False,
        checks_name=False,
    ),
    "dbmate": Runner(
        "dbmate runs each file in a transaction, and sends it as one string",
        "give the statement a migration of its own, which begins `-- migrate:up transaction:false`",
        on_sqlite="dbmate runs each file in a transaction: begin it `-- migrate:up transaction:false`.",
        one_string=True,
        when_late=_IN_ANOTHER_ORDER,
        runs_late=True,
        checks_text=False,
        checks_name=False,
    ),
    "prisma": Runner(
        "Prisma may send a file as one string, which is one transaction",
        "give the statement a migration of its own",
        one_string=True,
        when_late=_IN_ANOTHER_ORDER,
        runs_late=True,
    ),
}
_UNKNOWN = Runner(may_go_by_name=True)
_WRAPS = "The runner puts each file in a transaction"
_TOLD = replace(_UNKNOWN, wraps=_WRAPS, way_out="move the statement to a file that it is told to run without one")
_SQL_MIGRATE = replace(
    _UNKNOWN, wraps="sql-migrate runs each file in a transaction", way_out="begin it `-- +migrate Up notransaction`"
)
#: The runners of a plain folder that leave a file of their own in it.
_BY_FILE = {
    "atlas.sum": Runner(_WRAPS, "begin the file with `-- atlas:txmode none` and an empty line"),
    "meta/_journal.json": Runner(
        "Drizzle runs all migrations in one transaction", "run the SQL by hand, before the release", may_go_by_name=True
    ),
}


def runner_of(folder: MigrationFolder) -> Runner:
    if not isinstance(folder, ToolFolder):
        return _OWN
    transaction = folder.settings.transaction
    known = next((each for file, each in _BY_FILE.items() if file in folder.names), None)
    runner = _RUNNERS.get(folder.layout) or known or _by_marker(folder) or runner_for_files(transaction)
    return replace(runner, way_out="") if transaction is False else runner


def _by_marker(folder: ToolFolder) -> Runner | None:
    """sql-migrate wants its marker in every file, so one tells."""
    with suppress(FileError):  # The replay reports it.
        if folder.versions and SQL_MIGRATE.search(folder.read(folder.script_of(folder.versions[0]).name)):
            return _SQL_MIGRATE
    return None


def as_practised(folder: MigrationFolder, dialect: str) -> MigrationFolder:
    """Returns the folder with the setting that its files give away.

    SQLite refuses a BEGIN in a transaction. Whoever wrote a second file with one has set x-no-tx-wrap.
    """
    if not isinstance(folder, ToolFolder) or (folder.layout, dialect) != ("golang-migrate", "sqlite"):
        return folder
    parts = (part for version in folder.versions for part in folder.parts(version, dialect))
    beginning = (part for part in parts if _BEGINS.search(part.text))
    if folder.settings.transaction is not None or len(list(islice(beginning, 2))) < 2:
        return folder
    return type(folder)(folder.path, folder.names, replace(folder.settings, transaction=False), folder.read)


def runner_for_files(transaction: bool | None) -> Runner:
    """Returns a runner of which only what tschema.yaml says is known."""
    return _TOLD if transaction else _UNKNOWN


def stated_wrapping(dialect: str, transaction: bool | None) -> Wrapping:
    return Wrapping.UNTIL_COMMIT if transaction and get_backend(dialect).transactional_ddl else Wrapping.NONE


def wrapping_of(folder: ToolFolder, part: Part) -> Wrapping:
    """Returns the transaction in which a folder's runner puts a part of a migration."""
    layout, stated = folder.layout, folder.settings.transaction
    asked = stated if part.transaction is None else part.transaction
    is_one_string = _RUNNERS.get(layout, _UNKNOWN).one_string and part.dialect == "postgresql"
    if is_one_string and stated is not False and len(_openings(part)) > 1 and (stated or not _is_split(folder)):
        return Wrapping.THROUGHOUT
    if layout == "flyway" and part.transaction is None and any(_is_set_apart(part)):
        return Wrapping.NONE
    if layout == "plain" and asked is None and _steps_out(part):
        return stated_wrapping(part.dialect, True)
    usual = layout in ("flyway", "goose", "dbmate") or (layout, part.dialect) == ("golang-migrate", "sqlite")
    # Nothing puts a transaction around a string of one statement.
    is_bare = is_one_string and not usual
    return stated_wrapping(part.dialect, not is_bare and (usual if asked is None else asked))


def _steps_out(part: Part) -> bool:
    """A file that commits before any BEGIN, and then goes on, is written for a runner that has begun."""
    verbs = [opening.partition(" ")[0] for opening in _openings(part)] if has_word(part.text, "commit") else []
    return next((verb for verb in verbs[:-1] if verb in ("BEGIN", "START", "COMMIT")), None) == "COMMIT"


def is_mixed(folder: ToolFolder, part: Part) -> bool:
    """Whether Flyway would keep only some of a file's statements out of a transaction."""
    is_left_to_flyway = part.transaction is None and folder.settings.transaction is not False
    return is_left_to_flyway and len({*_is_set_apart(part)}) > 1


def _is_set_apart(part: Part) -> list[bool]:
    may_be = part.dialect != "mysql" and _MAY_BE_SET_APART.search(part.text)
    return [bool(_SET_APART.match(opening)) for opening in _openings(part)] if may_be else []


def _openings(part: Part) -> list[str]:
    openings = []
    with suppress(FileError, SyntaxProblem):  # The replay reports it.
        for statement in part.statements():
            openings.append(opening_words(statement.sql, part.dialect, count=5))
    return openings


def _is_split(folder: ToolFolder) -> bool:
    """From 7.4, Prisma sends statements one by one. A range such as ^7.0.0 may mean that, so any 7 counts."""
    for parent in folder.path.resolve().parents if folder.layout == "prisma" else ():
        if found := re.match(r"[~^>=v ]*([0-9]{1,9})", _prisma_in(parent / "package.json")):
            return int(found[1]) >= 7
    return False


def _prisma_in(file: Path) -> str:
    with suppress(FileError, ValueError, RecursionError, AttributeError, TypeError):
        package = json.loads(read_text(file, SETTINGS_LIMIT))
        return str({**package.get("dependencies", {}), **package.get("devDependencies", {})}.get("prisma", ""))
    return ""


def _stands_alone(sql: str) -> bool:
    """Whether a statement of a safe form takes long, and so must not share a transaction with one that locks."""
    return bool(_BUILDS.match(opening_words(sql, "postgresql"))) or (
        sql.startswith("ALTER ") and (" VALIDATE CONSTRAINT " in sql or sql.upper().endswith(" CONCURRENTLY"))
    )


def _in_migrations(statements: list[str]) -> str:
    migrations: list[str] = []
    for alone, group in groupby(statements, _stands_alone):
        lines = [f"{sql};" for sql in group]
        migrations += lines if alone else ["\n".join(lines)]
    return f"\n{_NEXT}\n".join(migrations)
