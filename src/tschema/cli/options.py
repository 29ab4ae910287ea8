"""Options that several commands share, and the target that they add up to."""

import os
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tschema.errors import TschemaError

if TYPE_CHECKING:
    from tschema.backends.target import Target


class TextOrJson(StrEnum):
    text = "text"
    json = "json"


Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The database. Default: the variable TSCHEMA_URL.")
]
Format = Annotated[TextOrJson, typer.Option("--format", case_sensitive=False, help="How to print the result.")]
SchemaDir = Annotated[
    str | None,
    typer.Option("--schema-dir", "-d", metavar="DIR", help="A directory of versions, in place of the bundled schema."),
]
ConfigFile = Annotated[
    str | None,
    typer.Option(
        "--config", metavar="FILE", envvar="TSCHEMA_CONFIG", help="Default: tschema.yaml, beside the schema or here."
    ),
]
Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Read in order as one schema. Default: the database at --url."),
]
DialectName = Annotated[
    str | None, typer.Option("--dialect", metavar="NAME", help="The dialect of files, where it cannot be told.")
]
Namespaces = Annotated[
    list[str] | None, typer.Option("--schema", metavar="NAME", help="Only this PostgreSQL schema. Repeatable.")
]
StoreName = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="temporal|visibility",
        envvar="TSCHEMA_STORE",
        help="Which of Temporal's stores. Default: the one that the tables show.",
    ),
]
TargetVersion = Annotated[
    str | None, typer.Option("--version", "-v", metavar="VERSION", help="The schema version. Default: the latest.")
]
ReleaseName = Annotated[
    str | None,
    typer.Option(
        "--release",
        metavar="RELEASE",
        envvar="TSCHEMA_RELEASE",
        help="The version that this Temporal release needs: 1.29.2, 1.29 or latest.",
    ),
]


@dataclass
class Globals:
    """What was given before the command."""

    url: str | None = None
    #: Set by Temporal's flags, which stand in for the URL.
    target: "Target | None" = None
    password_file: str | None = None
    password_command: str | None = None


def optional_target(context: typer.Context, url: str | None) -> "Target | None":
    from tschema.backends.url import parse_url

    given = context.ensure_object(Globals)
    url = url or given.url
    if url is None and given.target is None:
        url = os.environ.get("TSCHEMA_URL")
    target = parse_url(url) if url else given.target
    if target is None or target.backend == "sqlite":
        return target
    secrets = {"password_file": given.password_file, "password_command": given.password_command}
    options = {name: value for name, value in secrets.items() if value} | dict(target.options)
    return replace(target, options=options, password=target.password or os.environ.get("TSCHEMA_PASSWORD") or None)


def target_of(context: typer.Context, url: str | None) -> "Target":
    """There is no default: a forgotten variable must not end in success against some stray database."""
    if target := optional_target(context, url):
        return target
    raise TschemaError("no database was named: pass --url URL or set TSCHEMA_URL, as in --url sqlite:dev.db")
