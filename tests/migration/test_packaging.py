"""The package as users get it, in an environment of its own and away from the checkout."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", [pytest.param("wheel", marks=pytest.mark.thorough), "git"])
def test_an_installed_copy_migrates(source, tmp_path):
    """From Git too, pip builds a wheel and installs that."""
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--quiet", ROOT, cwd=tmp_path)
        (requirement,) = tmp_path.glob("tschema-*.whl")
    venv.create(tmp_path / "env")
    programs = tmp_path / "env/bin"
    run(*pip, "--python", programs / "python", "install", "--quiet", "--no-compile", requirement, cwd=tmp_path)

    assert run(programs / "python", "-c", "import tschema; print(tschema.__file__)", cwd=tmp_path).startswith(
        str(tmp_path)
    )
    run(programs / "tschema", "migrate", "--url", "sqlite:dev.db", cwd=tmp_path)
    run(programs / "tschema", "diff", "--url", "sqlite:dev.db", cwd=tmp_path)
    run(programs / "tschema", "report", "postgresql", "-o", "report.html", cwd=tmp_path)
    run(programs / "temporal-sql-tool", "--version", cwd=tmp_path)


def test_the_version_flag_imports_no_driver_or_parser(cli):
    result = cli("--version", env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"psycopg", "mysql", "cassandra", "sqlite3", "postgast", "tschema.syntax", "yaml"})


def test_an_install_imports_neither_the_model_nor_a_parser(cli, postgresql):
    result = cli("migrate", "--url", postgresql.url, "--store", "temporal", env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert (result.code, "tschema.migration.runner" in imported) == (0, True)
    assert imported.isdisjoint({"tschema.model.schema", "tschema.backends.postgresql.grammar", "rich", "yaml"})
