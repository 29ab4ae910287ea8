"""Options that several commands share, and the target that they add up to."""

import os
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tschema.cli.groups import Group, Keywords
from tschema.errors import UsageError

if TYPE_CHECKING:
    from tschema.backends.base.client.target import Target

#: They are declared once, before the command, and may stand after it as well. All but the last take a value.
SHARED_OPTIONS = ("--password-file", "--password-command", "--wait-for-database", "--log-format", "--verbose")


class TextOrJson(StrEnum):
    text = "text"
    json = "json"


def local_path(text: str) -> str:
    """psql's -d takes a URL, so people give one here, and a message about a missing file would show its password."""
    if "://" in text:
        raise typer.BadParameter("it takes a path, not a URL")
    return text


def path_option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, parser=local_path, **settings)


def choice_option(name: str, choices: type[StrEnum], **settings: Any) -> Any:
    return typer.Option(name, metavar="|".join(choices), case_sensitive=False, **settings)


def _dialects() -> list[str]:
    from tschema.backends import BACKENDS

    return list(BACKENDS)


Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The database. Default: the variable TSCHEMA_URL.")
]
Format = Annotated[TextOrJson, choice_option("--format", TextOrJson, help="How to print the result.")]
SchemaDir = Annotated[
    str | None,
    path_option("--schema-dir", "-d", metavar="DIR", help="A directory of versions, in place of the bundled schema."),
]
Layout = Annotated[
    str | None,
    typer.Option(
        "--layout",
        metavar="NAME",
        envvar="TSCHEMA_LAYOUT",
        help="The tool that a folder of migrations is for, where its files do not tell: "
        "flyway, golang-migrate, goose, dbmate, prisma or plain.",
    ),
]
Privileges = Annotated[
    bool | None,
    typer.Option(
        "--privileges/--no-privileges",
        help="Count differences in owners and privileges. Default: as tschema.yaml says, else no.",
        show_default=False,
    ),
]
ConfigFile = Annotated[
    str | None,
    path_option(
        "--config", metavar="FILE", envvar="TSCHEMA_CONFIG", help="Default: tschema.yaml, beside the schema or here."
    ),
]
Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Read in order as one schema. Default: the database at --url."),
]
DialectName = Annotated[
    str | None,
    typer.Option(
        "--dialect",
        metavar="NAME",
        autocompletion=_dialects,
        help="Where files do not show theirs: postgresql, mysql, sqlite, cassandra or elasticsearch.",
    ),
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
        autocompletion=lambda: ["temporal", "visibility"],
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


def _goal(
    context: typer.Context,
    schema_dir: SchemaDir = None,
    store: StoreName = None,
    version: TargetVersion = None,
    release: ReleaseName = None,
) -> Keywords:
    # A version on the command line beats a release in the environment.
    source = context.get_parameter_source("release")
    if version and source and source.name == "ENVIRONMENT":
        release = None
    return {"schema_dir": schema_dir, "store": store, "version": version, "release": release}


#: Which schema, and which version of it.
Goal = Annotated[Keywords, Group(_goal)]


@dataclass
class Globals:
    """What was given before the command."""

    url: str | None = None
    #: Set by Temporal's flags, which stand in for the URL.
    target: "Target | None" = None
    password_file: str | None = None
    password_command: str | None = None


def given_url(context: typer.Context, url: str | None) -> str | None:
    """The one on the command line, after the command or before it."""
    before = context.ensure_object(Globals).url
    if None not in (before, url) and before != url:
        problem = "--url is given both before the command and after it, with different values: give only one"
        raise UsageError(problem)
    return before if url is None else url


def optional_target(context: typer.Context, url: str | None) -> "Target | None":
    from tschema.backends.url import parse_url

    given = context.ensure_object(Globals)
    url = given_url(context, url)
    if url == "":
        raise UsageError("--url is empty: if it comes from a variable, check that the variable is set")
    if url is None and given.target is None:
        url = os.environ.get("TSCHEMA_URL")
    target = parse_url(url) if url else given.target
    return target and with_password(given, target)


def with_password(given: Globals, target: "Target") -> "Target":
    """Returns the target with the password that the command was given, by an option or a variable."""
    if target.backend == "sqlite":
        return target
    secrets = {"password_file": given.password_file, "password_command": given.password_command}
    options = {name: value for name, value in secrets.items() if value} | dict(target.options)
    return replace(target, options=options, password=target.password or os.environ.get("TSCHEMA_PASSWORD") or None)


def source_of(context: typer.Context, source: str) -> "str | Target":
    """A URL among the sources gets the password options, as the one at --url does."""
    from tschema.backends.url import is_url

    return target_of(context, source) if is_url(source) else source


def target_of(context: typer.Context, url: str | None) -> "Target":
    """There is no default: a forgotten variable must not end in success against some stray database."""
    if target := optional_target(context, url):
        return target
    raise UsageError("no database was named: pass --url URL or set TSCHEMA_URL, as in --url sqlite:dev.db")
