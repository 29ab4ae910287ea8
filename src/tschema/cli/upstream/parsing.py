"""Reads a command line by the rules of urfave/cli 1, which Temporal's tools are built on."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tschema.cli.upstream.options import Option, added_options, commands_of
from tschema.cli.upstream.tools import HELP, VERSION, Command, Flag, Tool
from tschema.cli.upstream.values import FlagError, looks_boolean, read_value


class UnknownCommand(FlagError):
    pass


class Values:
    """What some flags come to: the command line, else the environment, else the default."""

    def __init__(self, flags: Sequence[Flag], environment: Mapping[str, str]) -> None:
        self.flags = {name: flag for flag in flags for name in flag.names}
        self.environment = environment
        self._given: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        #: The flags whose value a later one has replaced.
        self.overridden: set[str] = set()

    def __getitem__(self, name: str) -> str:
        """Empty for a boolean that is false, and for a flag that does not exist here."""
        value = self.stated(name)
        return self.flags[name].default if value is None and name in self.flags else value or ""

    def stated(self, name: str) -> str | None:
        """A variable is read only when it takes effect. An empty one counts, so it never falls to the default."""
        flag = self.flags.get(name)
        if flag is None or name in self._given:
            return self._given.get(name)
        text = self.environment.get(flag.variable)
        if text is None or (flag.kind == "boolean" and not text):
            return text
        return read_value(flag, text, f"the variable {flag.variable}")

    def origin(self, name: str) -> str:
        """The flag or the variable, as a message should name it."""
        variable = self.flags[name].variable
        return variable if name not in self._given and variable in self.environment else f"--{name}"

    def take(self, word: str, words: deque[str]) -> Flag:
        spelling = _name_in(word)
        flag = self.flags[spelling]
        if (earlier := self._spellings.setdefault(flag.name, spelling)) != spelling:
            raise FlagError(f"{dashed(earlier)} and {dashed(spelling)} are the same flag: give only one")
        value = _value_of(flag, word, words)
        if flag.kind == "list" and flag.name in self._given:
            value = f"{self._given[flag.name]},{value}"
        elif self._given.get(flag.name, value) != value:
            self.overridden.add(dashed(spelling))
        self._given[flag.name] = value
        return flag


@dataclass
class Invocation:
    tool: Tool
    globals: Values
    flags: Values
    command: Command | None = None
    wants_help: bool = False
    #: tschema's own options, already in its spelling.
    options: list[str] = field(default_factory=list)
    #: What is neither a flag nor a value: arguments to tschema's own commands, and stray to upstream's.
    words: list[str] = field(default_factory=list)

    def arguments(self) -> list[str]:
        """The same command in tschema's spelling. An empty value means none, as upstream."""
        assert self.command
        forwarded = [
            f"--{flag.name}" if flag.kind == "boolean" else f"--{flag.name}={self.flags[flag.name]}"
            for flag in self.command.flags
            if flag.forwarded and self.flags[flag.name]
        ]
        secrets = [f"--{name}={self.globals[name]}" for name in ("password-file", "password-command")]
        words = ["--", *self.words] if self.command.own and self.words else []
        return [*secrets, self.command.name, *forwarded, *self.options, *words]


def dashed(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def parse(tool: Tool, arguments: Sequence[str], environment: Mapping[str, str]) -> Invocation:
    words = deque(arguments)
    call = Invocation(tool, Values((*tool.flags, HELP, VERSION), environment), Values((), environment))
    last = None
    while words and _is_flag(words[0]):
        word = words.popleft()
        if _name_in(word) not in call.globals.flags:
            raise _unknown_flag(word, call)
        last = call.globals.take(word, words)
    if words and words[0] == "--":
        words.popleft()
    call.wants_help = bool(call.globals["help"]) or not (words or call.globals["version"])
    if call.wants_help or call.globals["version"]:
        return call
    name = words.popleft()
    if name in ("help", "h"):
        call.wants_help, call.command = True, _find_command(tool, words[0], None) if words else None
        return call
    call.command = _find_command(tool, name, last)
    call.flags = Values((*call.command.flags, HELP), environment)
    _parse_command(call, call.command, words)
    call.wants_help = bool(call.flags["help"])
    return call


def _parse_command(call: Invocation, command: Command, words: deque[str]) -> None:
    while words:
        word = words.popleft()
        if word == "--":
            call.words += words if command.own else ()
            return
        if not _is_flag(word):
            call.words.append(word)
            continue
        name = _name_in(word)
        if name in call.flags.flags:
            flag = call.flags.take(word, words)
        elif option := next((each for each in added_options(command) if name in each.flag.names), None):
            flag = option.flag
            call.options += _respelt(option, _value_of(flag, word, words))
        elif call.words and not command.own:
            call.words.append(word)
            continue
        else:
            raise _unknown_flag(word, call)
        # Upstream takes `-o false` for true, and drops every table.
        if flag.kind == "boolean" and "=" not in word and words and looks_boolean(words[0]) and not command.own:
            raise FlagError(f"{word} takes no separate value: write {word}=true or {word}=false")


def _respelt(option: Option, value: str) -> list[str]:
    name = dashed(option.flag.name)
    if option.flag.kind != "boolean":
        return [name, value]
    return [name] if value else [option.opposite] if option.opposite else []


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _name_in(word: str) -> str:
    return word[1:].removeprefix("-").partition("=")[0]


def _value_of(flag: Flag, word: str, words: deque[str]) -> str:
    spelling, attached, text = word.partition("=")
    if not attached:
        if flag.kind != "boolean" and not words:
            raise FlagError(f"{spelling} needs a value")
        text = "true" if flag.kind == "boolean" else words.popleft()
    return read_value(flag, text, spelling)


def _find_command(tool: Tool, name: str, previous: Flag | None) -> Command:
    commands = {spelling: command for command in commands_of(tool) for spelling in command.names}
    if name in commands:
        return commands[name]
    if previous and previous.kind == "boolean" and looks_boolean(name):
        raise UnknownCommand(f"there is no command {name!r}. To give the flag a value, write --{previous.name}=false")
    if nearest := _nearest(name, list(commands)):
        raise UnknownCommand(f"there is no command {name!r}. Did you mean {nearest}?")
    if previous and previous.name.startswith("password"):
        # It is not repeated, since it may be the second half of a password that lacks its quotes.
        raise UnknownCommand(f"the word after --{previous.name}'s value is no command: a space in a value needs quotes")
    raise UnknownCommand(f"there is no command {name!r}")


def _unknown_flag(word: str, call: Invocation) -> FlagError:
    name, shown = _name_in(word), word.partition("=")[0]
    if call.command and name in call.globals.flags and name not in VERSION.names:
        return FlagError(f"{shown} goes before the command")
    if not call.command and any(name in flag.names for command in call.tool.commands for flag in command.flags):
        return FlagError(f"{shown} goes after the command")
    if name == "url":
        return FlagError(f"{call.tool.name} takes --endpoint and its other flags in place of tschema's --url")
    known = list(call.flags.flags if call.command else call.globals.flags)
    known += [each.flag.name for each in added_options(call.command)] if call.command else []
    if nearest := _nearest(name, known):
        return FlagError(f"there is no flag {shown}. Did you mean {dashed(nearest)}?")
    # MySQL's own client takes a password as -pSECRET.
    if name.startswith("p"):
        return FlagError("there is no such flag -p***. Put a space or = between a flag and its value")
    return FlagError(f"there is no flag {shown}")


def _nearest(name: str, known: list[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name, known, n=1, cutoff=0.75)), None)
