"""`verify` and `new-version`: for those who write a schema. Neither needs a database."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tschema.api.common import as_names
from tschema.author.draft import first_version, next_version
from tschema.author.results import NewVersionResult, VerifyResult
from tschema.author.verify import find_schemas, verify_schema
from tschema.config.load import load_config
from tschema.errors import FileError, UsageError
from tschema.files import FilePath
from tschema.layouts.versioned import SchemaDirectory, full_file_in
from tschema.model.version import Version
from tschema.sources.argument import Argument, choose_dialect, has_versions
from tschema.sources.folders import other_tools

__all__ = ["NewVersionResult", "VerifyResult", "new_version", "verify"]


def verify(
    directory: FilePath,
    *,
    dialect: str | None = None,
    config: FilePath | None = None,
    privileges: bool | None = None,
    temporal_tool: bool = False,
    layout: str | None = None,
) -> VerifyResult:
    """Checks a schema directory, every one beneath `directory`, or another tool's folder.

    With `temporal_tool`, Temporal's own tools must be able to run it, as they must for Temporal's schemas in any case.
    """
    top, config_file = _named(directory), None if config is None else os.fspath(config)
    paths = find_schemas(top, config_file, layout)
    return VerifyResult(
        tuple(verify_schema(path, top, dialect, config_file, privileges, temporal_tool, layout) for path in paths)
    )


def new_version(
    directory: FilePath,
    *,
    version: str | None = None,
    description: str | None = None,
    allow_empty: bool = False,
    rename: Mapping[str, str] | Sequence[str] = (),
    drop: Sequence[str] = (),
    dialect: str | None = None,
    config: FilePath | None = None,
) -> NewVersionResult:
    """Makes the next version, with the statements that take the last one to the full file. It overwrites nothing.

    `rename` maps old names to new ones, or lists them as `OLD=NEW`. `drop` names what is dropped, and not renamed.
    """
    renames, drops = _pairs(rename), as_names(drop)
    root, number = _named(directory), None if version is None else Version.parse(version)
    if root.is_file():
        raise FileError(f"this is a file: name its directory, as in `tschema new-version {root.parent}`", str(root))
    if (folder := other_tools(root, config)) and (folder.layout != "plain" or not full_file_in(root)):
        raise folder.refusal()
    if root.is_dir() and not has_versions(root):
        if not (full := full_file_in(root)):
            raise FileError("holds no schema yet: write the whole schema in schema.sql there, or schema.cql", str(root))
        if renames or drops:
            raise FileError("has no version yet, so there is nothing to rename or drop", str(root))
        return first_version(full, choose_dialect([Argument(str(full), file=str(full))], dialect), number, description)
    found = SchemaDirectory(root)
    return next_version(
        found,
        choose_dialect([Argument(str(root), directory=found)], dialect),
        load_config(config, [root]),
        version=number,
        description=description,
        allow_empty=allow_empty,
        renames=renames,
        drops=drops,
    )


def _pairs(rename: Mapping[str, str] | Sequence[str]) -> list[tuple[str, str]]:
    pairs = (
        list(rename.items()) if isinstance(rename, Mapping) else [each.partition("=")[::2] for each in as_names(rename)]
    )
    for old, new in pairs:
        if not (old and new):
            raise UsageError(f"--rename {old or new} lacks a name: write OLD=NEW, as in users.mail=email")
    return pairs


def _named(directory: FilePath) -> Path:
    if not os.fspath(directory):
        raise UsageError("the directory's name is empty: if it comes from a variable, check that the variable is set")
    return Path(directory)
