"""Column definitions."""

from dataclasses import dataclass

from tschema.backends.postgresql.grammar import Node, strings
from tschema.backends.postgresql.options import IDENTITIES, with_options
from tschema.backends.postgresql.parser.catalog import Catalog
from tschema.backends.postgresql.parser.rewriting import qualified
from tschema.backends.postgresql.parser.sequences import add_owned_sequence, with_default
from tschema.backends.postgresql.typenames import SERIALS, usual_storage
from tschema.model.table import Column

_TABLE_CONSTRAINTS = ("CONSTR_PRIMARY", "CONSTR_UNIQUE", "CONSTR_CHECK", "CONSTR_FOREIGN")
_ATTRIBUTES = {
    "CONSTR_ATTR_DEFERRABLE": {"deferrable": True},
    "CONSTR_ATTR_DEFERRED": {"deferrable": True, "initdeferred": True},
    "CONSTR_ATTR_NOT_ENFORCED": {"is_enforced": False},
}


@dataclass(slots=True)
class Definition:
    """A column as it is declared, before it is put into a table."""

    column: Column
    #: Its keys and checks, rewritten as the table constraints that they stand for.
    constraints: list[Node]
    #: It has a DEFAULT clause, if only of NULL.
    has_default: bool = False
    sequence_options: list[Node] | None = None
    not_null_name: str | None = None


def read_column(catalog: Catalog, node: Node, description: str = "") -> Definition:
    """Reads a ColumnDef. In a partition or a typed table it has no type."""
    source, name = catalog.source, node["colname"]
    type_name = catalog.type_name(node["typeName"]) if "typeName" in node else ""
    serial = SERIALS.get(type_name)
    clauses, constraints = _clauses(node)
    default, generated = clauses.get("CONSTR_DEFAULT"), clauses.get("CONSTR_GENERATED")
    identity, not_null = clauses.get("CONSTR_IDENTITY"), clauses.get("CONSTR_NOTNULL")
    column = Column(
        name,
        serial or type_name,
        nullable=not (serial or identity or not_null),
        default=inline_default(catalog, default, node) if default else None,
        generated=qualified(catalog, source.bracketed(source.offset(generated))) if generated else None,
        stored=generated is not None and generated.get("generated_kind") != "v",
        identity=IDENTITIES[identity["generated_when"]] if identity else "serial" if serial else None,
        collation=collation_of(node),
        options=source.written(name),
        description=description,
        location=source.locate(node),
    )
    if "storage_name" in node or "compression" in node:
        compression = node.get("compression", "default")
        column = with_storage(column, node.get("storage_name", "default"))
        column = with_options(column, {"compression": None if compression == "default" else compression})
    sequence_options = identity.get("options") if identity else None
    return Definition(
        column, constraints, bool(default), sequence_options, not_null.get("conname") if not_null else None
    )


def _clauses(node: Node) -> tuple[dict[str, Node], list[Node]]:
    """A column's own clauses by kind, and the table constraints that the others stand for."""
    clauses: dict[str, Node] = {}
    constraints: list[Node] = []
    for wrapped in node.get("constraints", ()):
        clause = wrapped["Constraint"]
        kind = clause["contype"]
        if kind in _TABLE_CONSTRAINTS:
            keys = [{"String": {"sval": node["colname"]}}]
            constraints.append({**clause, "fk_attrs" if kind == "CONSTR_FOREIGN" else "keys": keys})
        elif kind in _ATTRIBUTES and constraints:
            constraints[-1].update(_ATTRIBUTES[kind])
        else:
            clauses[kind] = clause
    return clauses, constraints


def inline_default(catalog: Catalog, constraint: Node, holder: Node) -> str | None:
    """The DEFAULT in the definition of a column or a domain. It ends where the next clause starts."""
    if is_null(constraint["raw_expr"]):
        return None
    source = catalog.source
    start = source.offset(constraint)
    clauses = [wrapped["Constraint"] for wrapped in holder["constraints"]] + [holder.get("collClause", {})]
    end = min((offset for offset in map(source.offset, clauses) if offset > start), default=None)
    return qualified(catalog, source.default(start, end))


def is_null(expression: Node) -> bool:
    while "TypeCast" in expression:
        expression = expression["TypeCast"]["arg"]
    return bool(expression.get("A_Const", {}).get("isnull"))


def collation_of(node: Node) -> str | None:
    name = strings(node["collClause"]["collname"])[-1] if "collClause" in node else None
    return None if name == "default" else name


def with_storage(column: Column, storage: str) -> Column:
    """The storage that a type has anyway is left out."""
    usual = usual_storage(column.type)
    return with_options(column, {"storage": None if storage.lower() in ("default", usual) else storage.lower()})


def place_column(catalog: Catalog, table: str, definition: Definition) -> Column:
    """Puts a column into its table, with the sequence that it needs."""
    column = definition.column
    if column.identity:
        add_owned_sequence(catalog, table, column, definition.sequence_options)
    elif column.default and "nextval" in column.default.lower():
        column = with_default(catalog, table, column, column.default)
    if definition.not_null_name:
        catalog.not_null_names[table, definition.not_null_name] = column.name
    catalog.edit(table).columns[column.name] = column
    return column
