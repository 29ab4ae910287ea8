"""Column definitions."""

from dataclasses import dataclass, replace

from tschema.backends.postgresql.grammar import Node, strings
from tschema.backends.postgresql.options import IDENTITIES, with_options
from tschema.backends.postgresql.replay.catalog import Catalog
from tschema.backends.postgresql.replay.rewriting import qualified
from tschema.backends.postgresql.replay.sequences import add_owned_sequence, with_default
from tschema.backends.postgresql.replay.source import after, rest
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
    constraints = [wrapped["Constraint"] for wrapped in node.get("constraints", ())]
    column = Column(
        name,
        serial or type_name,
        nullable=not serial and not any(each["contype"] == "CONSTR_NOTNULL" for each in constraints),
        identity="serial" if serial else None,
        collation=collation_of(node),
        options=source.written(name),
        description=description,
        location=source.locate(node),
    )
    if "storage_name" in node or "compression" in node:
        compression = node.get("compression", "default")
        column = with_storage(column, node.get("storage_name", "default"))
        column = with_options(column, {"compression": None if compression == "default" else compression})
    definition = Definition(column, [])
    for constraint in constraints:
        _read_constraint(catalog, definition, constraint, node)
    return definition


def _read_constraint(catalog: Catalog, definition: Definition, constraint: Node, node: Node) -> None:
    kind, column = constraint["contype"], definition.column
    if kind == "CONSTR_NOTNULL":
        definition.not_null_name = constraint.get("conname")
    elif kind == "CONSTR_DEFAULT":
        definition.column = replace(column, default=inline_default(catalog, constraint, node))
        definition.has_default = True
    elif kind == "CONSTR_GENERATED":
        expression = qualified(catalog, catalog.source.bracketed(catalog.source.offset(constraint)))
        definition.column = replace(column, generated=expression, stored=constraint.get("generated_kind") != "v")
    elif kind == "CONSTR_IDENTITY":
        definition.column = replace(column, identity=IDENTITIES[constraint["generated_when"]], nullable=False)
        definition.sequence_options = constraint.get("options")
    elif kind in _TABLE_CONSTRAINTS:
        keys = [{"String": {"sval": column.name}}]
        definition.constraints.append({**constraint, "fk_attrs" if kind == "CONSTR_FOREIGN" else "keys": keys})
    elif kind in _ATTRIBUTES and definition.constraints:
        definition.constraints[-1].update(_ATTRIBUTES[kind])


def inline_default(catalog: Catalog, constraint: Node, holder: Node) -> str | None:
    """The DEFAULT in the definition of a column or a domain. It ends where the next clause starts."""
    if is_null(constraint["raw_expr"]):
        return None
    source = catalog.source
    start = source.offset(constraint)
    clauses = [wrapped["Constraint"] for wrapped in holder["constraints"]] + [holder.get("collClause", {})]
    end = min((offset for offset in map(source.offset, clauses) if offset > start), default=None)
    return qualified(catalog, rest(after(source.element(start, end), "DEFAULT")))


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
