"""`diff`."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tschema.cli.fleet_options import FleetOptions, members_of
from tschema.cli.groups import Keywords
from tschema.cli.options import (
    ConfigFile,
    DialectName,
    Layout,
    Namespaces,
    Privileges,
    SchemaDir,
    StoreName,
    Url,
    choice_option,
    given_url,
    optional_target,
    source_of,
)
from tschema.cli.output import (
    EXIT_CHECK_FAILED,
    EXIT_FAILED,
    has_colour,
    say_error,
    say_warning,
    show,
    show_json,
    show_script,
    show_verbatim,
)
from tschema.cli.progress import show_warnings
from tschema.errors import UsageError

if TYPE_CHECKING:
    from tschema.drift.result import DiffResult


class DiffFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    github = "github"
    sql = "sql"


def diff(
    context: typer.Context,
    expected: Annotated[
        str | None,
        typer.Argument(
            metavar="[EXPECTED]", help="What there should be. Default: the version that the database records."
        ),
    ] = None,
    actual: Annotated[
        str | None, typer.Argument(metavar="[ACTUAL]", help="What there is. Default: the database at --url.")
    ] = None,
    *,
    url: Url = None,
    fleet: FleetOptions,
    schema_dir: SchemaDir = None,
    store: StoreName = None,
    dialect: DialectName = None,
    layout: Layout = None,
    schemas: Namespaces = None,
    config: ConfigFile = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="PATTERN", help="Hide objects: tmp_*, orders.note, index:*_old. Repeatable."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if anything is unchecked, too.")] = False,
    column_order: Annotated[bool, typer.Option("--column-order", help="Count the order of columns as drift.")] = False,
    privileges: Privileges = None,
    output: Annotated[
        DiffFormat, choice_option("--format", DiffFormat, help="sql prints a repair script.")
    ] = DiffFormat.text,
) -> None:
    """Show how a schema has drifted from what it should be. It only reads.

    A source is a URL, a DDL file or dump, - for standard input, a directory of versions with an optional @VERSION, or a
    bundled name. Exits with 0 if there is no drift, 2 if there is, and 1 if it could not tell.

    \b
    Example:
      tschema diff sqlite/v3/temporal@0.11 sqlite/v3/temporal
    """
    from tschema.api.diff import diff as run

    options: Keywords = {
        "expected": expected and source_of(context, expected), "schema_dir": schema_dir, "store": store,
        "dialect": dialect, "schemas": schemas or (), "config": config, "ignore": ignore or (),
        "column_order": column_order, "privileges": privileges, "layout": layout,
    }  # fmt: skip
    if members := members_of(context, url, fleet, "a second source" if actual is not None else ""):
        from tschema.cli.fleet import run_on

        if output == DiffFormat.sql:
            raise UsageError("a repair script is for one database: name that with --url")
        run_on(members, fleet, output, "diff", strict=strict, **options)
    if actual is not None and given_url(context, url):
        say_warning("--url is not used when two sources are named")
    with show_warnings():
        live = optional_target(context, url) if actual is None else None
        result = run(actual=actual and source_of(context, actual), url=live, **options)
    if output == DiffFormat.json:
        show_json(result.to_json())
    else:
        write = {DiffFormat.sql: show_script, DiffFormat.github: show_verbatim}.get(output, show)
        write(_render(result, output, strict).removesuffix("\n"))
    for error in result.errors:
        say_error(error)
    if result.errors:
        raise typer.Exit(EXIT_FAILED)
    if result.differences or (strict and result.unchecked):
        raise typer.Exit(EXIT_CHECK_FAILED)


def _render(result: "DiffResult", output: DiffFormat, strict: bool) -> str:
    from tschema.drift.formats import github, markdown, text

    match output:
        case DiffFormat.sql:
            return result.repair_script()
        case DiffFormat.markdown:
            return markdown.render(result)
        case DiffFormat.github:
            return github.render(result, strict)
        case _:
            return text.render(result, has_colour(sys.stdout))
