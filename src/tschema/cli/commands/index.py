"""`create-index` and `drop-index`."""

from typing import Annotated

import typer

from tschema.cli.options import Url, target_of
from tschema.cli.output import printable, show
from tschema.cli.progress import show_progress
from tschema.cli.run_options import DryRun

IndexName = Annotated[
    str | None, typer.Option("--index", "-i", metavar="NAME", help="The index, if the URL does not end in its name.")
]


def create_index(context: typer.Context, url: Url = None, index: IndexName = None, dry_run: DryRun = False) -> None:
    """Create Temporal's Elasticsearch index, unless it exists.

    \b
    Example:
      tschema create-index --url http://localhost:9200/temporal_visibility_v1_dev
    """
    from tschema.api import index as api

    target = api.index_target(target_of(context, url), index)
    if dry_run:
        show(printable(f"Would create the index {target.database} on {target.address}, unless it exists."))
        return
    with show_progress():
        api.create_index(target)


def drop_index(context: typer.Context, url: Url = None, index: IndexName = None, dry_run: DryRun = False) -> None:
    """Drop one Elasticsearch index, with all its documents. It does not ask first.

    \b
    Example:
      tschema drop-index --url http://localhost:9200/temporal_visibility_v1_dev
    """
    from tschema.api import index as api

    target = api.index_target(target_of(context, url), index)
    if dry_run:
        show(printable(f"Would drop the index {target.database} on {target.address}."))
        return
    with show_progress():
        api.drop_index(target)
