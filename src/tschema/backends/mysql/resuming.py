"""What a resumed run has lost with its first connection: user variables, prepared statements and the last id.

Their values are never stored, since they may be secrets. So each is either set again as it was, or the run stops.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tschema.errors import TschemaError
from tschema.model.statement import Statement
from tschema.syntax.cursor import Cursor
from tschema.syntax.dialects import DIALECTS
from tschema.syntax.lexer import opening_words

_LAST_ID = "last_insert_id"
_PREPARED = "the prepared statement "
_NAME = r"""@[`'"]?[\w$.]+[`'"]?"""
_READ = re.compile(rf"(?<![@\w]){_NAME}|\b{_LAST_ID}(?=\s*\(\s*\))", re.IGNORECASE)
_ASSIGNED = re.compile(rf"(?<![@\w]){_NAME}(?=\s*:=)|\bINTO\s*{_NAME}(?:\s*,\s*{_NAME})*", re.IGNORECASE)
_OF_THE_MOMENT = re.compile(
    r"\b(?:select|current_(?:date|time|timestamp)|localtime(?:stamp)?|utc_(?:date|time|timestamp))\b"
    r"|\b(?:now|sysdate|curdate|curtime|unix_timestamp|uuid|uuid_short|rand|random_bytes)\s*\(",
    re.IGNORECASE,
)
_OF_THE_LAST_STATEMENT = re.compile(r"\b(?:row_count|found_rows)\s*\(", re.IGNORECASE)


class _Use(NamedTuple):
    """A statement, or one assignment of a SET."""

    sql: str
    reads: set[str]
    writes: set[str]


class _Value(NamedTuple):
    #: The numbers of the settings that give it again.
    settings: set[int]
    #: If they cannot give the same again: the statement that had set it.
    lost: Statement | None


def settings_needed(statements: Sequence[Statement], done: set[int], settings: set[int]) -> set[int]:
    """See `Session.settings_needed`. `settings` are the numbers of the statements that a resumed run repeats."""
    last_change = max(done - settings, default=-1)
    values: dict[str, _Value] = {}
    needed: set[int] = set()
    for number, statement in enumerate(statements):
        for use in _uses(statement.sql):
            inputs = sorted(use.reads & values.keys())
            sources = {setting for name in inputs for setting in values[name].settings}
            lost = [(name, origin) for name in inputs if (origin := values[name].lost)]
            if number not in done:
                if lost:
                    raise _cannot_resume(*lost[0], statement, statements[min(set(range(number + 1)) - done)])
                needed |= sources
                for name in use.writes:
                    values.pop(name, None)
                continue
            is_stale = number < last_change and _OF_THE_MOMENT.search(_without_strings(use.sql))
            repeats = number in settings and not (is_stale or _OF_THE_LAST_STATEMENT.search(use.sql))
            for name in use.writes:
                values[name] = _Value(sources | {number}, None if repeats and not lost else statement)
    return needed


def _uses(sql: str) -> Iterator[_Use]:
    words = opening_words(sql, "mysql")
    verb = words.partition(" ")[0]
    if re.match(DIALECTS["mysql"].compound, words):
        return  # Defining a body does not run it.
    # What a SET or a PREPARE holds in a string may be run later. Elsewhere a string is data.
    if verb == "SET":
        cursor = Cursor.over(sql, "mysql")
        cursor.take()
        for item in cursor.items():
            target, value = item.until("=", ":=").source(), item.until().source()
            writes = _names(target) or {target.lower()}
            yield _Use(value, _names(value), writes | _assigned(_without_strings(value)))
    elif verb in ("PREPARE", "EXECUTE"):
        name = _PREPARED + "".join(token.value.lower() for token in Cursor.over(sql, "mysql").tokens[1:2])
        yield _Use(sql, _names(sql), {name}) if verb == "PREPARE" else _Use(sql, {name, *_names(sql)}, set())
    else:
        sql = _without_strings(sql)
        writes = _assigned(sql) | ({_LAST_ID} if verb in ("INSERT", "REPLACE") else set())
        # Any argument of a procedure may be its result.
        results = _names(sql) - {_LAST_ID} if verb == "CALL" else set()
        yield _Use(sql, _names(_ASSIGNED.sub("", sql)), writes | results)


def _names(sql: str) -> set[str]:
    return {re.sub("[`'\"]", "", name).lower() for name in _READ.findall(sql)}


def _assigned(sql: str) -> set[str]:
    return _names(" ".join(re.sub("(?i)^into", "", found) for found in _ASSIGNED.findall(sql)))


def _without_strings(sql: str) -> str:
    return re.sub(DIALECTS["mysql"].string, "", sql, flags=re.DOTALL)


def _cannot_resume(name: str, origin: Statement, reader: Statement, first_left: Statement) -> TschemaError:
    remedy = f"PREPARE {name.removeprefix(_PREPARED)} FROM TEXT" if _PREPARED in name else f"SET {name} = VALUE"
    return TschemaError(
        f"{reader.location}: this statement needs {name}, which was lost when an earlier run stopped. It came from "
        f"{origin.location}, which cannot give the same value again:\n  {origin.opening}\n"
        f"Nothing was changed. Work out what it was, put `{remedy};` just before {first_left.location}, "
        "and run this again"
    )
