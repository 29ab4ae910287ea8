"""`report`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from tschema.cli.options import (
    ConfigFile,
    DialectName,
    Layout,
    Namespaces,
    Sources,
    Url,
    choice_option,
    given_url,
    optional_target,
    path_option,
    source_of,
)
from tschema.cli.output import printable, say, say_warning
from tschema.cli.progress import show_warnings
from tschema.errors import UsageError
from tschema.model.logs import inert
from tschema.model.wording import count


class ReportFormat(StrEnum):
    html = "html"
    markdown = "markdown"
    json = "json"


def report(
    context: typer.Context,
    sources: Sources = None,
    output: Annotated[
        str | None, path_option("--output", "-o", metavar="FILE", help="The file to write: .html, .md or .json.")
    ] = None,
    form: Annotated[
        ReportFormat | None,
        choice_option("--format", ReportFormat, help="Default: by the file's ending. Without -o, it is printed."),
    ] = None,
    url: Url = None,
    dialect: DialectName = None,
    schemas: Namespaces = None,
    tables: Annotated[
        list[str] | None,
        typer.Option("--table", metavar="PATTERN", help="Only the tables that match, as in 'order*'. Repeatable."),
    ] = None,
    config: ConfigFile = None,
    schema_dir: Annotated[
        str | None,
        path_option("--schema-dir", "-d", metavar="DIR", help="The versions that a database or a dump came from."),
    ] = None,
    layout: Layout = None,
    title: Annotated[
        str | None, typer.Option("--title", metavar="TEXT", help="Default: tschema.yaml's, or the source's name.")
    ] = None,
) -> None:
    """Document a schema in one file. It has findings, diagrams, a page for each table and a 3D explorer.

    A source is a URL, a DDL file or dump, - for standard input, a directory of versions with an optional @VERSION, or a
    bundled name. It only reads them. Exits with 0 once the report is written, whatever it found.

    \b
    Example:
      tschema report postgresql -o schema.html
    """
    if not (output or form):
        raise UsageError("say where the report goes: -o schema.html writes a file, and --format markdown prints it")
    from tschema.api.report import report as run
    from tschema.reporting.wording import totals

    if given_url(context, url) and sources:
        say_warning("--url is not used when a source is named: give the URL as a source too")
    printed = not output or output == "-"
    with show_warnings():
        result = run(
            *(source_of(context, source) for source in sources or ()),
            output=None if printed else output,
            format=form and form.value,
            url=None if sources else optional_target(context, url),
            dialect=dialect,
            schemas=schemas or (),
            tables=tables or (),
            config=config,
            schema_dir=schema_dir,
            layout=layout,
            title=title,
        )
    document = result.document
    if printed:
        # As bytes, so that they are the same whatever the locale.
        sys.stdout.buffer.write(inert(result.render(form.value if form else "html")).encode())
        sys.stdout.buffer.flush()
    say(printable(f"Source  {document.source}"))
    if document.config_files:
        say(printable(f"Config  {', '.join(document.config_files)}"))
    if document.unchecked:
        say_warning(f"{count(len(document.unchecked), 'item')} could not be read or checked: the report lists them")
    if not printed:
        say(printable(f"Wrote {output}: {totals(document)}."))
