"""Reads the options of a URL."""

from collections.abc import Collection, Mapping

from tschema.backends.base.client.target import Target
from tschema.errors import UsageError

DEFAULT_CONNECT_SECONDS = 10.0

_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)


def flag(target: Target, name: str, default: bool = False) -> bool:
    text = target.options.get(name, "").lower()
    if text and text not in _BOOLEANS:
        raise UsageError(f"the connection option {name} must be true or false")
    return _BOOLEANS.get(text, default)


def seconds(target: Target, name: str, default: float) -> float:
    try:
        value = float(target.options.get(name) or default)
    except ValueError:
        value = -1
    if not 0 < value < 1e6:
        raise UsageError(f"the connection option {name} must be a number of seconds above 0")
    return value


def refuse_unknown(target: Target, known: Collection[str]) -> None:
    """A misspelt TLS option must not end in a plain connection."""
    for name in target.options:
        if name not in known:
            raise UsageError(f"there is no connection option {name!r} here; there are {', '.join(sorted(known))}")


def stated(options: Mapping[str, str]) -> dict[str, str]:
    """Leaves out those that are empty."""
    return {name: value for name, value in options.items() if value}
