"""The statements that write rows: INSERT, UPDATE, DELETE, TRUNCATE and batches of them."""

from collections.abc import Callable

from tschema.backends.cassandra.names import read_names
from tschema.model.action import Action, Flag
from tschema.syntax.cursor import Cursor

_STARTS = ("INSERT", "UPDATE", "DELETE")


def read_writes(cursor: Cursor, read_table: Callable[[Cursor], str]) -> list[Action]:
    if cursor.accept("TRUNCATE"):
        cursor.accept("TABLE", "COLUMNFAMILY")
        table = read_table(cursor)
        cursor.finish()
        return [Action("truncate", "table", table, table)]
    if not cursor.accept("BEGIN"):
        return [_read_write(cursor, read_table)]
    cursor.accept("UNLOGGED", "LOGGED", "COUNTER")
    cursor.expect("BATCH")
    cursor.until(*_STARTS, "APPLY")
    actions = []
    while not cursor.accept("APPLY BATCH"):
        actions.append(_read_write(cursor, read_table))
        cursor.accept(";")
    cursor.finish()
    return actions or [Action("other")]


def _read_write(cursor: Cursor, read_table: Callable[[Cursor], str]) -> Action:
    verb = cursor.expect("INSERT INTO", "UPDATE", "DELETE")
    rest = cursor.until(*_STARTS, "APPLY", ";")
    if verb == "DELETE":
        rest.until("FROM")
        rest.expect("FROM")
    table = read_table(rest)
    if verb != "INSERT INTO":
        return Action("update" if verb == "UPDATE" else "delete", "table", table, table)
    rows: tuple[dict[str, str], ...] = ()
    if not rest.at("JSON"):
        columns = read_names(rest.group())
        rest.expect("VALUES")
        values = rest.group().items()
        if len(values) != len(columns):
            rest.fail(f"{len(columns)} values before this point")
        if all(map(_is_literal, values)):
            rows = (dict(zip(columns, (value.source() for value in values), strict=True)),)
    rest.until("IF")
    flags: frozenset[Flag] = frozenset({"upsert"} if rest.at("IF NOT EXISTS") else ())
    return Action("insert", "table", table, table, flags=flags, rows=rows)


def _is_literal(value: Cursor) -> bool:
    """Whether it holds no call such as now(), so that it is the same value each time."""
    calls = zip(value.tokens, value.tokens[1:], strict=False)
    return not any(token.kind in ("word", "quoted") and following.text == "(" for token, following in calls)
