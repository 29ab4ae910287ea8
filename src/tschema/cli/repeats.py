"""Refuses an option that is given two values, of which Typer would keep the last and say nothing."""

from copy import copy
from typing import Any


def refuse_repeats(command: Any, context: Any, arguments: list[str]) -> None:
    """Reads the line as if every option could be repeated. The values are not shown: one may hold a password."""
    if context.resilient_parsing:
        return
    lenient = copy(command)
    lenient.params = [copy(each) for each in command.params]
    single = [each for each in lenient.params if each.param_type_name == "option" and not each.multiple]
    for option in single:
        option.multiple = True
    values, _, _ = lenient.make_parser(context).parse_args(list(arguments))
    for option in single:
        given = values.get(option.name)
        if isinstance(given, list) and len(set(given)) > 1:
            if option.secondary_opts:
                context.fail(f"{option.opts[0]} and {option.secondary_opts[0]} contradict each other: give only one")
            context.fail(f"{option.opts[0]} is given more than once, with different values: give only one")
