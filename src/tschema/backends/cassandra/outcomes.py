"""The actions for statements that change nothing, because of a guard or because the server would refuse them."""

from dataclasses import replace

from tschema.model.action import Action, Flag


def flagged(action: Action, *flags: Flag) -> Action:
    return replace(action, flags=action.flags | set(flags))


def refused(action: Action, reason: str, cause: str = "invalid") -> Action:
    """`cause` is `exists`, `absent`, `unsupported` (no keyspace could take it as a change) or `invalid`."""
    return replace(flagged(action, "refused"), options={**action.options, "reason": reason, "cause": cause})


def already_there(action: Action) -> Action:
    if "if_not_exists" in action.flags:
        return flagged(action, "no_effect")
    return refused(action, f"{action.kind} {action.name} already exists", "exists")


def not_there(action: Action, what: str = "") -> Action:
    if "if_exists" in action.flags:
        return flagged(action, "no_effect")
    return refused(action, f"{what or f'{action.kind} {action.name}'} does not exist", "absent")


def takes_effect(action: Action) -> bool:
    return not action.flags & {"refused", "no_effect"}
