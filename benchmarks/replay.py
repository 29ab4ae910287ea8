"""What ten times the input costs lint and a dry run, where each statement could have to read the whole schema."""

import tempfile
from pathlib import Path

from benchmarks.harness import TSCHEMA, measure
from tests.migration.support import write_versions
from tests.servers.postgresql import PostgreSQL

SIZES = (100, 1000)


def table(n):
    return f"CREATE TABLE t{n} (id int PRIMARY KEY, a int, b int)"


def with_settings(n):
    return ["SET lock_timeout = '1s'"] * (n % 2) + [table(n)]


def with_functions(n):
    return ["SET search_path = public"] * (n % 2) + [
        table(n),
        f"CREATE FUNCTION f{n}() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1'",
        f"CREATE DOMAIN d{n} AS int",
        f"ALTER TABLE t{n} ADD c int DEFAULT f{n}()",
        f"INSERT INTO t{n} (id) VALUES (1)",
    ]


def lint_renames(dialect, size):
    first = [sql for n in range(size) for sql in (table(n), f"CREATE VIEW v{n} AS SELECT id, a FROM t{n}")]
    renames = [f"ALTER TABLE t{n} RENAME COLUMN a TO c" for n in range(size)]
    with tempfile.TemporaryDirectory() as folder:
        files = write_versions(Path(folder), {"1.0": first, "1.1": renames})
        return measure(TSCHEMA, "lint", files, "--dialect", dialect, "--since", "1.0", codes=(0, 2))


def dry_run(server, version, size):
    """The last version rewrites a table that has rows, so the planner looks for something to merge."""
    versions = [
        ["CREATE TABLE big (id int PRIMARY KEY, a int)", "INSERT INTO big VALUES (1, 1)"],
        *map(version, range(size)),
        ["ALTER TABLE big ALTER COLUMN a TYPE bigint"],
    ]
    with tempfile.TemporaryDirectory() as folder, server.database() as database:
        files = write_versions(Path(folder), {f"1.{n}": statements for n, statements in enumerate(versions)})
        migrate = (TSCHEMA, "migrate", "--url", database.url, "-d", files)
        measure(*migrate, "-v", "1.0")
        return measure(*migrate, "--dry-run")


def show(title, run, *arguments):
    small, large = (run(*arguments, size).cpu_seconds for size in SIZES)
    print(f"{title}: {small:.2f} s and {large:.2f} s, {large / small:.1f} times", flush=True)


def main():
    print("Processor time for {} and for {} tables or versions.".format(*SIZES))
    for dialect in ("postgresql", "mysql", "sqlite"):
        show(f"lint of a renamed column under each view, {dialect}", lint_renames, dialect)
    with PostgreSQL() as server:
        show("dry run of versions with settings", dry_run, server, with_settings)
        show("dry run of versions with functions and domains", dry_run, server, with_functions)
