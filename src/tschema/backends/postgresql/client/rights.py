"""Finds out, before anything is written, whether this role may do what the statements ask."""

import re
from collections.abc import Collection, Sequence

from tschema.backends.base.client.session import Session
from tschema.backends.postgresql.client.connect import quote
from tschema.errors import ServerError, TschemaError
from tschema.model.statement import Statement

_EXTENSION = re.compile(r'CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?(?:"([^"]+)"|(\w+))', re.IGNORECASE)
# Such a block copes without the extension.
_OPTIONAL = re.compile(r"\bEXCEPTION\b|pg_available_extension|rolsuper|usesuper|--[^\n]*CREATE\s+EXT", re.IGNORECASE)
_TAKES_A_ROLE = re.compile(
    r"(?:SET\s+(?:LOCAL\s+|SESSION\s+)?|SELECT\s+(?:pg_catalog\.)?set_config\s*\(\s*')"
    r"(?:ROLE|SESSION[\s_]+AUTHORIZATION)\b",
    re.IGNORECASE,
)
_CREATES_RELATION = re.compile(r"CREATE\s+(?:UNIQUE\s+)?(?:TABLE|INDEX)\s[^.(]*\(", re.IGNORECASE)

_ROLE = """
    SELECT current_user, pg_catalog.current_database(), pg_catalog.pg_is_in_recovery(),
        pg_catalog.has_schema_privilege(%s, 'CREATE'), pg_catalog.current_setting('is_superuser') = 'on'"""

_NOT_OWNED = """
    SELECT c.oid::pg_catalog.regclass::text, pg_catalog.pg_get_userbyid(c.relowner)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = %s AND c.relname = ANY (%s) AND NOT pg_catalog.pg_has_role(c.relowner, 'USAGE')
    ORDER BY 1"""


def takes_a_role(sql: str) -> bool:
    return _TAKES_A_ROLE.match(sql) is not None


def check_rights(session: Session, schema: str, statements: Sequence[Statement], tables: Collection[str]) -> None:
    connection = session.connection
    ((role, database, is_replica, may_create, is_superuser),) = connection.query(_ROLE, [schema])
    if is_replica:
        raise TschemaError(f"{connection.target.address} is a read-only replica: connect to the primary")
    if any(takes_a_role(statement.sql) for statement in statements):
        statements, tables = (), ()  # They need that role's rights. This one only keeps the records.
    if not may_create and (
        "schema_version" not in session.records.tables() or any(_CREATES_RELATION.match(s.sql) for s in statements)
    ):
        raise TschemaError(
            f"the role {role} may not create tables in the schema {schema}. Name another with ?search_path=NAME, "
            f"or have an administrator run, in {database}:\nGRANT CREATE ON SCHEMA {quote(schema)} TO {quote(role)};"
        )
    if tables and (others := connection.query(_NOT_OWNED, [schema, sorted(tables)])):
        raise TschemaError(
            f"only its owner may change a table, and {others[0][0]} belongs to {others[0][1]}, not {role}. "
            f"Connect as {others[0][1]}, or have an administrator run, in {database}:\n"
            + "\n".join(f"ALTER TABLE {table} OWNER TO {quote(role)};" for table, _ in others)
        )
    for name in _extensions(statements):
        _check_extension(session, name, database, is_superuser)


def _extensions(statements: Sequence[Statement]) -> list[str]:
    names = []
    for statement in statements:
        if match := _EXTENSION.match(statement.sql):
            names.append(match[1] or match[2].lower())
        elif statement.sql[:2].upper() == "DO" and not _OPTIONAL.search(statement.sql):
            names += [quoted or plain.lower() for quoted, plain in _EXTENSION.findall(statement.sql)]
    return list(dict.fromkeys(names))


def _check_extension(session: Session, name: str, database: str, is_superuser: bool) -> None:
    """Managed services have rules of their own for who may create an extension, so only trying tells."""
    connection = session.connection
    if connection.query("SELECT 1 FROM pg_catalog.pg_extension WHERE extname = %s", [name]):
        return
    if is_superuser and connection.query("SELECT 1 FROM pg_catalog.pg_available_extensions WHERE name = %s", [name]):
        return
    connection.query("BEGIN")
    try:
        connection.query(f"CREATE EXTENSION {quote(name)} CASCADE")
    except ServerError as error:
        raise TschemaError(
            f"the schema needs the extension {name}, which cannot be created: {error}\n"
            f"Nothing was changed. Have an administrator run, in {database}:\n"
            f"CREATE EXTENSION {name if re.fullmatch('[a-z_][a-z0-9_]*', name) else quote(name)};"
        ) from None
    finally:
        session.roll_back()
