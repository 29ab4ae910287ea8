"""Server settings behind a pooler, which refuses or drops those that are sent at login.

A plain SET would stay on the pooled connection, for some other client. So each transaction starts with SET LOCAL.
"""

import re
from collections.abc import Mapping

from psycopg import sql

from tschema.backends.base.client.connection import Connection
from tschema.errors import ServerError

_NAME = r'(?:"(?:[^"]|"")+"|[\w$]+)'
_GAP = r"(?:\s|/\*.*?\*/|--[^\n]*\n)+"
_INDEX_RELATION = re.compile(
    rf"(?:{_GAP})?(?:CREATE{_GAP}(?:UNIQUE{_GAP})?INDEX{_GAP}CONCURRENTLY{_GAP}(?:{_NAME}{_GAP})*?ON{_GAP}(?:ONLY{_GAP})?"
    rf"|DROP{_GAP}INDEX{_GAP}CONCURRENTLY{_GAP}(?:IF{_GAP}EXISTS{_GAP})?)(?P<name>{_NAME}(?:\s*\.\s*{_NAME})?)",
    re.IGNORECASE | re.DOTALL,
)
_QUALIFIED = """
    SELECT pg_catalog.quote_ident(n.nspname) || '.' || pg_catalog.quote_ident(c.relname)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = pg_catalog.to_regclass(%s)"""
_FOUND_BY_PATH = """
    SELECT name FROM (
        SELECT proname, pronamespace FROM pg_catalog.pg_proc
        UNION ALL SELECT opcname, opcnamespace FROM pg_catalog.pg_opclass
        UNION ALL SELECT collname, collnamespace FROM pg_catalog.pg_collation
        UNION ALL SELECT typname, typnamespace FROM pg_catalog.pg_type WHERE typrelid = 0
    ) AS objects (name, namespace) JOIN pg_catalog.pg_namespace n ON n.oid = namespace
    WHERE n.nspname = ANY (pg_catalog.current_schemas(false)) AND n.nspname <> 'public' AND name = ANY (%s)"""


def local_statements(settings: Mapping[str, str]) -> list[str]:
    return [f"SET LOCAL {name} = {_value(name, value)}" for name, value in settings.items()]


def without_settings(connection: Connection, statement: str, settings: Mapping[str, str]) -> str:
    """For a statement that cannot run in a transaction: one that does the same under the role's own settings."""
    if not settings.keys() & {"search_path", "role"}:
        return statement
    match = _INDEX_RELATION.match(statement)
    if match and "role" not in settings:
        words = [_stored(name) for name in re.findall(rf"(?<![.\w$]){_NAME}", statement[match.end() :])]
        if not connection.query(_FOUND_BY_PATH, [[*words, ""]]):
            # What the path does not have must not be found in another schema either.
            found = connection.query(_QUALIFIED, [match["name"]]) or connection.query(
                "SELECT pg_catalog.quote_ident(pg_catalog.current_schema()) || '.' || %s", [match["name"]]
            )
            name = match["name"] if re.fullmatch(rf"{_NAME}\s*\.\s*{_NAME}", match["name"]) else found[0][0]
            return f"{statement[: match.start('name')]}{name}{statement[match.end() :]}"
    ((role, database),) = connection.query(
        "SELECT pg_catalog.quote_ident(session_user), pg_catalog.quote_ident(pg_catalog.current_database())"
    )
    raise ServerError(
        "this statement runs outside a transaction, where a pooler cannot keep the connection's settings. "
        "Connect to the server directly, or make them the role's own and restart the pooler:\n"
        + "\n".join(f"ALTER ROLE {role} IN DATABASE {database} SET {n} = {_value(n, v)};" for n, v in settings.items()),
        "pooler",
    )


def _value(name: str, value: str) -> str:
    parts = [_stored(part) for part in re.findall(r'"(?:[^"]|"")*"|[^,\s]+', value)] if name == "search_path" else []
    return ", ".join(sql.quote(part).strip() for part in parts or [value])


def _stored(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()
