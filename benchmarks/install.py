"""A fresh PostgreSQL install of each store, a run with nothing to do, and start-up."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import SCHEMA, TSCHEMA, best_of, measure, peer, show_ratios, version_files
from tests.servers.postgresql import PostgreSQL, programs
from tschema.files import read_statements

ROUNDS = 9
#: It is handed the statements already split, and records nothing.
BARE_INSTALL = """
import json, sys, psycopg
with psycopg.connect(sys.argv[1], autocommit=True) as connection:
    for statement in json.load(open(sys.argv[2])):
        connection.execute(statement)
"""
BARE_READ = """
import sys, psycopg
with psycopg.connect(sys.argv[1]) as connection:
    connection.execute("SELECT curr_version FROM schema_version").fetchone()
"""
EMPTY_TYPER = "import typer; app = typer.Typer(); app.command('empty')(lambda: None); app()"


def write_for_peers(store, folder):
    """Gives the files in order. Neither peer can run a concurrent index build in a transaction, or beside others."""
    for name in ("yoyo", "dbmate"):
        (folder / name).mkdir()
    files, everything, count = [], [], 0
    for number, paths in enumerate(version_files(store).values()):
        statements = [statement.sql for path in paths for statement in read_statements(path, "postgresql")]
        alone = any("CONCURRENTLY" in sql for sql in statements)
        (folder / f"yoyo/{number:03}.py").write_text(
            f"from yoyo import step\n__transactional__ = {not alone}\nsteps = [step(sql) for sql in {statements!r}]\n"
        )
        for group in [[sql] for sql in statements] if alone else filter(None, [statements]):
            count += 1
            heading = "-- migrate:up" + (" transaction:false" if alone else "")
            (folder / f"dbmate/{count:03}_step.sql").write_text(
                "\n".join([heading, ";\n".join(group), "-- migrate:down\n"])
            )
        files += paths
        everything += statements
    (folder / "statements.json").write_text(json.dumps(everything))
    return files


def installs(server, name, folder):
    files = write_for_peers(SCHEMA / "postgresql/v12" / name, folder)
    commands = {
        "tschema": lambda url: (TSCHEMA, "migrate", "--url", url, "--store", name),
        "a bare psycopg script": lambda url: (sys.executable, "-c", BARE_INSTALL, url, folder / "statements.json"),
        "yoyo-migrations": lambda url: (
            peer("yoyo"), "apply", "-b", "--no-config-file", "-d", url.replace(":", "+psycopg:", 1), folder / "yoyo"
        ),
        "psql": lambda url: (programs() / "psql", url, "-Xq", "-vON_ERROR_STOP=1", *(f"--file={f}" for f in files)),
        "dbmate": lambda url: (
            peer("dbmate"), "--url", f"{url}?sslmode=disable", "-d", folder / "dbmate", "--no-dump-schema", "migrate"
        ),
    }  # fmt: skip

    def fresh(command):
        with server.database() as database:
            run = measure(*command(database.url))
            assert database.tables() & {"executions", "executions_visibility"}
        return run

    return best_of(ROUNDS, {peer_name: lambda c=command: fresh(c) for peer_name, command in commands.items()})


def main():
    with PostgreSQL() as server:
        for name in ("temporal", "visibility"):
            with tempfile.TemporaryDirectory() as folder:
                show_ratios(f"fresh install of {name}", installs(server, name, Path(folder)))
        url = server.database().url
        measure(TSCHEMA, "migrate", "--url", url, "--store", "temporal")
        contenders = {
            "tschema": lambda: measure(TSCHEMA, "migrate", "--url", url),
            "a script that reads one row": lambda: measure(sys.executable, "-c", BARE_READ, url),
        }
        show_ratios("migrate with nothing to do", best_of(3 * ROUNDS, contenders))
    contenders = {
        "tschema": lambda: measure(TSCHEMA, "--version"),
        "an empty Typer command": lambda: measure(sys.executable, "-c", EMPTY_TYPER),
    }
    show_ratios("--version", best_of(3 * ROUNDS, contenders))


if __name__ == "__main__":
    main()
