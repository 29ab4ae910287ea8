"""The actions for statements that change nothing, because of a guard or because the server would refuse them."""

import re
from dataclasses import replace

from tschema.model.action import Action, Flag

_ABSENT = re.compile(r"[a-z]+ (.+) does not exist")


def flagged(action: Action, *flags: Flag) -> Action:
    return replace(action, flags=action.flags | set(flags))


def refused(action: Action, reason: str, cause: str = "invalid") -> Action:
    """`cause` is `exists`, `unsupported` (no keyspace could take it as a change) or `invalid`.

    A reason such as `type address does not exist` makes it `absent`, and puts that name under `missing`.
    """
    absent = _ABSENT.fullmatch(reason)
    facts = {"cause": "absent", "missing": absent[1]} if absent else {"cause": cause}
    return replace(flagged(action, "refused"), options={**action.options, "reason": reason, **facts})


def already_there(action: Action) -> Action:
    if "if_not_exists" in action.flags:
        return flagged(action, "no_effect")
    return refused(action, f"{action.kind} {action.name} already exists", "exists")


def not_there(action: Action, what: str = "") -> Action:
    if "if_exists" in action.flags:
        return flagged(action, "no_effect")
    return refused(action, f"{what or f'{action.kind} {action.name}'} does not exist")


def takes_effect(action: Action) -> bool:
    return not action.flags & {"refused", "no_effect"}
