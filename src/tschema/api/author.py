"""`verify` and `new-version`: for those who write a schema. Neither needs a database."""

import os
from pathlib import Path

from tschema.author.draft import first_version, next_version
from tschema.author.results import NewVersionResult, VerifyResult
from tschema.author.verify import find_schemas, verify_schema
from tschema.errors import TschemaError
from tschema.model.version import Version
from tschema.sources.argument import Argument, choose_dialect, has_versions
from tschema.sources.config import load_config
from tschema.sources.directory import FULL_FILES, SchemaDirectory, find_entry

__all__ = ["NewVersionResult", "VerifyResult", "new_version", "verify"]


def verify(
    directory: str | os.PathLike[str], *, dialect: str | None = None, config: str | os.PathLike[str] | None = None
) -> VerifyResult:
    """Checks a schema directory, or every one beneath `directory`."""
    top, config_file = _named(directory), None if config is None else os.fspath(config)
    return VerifyResult(tuple(verify_schema(path, top, dialect, config_file) for path in find_schemas(top)))


def new_version(
    directory: str | os.PathLike[str],
    *,
    version: str | None = None,
    description: str | None = None,
    allow_empty: bool = False,
    dialect: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> NewVersionResult:
    """Makes the next version, with the statements that take the last one to the full file. It overwrites nothing."""
    root, number = _named(directory), None if version is None else Version.parse(version)
    full = next((file for name in FULL_FILES if (file := find_entry(root, name)).is_file()), None)
    if full and not has_versions(root):
        return first_version(full, choose_dialect([Argument(str(full), file=str(full))], dialect), number, description)
    found = SchemaDirectory(root)
    return next_version(
        found,
        choose_dialect([Argument(str(root), directory=found)], dialect),
        load_config(None if config is None else os.fspath(config), [root]),
        version=number,
        description=description,
        allow_empty=allow_empty,
    )


def _named(directory: str | os.PathLike[str]) -> Path:
    if not os.fspath(directory):
        raise TschemaError("the directory's name is empty: if it comes from a variable, check that the variable is set")
    return Path(directory)
