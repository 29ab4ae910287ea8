"""Runs the application, and turns every failure into one message and an exit status."""

import atexit
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise, takewhile

import typer

from tschema.cli.app import COMMANDS, build_app, fix_zsh_completion
from tschema.cli.logs import json_logs
from tschema.cli.options import SHARED_OPTIONS, Globals
from tschema.cli.output import EXIT_FAILED, EXIT_UNKNOWN_COMMAND, say_error, show_json
from tschema.errors import TschemaError, UsageError

*_SHARED_WITH_VALUE, _VERBOSE = SHARED_OPTIONS
_GLOBALS_WITH_VALUE = ("--url", *_SHARED_WITH_VALUE)
_TYPER_INTERRUPTED = 130
_USAGE_WORDINGS = {
    r"No such option: --password\b.*": (
        "there is no such option: put the password in TSCHEMA_PASSWORD, or use --password-file or --password-command"
    ),
    r"No such option: (\S+) \(Possible options: ([^,]+)\)": r"there is no option \1. Did you mean \2?",
    r"No such option: (\S+).*": r"there is no option \1",
    r"Got unexpected extra argument\S* \((?:.* )?((?:sqlite:|\S+://).*)\)": (
        r"\1 is one argument too many. The database goes after --url, and there is only one"
    ),
    r"Got unexpected extra argument\S* \((.*)\)": r"too many arguments: \1",
}


def main() -> None:
    """Runs the `tschema` executable, and exits with its status."""
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str], given: Globals | None = None, program: str = "tschema") -> int:
    """Runs one command line, and returns its exit status."""
    name = _command_name(arguments)
    if {"--install-completion", "--show-completion"}.intersection(arguments):
        fix_zsh_completion()

    def attempt() -> int:
        if name is None or name in COMMANDS:
            return invoke(arguments, given or Globals(), program)
        _report(_unknown_command(name, program), arguments)
        return EXIT_UNKNOWN_COMMAND

    return guarded(attempt, arguments, " ".join(filter(None, (program, name))))


def invoke(arguments: Sequence[str], given: Globals, program: str) -> int:
    """Runs one command, and lets its failure through."""
    arguments = _with_shared_options_first(arguments)
    app = build_app(only="--version" if arguments[:1] == ["--version"] else _command_name(arguments))
    command = typer.main.get_command(app)
    status = command.main(list(arguments) or ["--help"], program, standalone_mode=False, obj=given)
    if status == _TYPER_INTERRUPTED:
        raise KeyboardInterrupt
    return status if isinstance(status, int) else 0


def guarded(action: Callable[[], int], arguments: Sequence[str], command: str) -> int:
    """Runs an action and returns its exit status. A failure gives 1 and one message, in the form that is asked for."""
    # A stopped job is told by SIGTERM, and must clean up as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports and large models make many objects and hardly any garbage. Looking for it, above all once more at exit,
    # would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # A schema may nest 1,000 levels deep, and a parser takes a dozen calls for each.
    sys.setrecursionlimit(20_000)
    # A name need not fit the locale's encoding, which is the rule for a pipe on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    is_json = (_value_of("--log-format", arguments) or os.environ.get("TSCHEMA_LOG_FORMAT", "").lower()) == "json"
    with json_logs() if is_json and sys.stderr else nullcontext():
        try:
            try:
                return action()
            except BrokenPipeError:
                raise
            except (Exception, KeyboardInterrupt) as error:
                _report(_as_failure(error, command), arguments)
        except BrokenPipeError:
            # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return EXIT_FAILED


def _value_of(option: str, arguments: Sequence[str]) -> str:
    """Reads an option that says how to report a failure, which may be that the line cannot be parsed."""
    words = list(takewhile(lambda word: word != "--", arguments))
    for word, following in pairwise([*words, ""]):
        if word.partition("=")[0] == option:
            return (word.partition("=")[2] if "=" in word else following).lower()
    return ""


def _with_shared_options_first(arguments: Sequence[str]) -> list[str]:
    """They are declared once, before the command, and yet people put them beside --url."""
    first, rest, words = [], [], iter(arguments)
    for word in words:
        # lint has a --verbose of its own.
        if word == _VERBOSE and _command_name(arguments) != "lint":
            first.append(word)
        elif word.partition("=")[0] in _SHARED_WITH_VALUE:
            first += [word] if "=" in word else [word, next(words, "")]
        else:
            rest += [word, *words] if word == "--" else [word]
    return [*first, *rest]


def _command_name(arguments: Sequence[str]) -> str | None:
    """The first word that is not an option; None if there is none, or help or an unknown option comes first."""
    words = iter(arguments)
    for word in words:
        if word in _GLOBALS_WITH_VALUE:
            next(words, None)
        elif word != _VERBOSE and word.partition("=")[0] not in _GLOBALS_WITH_VALUE:
            return None if word.startswith("-") else word
    return None


def _unknown_command(name: str, program: str) -> TschemaError:
    from difflib import get_close_matches

    from tschema.backends.base.client.secrets import redact

    nearest = get_close_matches(name, COMMANDS, n=1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    message = f"there is no command {redact(name)!r}.{guess}\n`{program} --help` lists the commands."
    return UsageError(message)


def _reworded(message: str) -> str:
    """Typer's complaint about a command line, as tschema's other errors are worded."""
    for pattern, wording in _USAGE_WORDINGS.items():
        if match := re.fullmatch(pattern, message):
            return match.expand(wording)
    return message[:1].lower() + message[1:].removesuffix(".")


def _as_failure(error: BaseException, command: str) -> TschemaError:
    if isinstance(error, TschemaError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return TschemaError("stopped by a signal. Running the same command again is safe", kind="interrupted")
    from tschema.backends.base.client.secrets import redact

    # Typer does not export the class of its usage errors.
    if describe := getattr(error, "format_message", None):
        return UsageError(f"{redact(_reworded(describe()))}\n`{command} --help` lists the options.")
    if isinstance(error, OSError):
        return TschemaError(
            redact(f"{error.filename}: {error.strerror}" if error.filename else str(error)), kind="file"
        )
    advice = "Please report it. TSCHEMA_DEBUG=1 shows where it happened."
    if os.environ.get("TSCHEMA_DEBUG"):
        import traceback

        advice = "".join(traceback.format_exception(error))
    return TschemaError(redact(f"a fault in tschema: {type(error).__name__}: {error}\n{advice}"), kind="internal")


def _report(error: TschemaError, arguments: Sequence[str]) -> None:
    say_error(str(error), error=error)
    if _value_of("--format", arguments) == "json":
        show_json({"error": error.to_json()})
