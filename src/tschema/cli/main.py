"""Runs the application, and turns every failure into one message and an exit status."""

import atexit
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence

import typer

from tschema.cli.app import COMMANDS, build_app, fix_zsh_completion
from tschema.cli.options import Globals
from tschema.cli.output import EXIT_FAILED, EXIT_UNKNOWN_COMMAND, say, say_error
from tschema.errors import TschemaError

_PASSWORD_OPTIONS = ("--password-file", "--password-command")
_GLOBALS_WITH_VALUE = ("--url", *_PASSWORD_OPTIONS)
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
    arguments = _with_password_options_first(arguments)
    name = _command_name(arguments)
    if name is not None and name not in COMMANDS:
        return _unknown_command(name, program)
    if {"--install-completion", "--show-completion"}.intersection(arguments):
        fix_zsh_completion()
    return guarded(lambda: invoke(arguments, given or Globals(), program), program, name)


def invoke(arguments: Sequence[str], given: Globals, program: str) -> int:
    """Runs one command, and lets its failure through."""
    app = build_app(only="--version" if arguments[:1] == ["--version"] else _command_name(arguments))
    command = typer.main.get_command(app)
    status = command.main(list(arguments) or ["--help"], program, standalone_mode=False, obj=given)
    if status == _TYPER_INTERRUPTED:
        raise KeyboardInterrupt
    return status if isinstance(status, int) else 0


def guarded(action: Callable[[], int], program: str, command: str | None = None) -> int:
    """Runs an action and returns its exit status. A failure gives one message and 1."""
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
    try:
        return action()
    except TschemaError as error:
        say_error(str(error))
    except KeyboardInterrupt:
        say_error("stopped by a signal. Running the same command again is safe")
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        _report_other(error, program, command)
    return EXIT_FAILED


def _with_password_options_first(arguments: Sequence[str]) -> list[str]:
    """They are declared once, before the command, and yet people put them beside --url."""
    first, rest, words = [], [], iter(arguments)
    for word in words:
        if word.partition("=")[0] in _PASSWORD_OPTIONS:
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
        elif word.partition("=")[0] not in _GLOBALS_WITH_VALUE:
            return None if word.startswith("-") else word
    return None


def _unknown_command(name: str, program: str) -> int:
    from difflib import get_close_matches

    from tschema.backends.base.client.secrets import redact

    nearest = get_close_matches(name, COMMANDS, n=1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    say_error(f"there is no command {redact(name)!r}.{guess}")
    say(f"`{program} --help` lists the commands.")
    return EXIT_UNKNOWN_COMMAND


def _reworded(message: str) -> str:
    """Typer's complaint about a command line, as tschema's other errors are worded."""
    for pattern, wording in _USAGE_WORDINGS.items():
        if match := re.fullmatch(pattern, message):
            return match.expand(wording)
    return message[:1].lower() + message[1:].removesuffix(".")


def _report_other(error: Exception, program: str, command: str | None) -> None:
    from tschema.backends.base.client.secrets import redact

    # Typer does not export the class of its usage errors.
    if describe := getattr(error, "format_message", None):
        say_error(redact(_reworded(describe())))
        say(f"`{' '.join(filter(None, (program, command)))} --help` lists the options.")
    elif isinstance(error, OSError):
        say_error(redact(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
    elif os.environ.get("TSCHEMA_DEBUG"):
        import traceback

        say(redact("".join(traceback.format_exception(error))))
    else:
        say_error(redact(f"a fault in tschema: {type(error).__name__}: {error}"))
        say("Please report it. TSCHEMA_DEBUG=1 shows where it happened.")
