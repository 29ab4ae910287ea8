"""Lets a command take a group of options as one parameter, which Typer has no way to declare."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

#: Keyword arguments for a function of the API.
Keywords = dict[str, Any]


@dataclass(frozen=True)
class Group:
    """In `Annotated[Keywords, Group(read)]`, the parameters of `read` are the options, and its result is the value."""

    read: Callable[..., Keywords]


def with_groups_spelt_out(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it, with each group's options in the group's place."""
    own = inspect.signature(command).parameters
    groups = {
        name: mark.read
        for name, parameter in own.items()
        for mark in getattr(parameter.annotation, "__metadata__", ())
        if isinstance(mark, Group)
    }
    members = {name: inspect.signature(read).parameters for name, read in groups.items()}
    spelt_out = {each.name: each for name in own for each in members.get(name, {name: own[name]}).values()}

    def run(**values: Any) -> None:
        values |= {name: read(**{member: values[member] for member in members[name]}) for name, read in groups.items()}
        command(**{name: values[name] for name in own})

    run.__doc__ = command.__doc__
    run.__annotations__ = {name: each.annotation for name, each in spelt_out.items()}
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in spelt_out.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
