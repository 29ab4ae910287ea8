"""What can be told, from its text alone, of SQL that no parser follows: a block, a routine or dynamic SQL."""

import re
from collections.abc import Iterable, Iterator

from tschema.model.indexed import having
from tschema.model.schema import Function, Schema
from tschema.plan.objects import Key, parts_of
from tschema.syntax.lexer import has_word

_CHANGES_SCHEMA = re.compile(r"\b(?:create|alter|drop|rename|execute|call|perform|select\s[^;]*\binto)\b", re.I)
_DEFINES = re.compile(r"\b(?:create|alter|drop|execute)\b", re.IGNORECASE)
_BEYOND_ADDING = re.compile(r"\b(?:insert|update|delete|merge|truncate|drop|rename|using|execute|call|perform)\b", re.I)
#: The start of a name whose rest is worked out: `log_%s`, `log_' ||` or `log_',`.
_STEM = re.compile(r"([\w$]+)(?:%[\dsI]|'\s*(?:\|\||,))")


def unfollowed(schema: Schema) -> list[str]:
    """Returns the SQL behind a replayed schema that may have made or changed whatever it names."""
    texts = (entry.sql for entry in schema.unchecked if not entry.refused)
    return [*filter(_CHANGES_SCHEMA.search, texts), *schema_changing_bodies(schema)]


def schema_changing_bodies(schema: Schema) -> Iterator[str]:
    return (function.body for function in having(schema.functions, _defines, True))


def _defines(function: Function) -> bool:
    return bool(_DEFINES.search(function.body))


def is_dynamic(sql: str) -> bool:
    return has_word(sql, "execute")


def may_change(texts: Iterable[str], key: Key) -> bool:
    """Says whether one of the texts names the object, or builds names like its own."""
    owner, name = (text.partition("(")[0].rpartition(".")[2] for text in (key.owner, key.name))
    for sql in texts:
        stems = tuple(_STEM.findall(sql.lower())) if is_dynamic(sql) else ()
        is_named = has_word(sql, name) or name.lower().startswith(stems)
        # DROP INDEX need not name the table.
        if is_named and (key.kind == "index" or is_dynamic(sql) or has_word(sql, owner)):
            return True
    return False


def only_adds(sql: str) -> bool:
    """Says whether a block does nothing but add to the schema, so that a second run fails or changes nothing."""
    is_block = sql[:2].upper() == "DO" and has_word(sql, "begin")
    adds = re.search(r"(?i)\b(?:add|create)\b", sql) and not re.search(r"(?i):=|val\s*\(|\bselect\s+\w+\s*\(", sql)
    return is_block and bool(adds) and not _BEYOND_ADDING.search(sql)


def added_by(sql: str, before: Schema, live: Schema) -> list[Key]:
    """Lists the parts of tables that the text would add, and that the live schema has though `before` does not."""
    named = [name for name in live.tables.keys() & before.tables.keys() if has_word(sql, name.rpartition(".")[2])]
    new = (key for name in named for key in set(parts_of(live.tables[name])) - set(parts_of(before.tables[name])))
    adding = r"""(?i)\b(?:ADD|INDEX|TRIGGER)\s+(?:(?:COLUMN|CONSTRAINT|INDEX|KEY|IF\s+NOT\s+EXISTS)\s+)*["`]?{}\b"""
    return [key for key in new if re.search(adding.format(re.escape(key.name)), sql)]
