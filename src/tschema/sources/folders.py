"""Opens a folder of migrations in whichever layout it has."""

import os
from dataclasses import replace
from pathlib import Path

from tschema.config.load import load_config
from tschema.errors import UsageError
from tschema.files import FilePath
from tschema.layouts.folder import MigrationFolder
from tschema.layouts.settings import LAYOUTS
from tschema.layouts.tool import ToolFolder
from tschema.layouts.versioned import SchemaDirectory, is_versioned
from tschema.model.sharing import once


def open_folder(path: FilePath, config: FilePath | None = None, layout: str | None = None) -> MigrationFolder:
    """`config` is the file that the user named, if any, and `layout` wins over what that says."""
    name = os.fspath(path)
    return other_tools(name, config, layout) or once(("directory", name), lambda: SchemaDirectory(name))


def other_tools(path: FilePath, config: FilePath | None = None, layout: str | None = None) -> ToolFolder | None:
    """Returns the folder if it is another tool's."""
    if layout and layout.lower() not in LAYOUTS:
        raise UsageError(f"there is no layout {layout!r}: choose from {', '.join(LAYOUTS)}")
    name = os.fspath(path)
    return once(("folder", name, str(config), layout), lambda: _recognised(name, config, layout))


def _recognised(path: str, config: FilePath | None, layout: str | None) -> ToolFolder | None:
    if not os.path.isdir(path) or is_versioned(Path(path)):  # noqa: PTH112 - Path raises on a very long name
        return None
    from tschema.layouts.recognise import tool_folder

    settings = load_config(config, [path]).migrations
    return tool_folder(Path(path), replace(settings, layout=layout.lower()) if layout else settings)
