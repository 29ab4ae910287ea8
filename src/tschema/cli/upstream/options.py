"""tschema's own commands and options, read from the application so that the tools never fall behind it."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import typer

from tschema.cli.app import COMMANDS, build_app
from tschema.cli.upstream.tools import Command, Flag, Tool


@dataclass(frozen=True)
class Option:
    flag: Flag
    #: The argument that turns a switch off, where there is one.
    opposite: str = ""


def commands_of(tool: Tool) -> list[Command]:
    """Upstream's, then tschema's. Another tool's way to create and drop stays unknown."""
    taken = {command.name for command in tool.commands}
    names = (name for name in COMMANDS if name not in taken and not name.startswith(("create-", "drop-")))
    return [*tool.commands, *(Command(name, flags=tool.own_command_flags, own=True) for name in names)]


def summary_of(command: Command) -> str:
    return command.help or str(_definition(command.name).get_short_help_str(90))


def flags_of(command: Command) -> list[Flag]:
    """Upstream's, each with a help."""
    helps = {name: parameter.help for parameter in _definition(command.name).params for name in parameter.opts}
    return [replace(flag, help=flag.help or helps[f"--{flag.name}"]) for flag in command.flags]


def added_options(command: Command) -> list[Option]:
    """Those that the table lacks. The tool's flags stand in for --url."""
    taken = {"url", *(name for flag in command.flags for name in flag.names)}
    options = []
    for parameter in _definition(command.name).params:
        if parameter.param_type_name != "option":
            continue
        variable = parameter.envvar if isinstance(parameter.envvar, str) else ""
        sides = [(parameter.opts, parameter.secondary_opts), (parameter.secondary_opts, parameter.opts)]
        for spellings, opposites in sides:
            names = [spelling.lstrip("-") for spelling in sorted(spellings, key=len, reverse=True)]
            if names and taken.isdisjoint(names):
                text = parameter.help or "" if spellings is parameter.opts else f"The opposite of {opposites[0]}."
                flag = Flag(" ".join(names), text, variable, kind="boolean" if parameter.is_flag else "text")
                options.append(Option(flag, next(iter(opposites), "")))
            variable = ""
    return options


@cache
def _definition(name: str) -> Any:
    group: Any = typer.main.get_command(build_app(only=name))
    return group.commands[name]
