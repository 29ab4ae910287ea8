"""`status`."""

from pathlib import Path

from tschema.api.common import as_target, is_index
from tschema.backends.base.client.target import Target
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
) -> Status:
    """Reports where the database stands against the latest version, or the one that is named. It only reads."""
    target = as_target(url)
    if is_index(target, store):
        from tschema.migration import index

        return index.status(target, schema_dir=schema_dir, version=version, release=release)
    from tschema.migration.status import status as run

    return run(target, Request(schema_dir=schema_dir, store=store, version=version, release=release), history)
