"""The help of the tools and of their commands."""

from collections.abc import Iterable

from tschema.cli.upstream.options import added_options, commands_of, flags_of, summary_of
from tschema.cli.upstream.parsing import dashed
from tschema.cli.upstream.tools import HELP, VERSION, Command, Flag, Tool


def usage(tool: Tool, command: Command | None = None) -> str:
    return f"Usage: {tool.name} [global flags] {command.name if command else 'COMMAND'} [command flags]"


def tool_help(tool: Tool) -> str:
    rows = {command: (", ".join(command.names), summary_of(command)) for command in commands_of(tool)}
    return "\n\n".join(
        [
            usage(tool),
            f"tschema, with the flags and variables of Temporal's {tool.name}. `help COMMAND` lists a command's flags.",
            _example(tool, Command("ping")),
            _section("Commands", (row for command, row in rows.items() if not command.own)),
            _section("Commands that tschema adds", (row for command, row in rows.items() if command.own)),
            _section("Global flags", map(_row, (*tool.flags, HELP, VERSION))),
        ]
    )


def command_help(tool: Tool, command: Command) -> str:
    flags = _section("Flags", map(_row, (*flags_of(command), HELP)))
    parts = [usage(tool, command), summary_of(command), _example(tool, command), flags]
    if added := [_row(option.flag) for option in added_options(command)]:
        parts.append(_section("Flags that tschema adds", added))
    return "\n\n".join(parts)


def _example(tool: Tool, command: Command) -> str:
    return f"Example:\n  {tool.name} {tool.example} {command.name} {command.example}".rstrip()


def _row(flag: Flag) -> tuple[str, str]:
    names = ", ".join(map(dashed, flag.names)) + ("" if flag.kind == "boolean" else " VALUE")
    notes = ("Required." if flag.required else "", flag.default and f"Default: {flag.default}.")
    return names, " ".join(filter(None, (flag.help, *notes, flag.variable and f"[${flag.variable}]")))


def _section(title: str, entries: Iterable[tuple[str, str]]) -> str:
    rows = list(entries)
    width = max(len(names) for names, _ in rows)
    return "\n".join([f"{title}:", *(f"  {names:{width}}  {text}".rstrip() for names, text in rows)])
