import itertools

import pytest

import tschema
from tschema.backends import BACKENDS


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def lint(write):
    """Lints text as a whole schema; with `given`, as a migration of that schema."""
    runs = itertools.count()

    def lint(dialect, text, config="", given=None, **options):
        folder, suffix = next(runs), BACKENDS[dialect].suffix
        if given is not None:
            options["against"] = write(f"{folder}/given{suffix}", given)
        options = {"migration": None if given is not None else False} | options
        config = write(f"{folder}/tschema.yaml", config)
        return tschema.lint(write(f"{folder}/schema{suffix}", text), dialect=dialect, config=config, **options)

    return lint


@pytest.fixture
def versions(write):
    """`versions(sql, sql, ...)` gives a directory with versions 1.0, 1.1 and so on."""

    def versions(*texts):
        for number, text in enumerate(texts):
            manifest = (
                f'{{"CurrVersion": "1.{number}", "MinCompatibleVersion": "1.0", "Description": "Step {number}", '
                '"SchemaUpdateCqlFiles": ["change.sql"]}'
            )
            write(f"db/versioned/v1.{number}/manifest.json", manifest)
            path = write(f"db/versioned/v1.{number}/change.sql", text)
        return path.parents[2]

    return versions
