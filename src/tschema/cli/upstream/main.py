"""The three executables."""

import os
import sys
from collections.abc import Callable, Sequence

from tschema._version import __version__
from tschema.backends import get_backend
from tschema.backends.base.client.secrets import keep_secret, redact
from tschema.backends.base.client.target import Target
from tschema.cli.main import guarded, invoke
from tschema.cli.options import Globals
from tschema.cli.output import EXIT_FAILED, EXIT_UNKNOWN_COMMAND, say, say_error, say_warning, show
from tschema.cli.progress import show_warnings
from tschema.cli.upstream import targets
from tschema.cli.upstream.help import command_help, tool_help, usage
from tschema.cli.upstream.parsing import Invocation, UnknownCommand, parse
from tschema.cli.upstream.tools import CASSANDRA, ELASTICSEARCH, SQL, Command, Tool
from tschema.cli.upstream.values import FlagError
from tschema.errors import ServerError, TschemaError, UsageError

MakeTarget = Callable[[Invocation], Target]


def sql_tool() -> None:
    """Runs the `temporal-sql-tool` executable."""
    sys.exit(run(SQL, targets.sql_target, sys.argv[1:]))


def cassandra_tool() -> None:
    """Runs the `temporal-cassandra-tool` executable."""
    sys.exit(run(CASSANDRA, targets.cassandra_target, sys.argv[1:]))


def elasticsearch_tool() -> None:
    """Runs the `temporal-elasticsearch-tool` executable."""
    sys.exit(run(ELASTICSEARCH, targets.elasticsearch_target, sys.argv[1:]))


def run(tool: Tool, make_target: MakeTarget, arguments: Sequence[str]) -> int:
    """Runs one command line of one of Temporal's tools, and returns its exit status."""

    def attempt() -> int:
        try:
            return _dispatch(parse(tool, arguments, os.environ), make_target)
        except FlagError as error:
            show(f"{usage(tool)}\n`{tool.name} --help` lists the commands and the flags.")
            failure = UsageError(redact(str(error)))
            say_error(str(failure), error=failure)
            return EXIT_UNKNOWN_COMMAND if isinstance(error, UnknownCommand) else EXIT_FAILED

    return guarded(attempt, arguments, tool.name)


def _dispatch(call: Invocation, make_target: MakeTarget) -> int:
    tool, command = call.tool, call.command
    if command is None:
        show(tool_help(tool) if call.wants_help else _version(tool))
        return 0
    if call.wants_help:
        if command.own:
            invoke([command.name, "--help"], Globals(), tool.name)
            show(f"\n{tool.name} takes its global flags in place of --url: `{tool.name} --help` lists them.")
        else:
            show(command_help(tool, command))
        return 0
    try:
        return _run_command(call, command, make_target)
    except (TschemaError, OSError) as error:
        if command.own or not call.globals["quiet"]:
            raise
        say_error(redact(str(error)), error=error if isinstance(error, TschemaError) else None)
        say("The command failed, and exits with 0 only because of --quiet.")
        return 0


def _version(tool: Tool) -> str:
    from tschema.temporal.releases import releases

    say(f"This is tschema {__version__}, standing in for:")
    return f"{tool.name} version {tool.version or releases()[-1].name}"


def _run_command(call: Invocation, command: Command, make_target: MakeTarget) -> int:
    for flag in command.flags:
        if flag.required and call.flags.stated(flag.name) is None:
            raise FlagError(f"{command.name} needs --{flag.name} or the variable {flag.variable}")
    for name in sorted(call.globals.overridden | call.flags.overridden):
        say_warning(f"{name} is given more than once, and as in Temporal's tool only the last value counts")
    with show_warnings():
        target = make_target(call)
    if target.password and target.password not in str(target):
        keep_secret(target.password)
    if os.environ.get("TSCHEMA_URL"):
        say_warning(f"TSCHEMA_URL is for tschema alone: the flags and variables of {call.tool.name} name {target}")
    if not command.own:
        _check_stray_words(call.words, command, target)
    if command.names_its_target and get_backend(target.backend).embedded:
        say(f"On SQLite, {command.name} does nothing, as in Temporal's tool. setup-schema creates the file.")
        return 0
    if command.names_its_target and not target.database:
        if command.name != "create-index":
            raise UsageError(f"{call.flags.origin('index')} must not be empty")
        say_warning(f"{call.flags.origin('index')} is empty, so no index is created")
        return 0
    return (_never_failing if call.flags["fail"] else _invoke)(call, target)


def _check_stray_words(words: list[str], command: Command, target: Target) -> None:
    """Only the first is shown: the others may be a misplaced --password and its value."""
    if command.names_its_target:
        if stray := [word for word in words if word != target.database]:
            raise FlagError(
                f"{command.name} takes no name as a word, and would act on {target.database!r} rather than "
                f"{stray[0].partition('=')[0]!r}. Name the {get_backend(target.backend).container} with its flag"
            )
    elif words:
        more = f" and {len(words) - 1} more" if words[1:] else ""
        say_warning(redact(f"ignoring the word {words[0]!r}{more}"))


def _invoke(call: Invocation, target: Target, *more: str) -> int:
    """Temporal's tools log each statement, and people search their jobs' logs for those."""
    return invoke(["--verbose", *call.arguments(), *more], Globals(target=target), call.tool.name)


def _never_failing(call: Invocation, target: Target) -> int:
    """Upstream's --fail. It tolerates what happens on the server, but not a fault in the settings."""
    from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection

    connection = ElasticsearchConnection(target)
    if target.database:
        _ = connection.index_path
    # A managed cluster often refuses the cluster settings, and the template must still be put.
    sets_up = call.command is not None and call.command.name == "setup-schema"
    for more in ([], ["--skip-cluster-settings"]):
        try:
            return _invoke(call, target, *more)
        except TschemaError as error:
            say_warning(f"{error}. This is no failure, because of --fail.")
            if not (sets_up and isinstance(error, ServerError) and "_cluster" in str(error)):
                break
    return 0
