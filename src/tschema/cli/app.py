"""The Typer application, and the table of its commands."""

from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from tschema._version import __version__
from tschema.cli.groups import with_groups_spelt_out
from tschema.cli.options import Globals, TextOrJson, Url, choice_option
from tschema.cli.repeats import refuse_repeats

#: Name, then the module under `commands` and the function in it, in the order of the help.
COMMANDS = {
    "migrate": "apply.migrate",
    "status": "status.status",
    "adopt": "apply.adopt",
    "diff": "diff.diff",
    "lint": "lint.lint",
    "report": "report.report",
    "verify": "author.verify",
    "new-version": "author.new_version",
    "setup-schema": "apply.setup_schema",
    "update-schema": "apply.update_schema",
    "create-database": "databases.create_database",
    "drop-database": "databases.drop_database",
    "create-keyspace": "databases.create_keyspace",
    "drop-keyspace": "databases.drop_keyspace",
    "create-index": "index.create_index",
    "drop-index": "index.drop_index",
    "validate-health": "databases.validate_health",
    "ping": "databases.ping",
}


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        from tschema.cli.help import write_options

        write_options(self, ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from tschema.cli.help import write_commands

        write_commands(self, ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


def build_app(only: str | None = None) -> typer.Typer:
    """Builds the Typer application.

    With the name of a command, the others are left out: Typer takes a while to build each.
    """
    app = typer.Typer(
        name="tschema",
        cls=_Group,
        no_args_is_help=True,
        rich_markup_mode=None,
        # Typer's tracebacks can show local variables, passwords among them.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_before_command)
    for name, path in COMMANDS.items():
        if only in (None, name):
            module, _, function = path.partition(".")
            command = getattr(import_module(f"tschema.cli.commands.{module}"), function)
            app.command(name, cls=_Command)(with_groups_spelt_out(command))
    return app


def fix_zsh_completion() -> None:
    """Makes zsh's completion script work when it is first loaded.

    Typer's script only registers its function when zsh loads it, so the first Tab in each shell would do nothing.
    """
    from typer._completion_shared import _completion_scripts

    _completion_scripts["zsh"] += 'if [[ $funcstack[1] == _%(prog_name)s ]]; then %(complete_func)s "$@"; fi\n'


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tschema {__version__}")
        raise typer.Exit


def _before_command(
    context: typer.Context,
    url: Url = None,
    password_file: Annotated[
        str | None, typer.Option(metavar="FILE", envvar="TSCHEMA_PASSWORD_FILE", help="Read the password from a file.")
    ] = None,
    password_command: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            envvar="TSCHEMA_PASSWORD_COMMAND",
            help="Run a shell command for the password, once for each connection.",
        ),
    ] = None,
    wait_for_database: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            envvar="TSCHEMA_WAIT_FOR_DATABASE",
            help="How long to wait for a server that cannot be reached or is starting: 30s, 5m.",
        ),
    ] = None,
    # `guarded` acts on it, since an error in the command line itself must be in that format already.
    log_format: Annotated[
        TextOrJson,
        choice_option(
            "--log-format", TextOrJson, envvar="TSCHEMA_LOG_FORMAT", help="How to print messages and errors."
        ),
    ] = TextOrJson.text,
    verbose: Annotated[
        bool, typer.Option("--verbose", envvar="TSCHEMA_VERBOSE", help="List every statement as it starts.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print tschema's version.")
    ] = False,
) -> None:
    """Install, upgrade, diff, lint and document database schemas, Temporal's or anyone's.

    A URL is like postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, cassandra://HOST/KEYSPACE,
    https://HOST:9200/INDEX or sqlite:FILE. The password goes in the URL or in TSCHEMA_PASSWORD, or comes from a file
    or a command. The options for the password, for waiting and for the log may also follow the command.

    \b
    Example:
      tschema migrate --url sqlite:dev.db
    """
    given = context.ensure_object(Globals)
    given.url, given.password_file, given.password_command = url, password_file, password_command
    if verbose:
        from tschema.cli import progress

        context.call_on_close(partial(progress.verbose.reset, progress.verbose.set(True)))
    if wait_for_database is not None:
        from tschema.backends.base.client.waiting import waiting_for_database
        from tschema.cli.progress import show_warnings
        from tschema.cli.run_options import seconds

        context.with_resource(waiting_for_database(seconds("--wait-for-database", wait_for_database)))
        # Not every command listens to events itself.
        context.with_resource(show_warnings())
