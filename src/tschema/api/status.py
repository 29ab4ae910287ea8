"""`status`."""

from pathlib import Path

from tschema.api.common import as_target, is_index
from tschema.backends.base.client.target import Target
from tschema.errors import UsageError
from tschema.migration.request import Request
from tschema.migration.results import Status


def status(
    url: str | Target,
    *,
    schema_dir: str | Path | None = None,
    store: str | None = None,
    version: str | None = None,
    release: str | None = None,
    history: bool = False,
    config: str | Path | None = None,
    layout: str | None = None,
) -> Status:
    """Reports where the database stands against the latest version, or the one that is named. It only reads.

    `schema_dir` may be another tool's folder. `layout` names the tool where the files do not tell.
    """
    target = as_target(url)
    if schema_dir:
        from tschema.sources.folders import other_tools

        if folder := other_tools(schema_dir, config, layout):
            from tschema.migration import tool_status

            if release or store:
                raise UsageError(f"--release and --store are for Temporal's schemas, not for a {folder.title}")
            return tool_status.status(target, folder, version, history)
    if is_index(target, store):
        from tschema.migration import index

        return index.status(target, schema_dir=schema_dir, version=version, release=release)
    from tschema.migration.status import status as run

    return run(target, Request(schema_dir=schema_dir, store=store, version=version, release=release), history)
