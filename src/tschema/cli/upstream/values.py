"""Values as Go reads them. No message repeats one: a password is easily given to the wrong flag."""

import re

from tschema.cli.upstream.tools import Flag

TRUE = "true"
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), TRUE) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), ""
)


class FlagError(Exception):
    """The command line cannot be read, which --quiet does not tolerate."""


def looks_boolean(word: str) -> bool:
    return word in _BOOLEANS or word.lower() in ("yes", "no", "y", "n", "on", "off")


def read_value(flag: Flag, text: str, origin: str) -> str:
    """A boolean becomes `true` or empty, and an integer decimal. `origin` is the flag or the variable."""
    if flag.kind == "boolean":
        if text not in _BOOLEANS:
            raise FlagError(f"{origin} must be true or false")
        return _BOOLEANS[text]
    if flag.kind == "integer" or (flag.kind == "factor" and not re.search("[:=]", text)):
        return str(read_integer(text, origin))
    return text


def read_integer(text: str, origin: str) -> int:
    try:
        if not re.fullmatch(r"[-+]?[0-9][0-9A-Za-z_]{0,70}", text):
            raise ValueError
        return int(text, 8 if re.fullmatch(r"[-+]?0[0-9_]+", text) else 0)
    except ValueError:
        raise FlagError(f"{origin} must be a whole number{'' if text else ', and is empty'}") from None
