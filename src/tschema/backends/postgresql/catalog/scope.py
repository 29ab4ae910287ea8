"""Narrows the catalog's queries to one tenant, so that their cost does not grow with the other tenants.

No catalog has an index by schema. But `pg_depend` lists what each schema holds, and the rest is found by oid.
"""

from dataclasses import dataclass

from tschema.backends.base.client.connection import Connection

#: From here to the end of the transaction, each row is looked up by an index.
_BY_INDEX = """
    SELECT pg_catalog.set_config(name, value, true) FROM (VALUES
        ('enable_nestloop', 'on'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'), ('enable_seqscan', 'off')
    ) wanted(name, value)"""

#: A composite type's columns hang on a relation, which only the type knows of.
_CONTENTS = """
    SELECT d.objid, (SELECT t.typrelid FROM pg_type t WHERE t.oid = d.objid AND d.classid = 'pg_type'::regclass)
    FROM pg_depend d WHERE d.refclassid = 'pg_namespace'::regclass
        AND d.refobjid = ANY (ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY (%s::name[])))"""


@dataclass(frozen=True)
class Scope:
    """The whole database, or else only some schemas and the objects in them."""

    names: tuple[str, ...] = ()
    #: The objects, as an array in SQL.
    oids: str = ""

    def holds(self, *columns: str) -> str:
        """The condition that one of these columns of oids is in scope. An index is in the scope of its table."""
        return f"({' OR '.join(f'{column} = ANY ({self.oids})' for column in columns)})" if self.names else "true"

    def within(self, namespace: str, *columns: str) -> str:
        """The condition that an object is in one of the namespaces whose oids `%s` stands for."""
        if not self.names:
            return f"{namespace} = ANY (%s::oid[])"
        # As a number, since some catalogs have an index that ends with the namespace, and it would be read whole.
        return f"{namespace}::bigint = ANY (%s::bigint[]) AND {self.holds(*columns)}"


WHOLE = Scope()


def scope_of(connection: Connection, wanted: tuple[str, ...] = ()) -> Scope:
    """Returns the tenant's scope, or the whole database if the target is no tenant. Call it inside the snapshot."""
    if not connection.target.namespaces:
        return WHOLE
    names = wanted or connection.target.namespaces
    connection.query(_BY_INDEX)
    oids = {oid for row in connection.query(_CONTENTS, [list(names)]) for oid in row if oid}
    return Scope(names, f"'{{{','.join(map(str, sorted(oids)))}}}'::oid[]")
